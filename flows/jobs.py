"""The heavy work of each stage. A job takes only JSON, so it runs alike in this process and on a Ray worker."""

import json
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_file

from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.config.loading import config_from
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.errors import FacialGANError, InputError
from facialgan.networks import Segmenter
from facialgan.storage import fetch, is_remote
from facialgan.training.estimate import announce_duration
from facialgan.training.run import SUMMARY, GanRun
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from infra.settings import Settings

SEGMENTER = "segmenter.safetensors"


@dataclass(frozen=True)
class Job:
    work: str  # a key of WORK
    config: Config
    dataset: str
    out: str
    inputs: Mapping[str, str] = field(default_factory=dict)  # locations in storage, by role
    provenance: Mapping[str, str] = field(default_factory=dict)
    arcface: str | None = None
    detector: str | None = None

    def folder(self, role: str) -> Path:
        return fetch(self.inputs[role])

    @property
    def judging(self) -> dict[str, Any]:
        return {"cache": Settings.from_environment().cache, "arcface": self.arcface, "detector": self.detector}


def run(values: Mapping[str, Any], device: torch.device | None, tracker: Tracker) -> None:
    """`values` is a Job as a dict."""
    job = Job(**{**values, "config": config_from(values["config"])})
    if not is_remote(job.dataset) and not Path(job.dataset).exists():
        raise InputError(
            f"{socket.gethostname()} has no {job.dataset}. On a cluster, FACIALGAN_STORAGE must be a bucket "
            "or a folder that every node shares."
        )
    try:
        WORK[job.work](job, Dataset.open(job.dataset), Compute.choose(job.config.training.precision, device), tracker)
    except torch.OutOfMemoryError as error:
        remedy = "Raise training.accumulate, which keeps the batch" if job.work == "gan" else "Lower its batch"
        raise FacialGANError(f"The {job.work} stage ran out of GPU memory. {remedy}.") from error


def estimate(values: Mapping[str, Any], device: torch.device | None, tracker: Tracker) -> None:
    """`values` is a Config as a dict."""
    config = config_from(values)
    announce_duration(config, Compute.choose(config.training.precision, device))


def _segmenter(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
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
        start=start if start and start.width == width else None,
    )
    with publishing(job.out) as out:
        save_file({key: value.cpu().contiguous() for key, value in segmenter.state_dict().items()}, out / SEGMENTER)


def _judges(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    from evaluation.stages import train_judges

    with publishing(job.out) as out:
        train_judges(dataset, job.config.evaluation, out, tracker)


def _gan(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    segmenter = Segmenter(dataset.size, job.config.model.segmenter_width, len(dataset.domains))
    load_model(segmenter, job.folder("segmenter") / SEGMENTER)
    start = job.folder("start") if "start" in job.inputs else None
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Settings.from_environment().cache / "compiled")
    gan = GanRun(job.config, dataset, segmenter, job.inputs["checkpoints"], compute, tracker, start)
    if not gan.leader:
        gan.train()
        return

    from evaluation.stages import Probe

    gan.train(Probe(dataset, job.folder("judges"), job.config.evaluation, **job.judging))
    with publishing(job.out) as out:
        gan.write_model(out, job.provenance)


def _evaluate(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    from evaluation.stages import evaluate

    model, judges = job.folder("model"), job.folder("judges")
    curves = json.loads((model / SUMMARY).read_text())["curves"] if (model / SUMMARY).exists() else {}
    with publishing(job.out) as out:
        evaluate(model, dataset, judges, job.config.evaluation, out, tracker=tracker, curves=curves, **job.judging)


WORK = {"segmenter": _segmenter, "judges": _judges, "gan": _gan, "evaluate": _evaluate}
