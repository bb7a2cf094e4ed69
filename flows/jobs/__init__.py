"""The heavy work of each stage. A job takes only JSON, so it runs alike in this process and on a Ray worker."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.config.loading import config_from
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.errors import FacialGANError, InputError
from facialgan.storage import fetch, is_remote
from facialgan.training.tracking import Tracker
from flows.cache import publishing

WEIGHTS = "weights.safetensors"  # of a job that trains one network


@dataclass(frozen=True)
class Job:
    work: str  # a module of this package
    config: Config
    dataset: str
    out: str
    inputs: Mapping[str, str] = field(default_factory=dict)  # locations in storage, by role
    arcface: str | None = None
    detector: str | None = None

    def folder(self, role: str) -> Path:
        return fetch(self.inputs[role])

    def optional(self, role: str) -> Path | None:
        return self.folder(role) if role in self.inputs else None

    @property
    def start(self) -> Bundle | None:
        return Bundle.load(folder) if (folder := self.optional("start")) else None

    def publish(self, network: torch.nn.Module) -> None:
        with publishing(self.out) as out:
            save_file({key: value.cpu().contiguous() for key, value in network.state_dict().items()}, out / WEIGHTS)


def run(values: Mapping[str, Any], device: torch.device | None, tracker: Tracker) -> None:
    """`values` is a Job as a dict."""
    job = Job(**{**values, "config": config_from(values["config"])})
    if not is_remote(job.dataset) and not Path(job.dataset).exists():
        raise InputError(
            f"{socket.gethostname()} has no {job.dataset}. On a cluster, FACIALGAN_STORAGE must be a bucket "
            "or a folder that every node shares."
        )
    work = import_module(f"{__name__}.{job.work}").work
    try:
        work(job, Dataset.open(job.dataset), Compute.choose(job.config.training.precision, device), tracker)
    except torch.OutOfMemoryError as error:
        remedy = "Raise training.accumulate, which keeps the batch" if job.work == "gan" else "Lower its batch"
        raise FacialGANError(f"The {job.work} stage ran out of GPU memory. {remedy}.") from error
