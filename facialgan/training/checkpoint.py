"""Checkpoints: one safetensors file each, named by its step and its checksum, on a local disk or in a bucket."""

import json
import logging
import re
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from facialgan.checksums import sha256_of
from facialgan.errors import InputError
from facialgan.storage import file_system
from facialgan.training.gan import GanState

FORMAT_VERSION = 1
NAME = re.compile(r"step-\d{9}-(?P<checksum>[0-9a-f]{16})\.safetensors")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    tensors: Mapping[str, Tensor]
    facts: Mapping[str, Any]  # JSON values

    def save(self, file: Path) -> None:
        tensors = {key: value.detach().cpu().contiguous() for key, value in self.tensors.items()}
        save_file(tensors, file, {"format_version": str(FORMAT_VERSION), "facts": json.dumps(self.facts)})

    @classmethod
    def load(cls, file: Path) -> "Checkpoint":
        try:
            with safe_open(file, "pt") as stored:
                version, facts = int(stored.metadata()["format_version"]), json.loads(stored.metadata()["facts"])
                tensors = {key: stored.get_tensor(key).clone() for key in stored.keys()}  # noqa: SIM118
        except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise InputError(f"The checkpoint {file} is damaged: {error}") from error
        if version > FORMAT_VERSION:
            raise InputError(f"The checkpoint {file} was written by a newer FacialGAN. Upgrade to open it.")
        return cls(tensors, facts)


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}


def capture(state: GanState) -> dict[str, Tensor]:
    """Adam's first moment is left out: with a beta of 0 it is only the latest gradient."""
    tensors = {f"average.{key}": value for key, value in state.average.state_dict().items()}
    for name, network in state.networks.items():
        for key, parameter in network.named_parameters():
            tensors[f"live.{name}.{key}"] = parameter
            if moments := state.optimisers[name].state.get(parameter):
                tensors[f"adam_step.{name}.{key}"] = moments["step"]
                tensors[f"adam_square.{name}.{key}"] = moments["exp_avg_sq"]
    return tensors


def restore(state: GanState, tensors: Mapping[str, Tensor]) -> None:
    state.average.load_state_dict(under("average.", tensors))
    for name, network in state.networks.items():
        network.load_state_dict(under(f"live.{name}.", tensors))
        for key, parameter in network.named_parameters():
            if f"adam_step.{name}.{key}" in tensors:
                state.optimisers[name].state[parameter] = {
                    "step": tensors[f"adam_step.{name}.{key}"].to(parameter.device, copy=True),
                    "exp_avg": torch.zeros_like(parameter),
                    "exp_avg_sq": torch.empty_like(parameter).copy_(tensors[f"adam_square.{name}.{key}"]),
                }


class CheckpointFolder:
    """The newest `keep` checkpoints of one run. A file gets its name only once it is whole."""

    def __init__(self, location: str, keep: int) -> None:
        self.files, self.folder = file_system(location)
        self.keep, self._writer = keep, ThreadPoolExecutor(1, "checkpoint")

    def save(self, checkpoint: Checkpoint, step: int) -> None:
        """Raises OSError if it cannot."""
        try:
            self.files.makedirs(self.folder, exist_ok=True)
            local = getattr(self.files, "local_file", False)
            with tempfile.TemporaryDirectory(dir=self.folder if local else None) as scratch:
                checkpoint.save(partial := Path(scratch, "partial"))
                name = f"{self.folder}/step-{step:09}-{sha256_of(partial)[:16]}.safetensors"
                partial.replace(name) if local else self.files.put_file(str(partial), name)
            for old in self._newest_first()[self.keep :]:
                self.files.rm_file(old)
        except Exception as error:  # each store's client has its own family of errors
            raise OSError(str(error)) from error

    def save_later(self, checkpoint: Checkpoint, step: int) -> None:
        """Training goes on while a copy is written, and also if that fails."""

        def write(copy: Checkpoint) -> None:
            try:
                self.save(copy, step)
            except OSError as error:
                log.warning("Step %d was not saved, and training goes on: %s", step, error)

        self.wait()
        tensors = {
            key: value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
            for key, value in checkpoint.tensors.items()
        }
        self._writer.submit(write, Checkpoint(tensors, checkpoint.facts))

    def wait(self) -> None:
        self._writer.submit(lambda: None).result()

    def latest(self, discard_damaged: bool = False) -> Checkpoint | None:
        """The newest that matches its checksum."""
        for name in self._newest_first():
            with tempfile.NamedTemporaryFile() as local:
                self.files.get_file(name, local.name)
                if name.endswith(f"{sha256_of(Path(local.name))[:16]}.safetensors"):
                    return Checkpoint.load(Path(local.name))
            log.warning("The checkpoint %s is damaged; trying the one before it.", name)
            if discard_damaged:  # or it would count as one of the newest, and a good one would be pruned in its place
                self.files.rm_file(name)
        return None

    def clear(self) -> None:
        if self.files.exists(self.folder):
            self.files.rm(self.folder, recursive=True)

    def _newest_first(self) -> list[str]:
        return sorted((name for name in self.files.find(self.folder) if NAME.fullmatch(Path(name).name)), reverse=True)
