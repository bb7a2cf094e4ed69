"""Train the parser."""

from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.training.retouching import trained_parser
from facialgan.training.tracking import Tracker
from flows.jobs import Job


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    job.publish(trained_parser(dataset, job.config.retouching, job.config.seed, compute, tracker, job.start))
