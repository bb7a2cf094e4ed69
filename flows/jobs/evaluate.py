"""Score a model, and write its report."""

from evaluation.stages import evaluate
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import Job
from infra.settings import Settings


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    model, judges, cache = job.folder("model"), job.folder("judges"), Settings.from_environment().cache
    with publishing(job.out) as out:
        evaluate(
            model,
            dataset,
            judges,
            job.config.evaluation,
            out,
            cache=cache,
            arcface=job.arcface,
            detector=job.detector,
            tracker=tracker,
        )
