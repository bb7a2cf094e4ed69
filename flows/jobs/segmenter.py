"""Pretrain the model's segmenter."""

from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker
from flows.jobs import Job


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    config, width = job.config, job.config.model.segmenter_width
    start = model.segmenter if (model := job.start) else None
    segmenter = train_segmenter(
        FaceSet(dataset, "train"),
        name="segmenter",
        width=width,
        schedule=config.segmenter,
        seed=config.seed,
        compute=compute,
        tracker=tracker,
        start=start if isinstance(start, Segmenter) and start.width == width else None,
    )
    job.publish(segmenter)
