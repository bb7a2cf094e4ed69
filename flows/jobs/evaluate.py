"""Score a model, and draw its figures."""

from evaluation.judges.panel import Panel
from evaluation.stages import evaluate
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import Job
from infra.settings import Settings


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    panel = Panel(dataset, job.folder("judges"), job.config.evaluation, job.arcface, job.detector)
    rival = job.optional("rival")
    with publishing(job.out) as out:
        evaluate(job.folder("model"), dataset, panel, out, Settings.from_environment().cache, tracker, rival)
