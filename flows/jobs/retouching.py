"""Train the parser and the painters."""

from safetensors.torch import save_file

from facialgan.bundle import Bundle
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.training.retouching import train_retouching
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import RETOUCHING, Job


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    start = Bundle.load(job.folder("start")) if "start" in job.inputs else None
    weights = train_retouching(dataset, job.config.retouching, job.config.seed, compute, tracker, start)
    with publishing(job.out) as out:
        save_file(weights, out / RETOUCHING)
