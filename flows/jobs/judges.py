"""Train the networks that only measure."""

from evaluation.judges.trained import train_judges
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import Job


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    with publishing(job.out) as out:
        train_judges(dataset, job.config.evaluation, out, tracker, job.optional("earlier"))
