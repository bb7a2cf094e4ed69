"""Pretrain the model's segmenter."""

from safetensors.torch import save_file

from facialgan.bundle import Bundle
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import SEGMENTER, Job


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    config, width = job.config, job.config.model.segmenter_width
    start = Bundle.load(job.folder("start")).segmenter if "start" in job.inputs else None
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
    with publishing(job.out) as out:
        save_file({key: value.cpu().contiguous() for key, value in segmenter.state_dict().items()}, out / SEGMENTER)
