"""One rank's batches, in order."""

import sys
import time
from collections.abc import Generator
from typing import Any

import torch
from torch.utils import data

from facialgan.config import Config
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import FacialGANError
from facialgan.training.batches import draw_batch, send_batch

# Processes that work ahead. A thread would take the interpreter from the one that launches a GPU's kernels; and on a
# CPU, whatever runs beside the step costs it at least as much as waiting does.
LOADERS = {"cuda": 2, "cpu": 0}


class _Draws(data.Dataset[Any]):
    def __init__(self, stream: Stream, config: Config, first: int) -> None:
        self.stream, self.config, self.first = stream, config, first

    def __getitem__(self, step: int) -> Any:
        try:
            return draw_batch(self.stream.pairing(step), self.config, step, self.first)
        except FacialGANError as error:  # raised in a loader, it would arrive with a traceback in its message
            return error


def feed(
    faces: FaceSet, config: Config, device: torch.device, start: int = 0, rank: int = 0, world: int = 1
) -> Generator[tuple[Any, float], None, None]:
    """The batch of each step from `start` on, and the seconds spent waiting for it."""
    loaders, batch = LOADERS[device.type], config.training.batch
    stream = Stream(faces, config.seed, batch, rank, world)
    loader = data.DataLoader(
        _Draws(stream, config, rank * batch // world),
        batch_size=None,
        sampler=range(start, sys.maxsize),
        num_workers=loaders,
        multiprocessing_context="fork" if loaders else None,  # any other would run a user's script again
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or it would draw from the global one
    )
    began = time.perf_counter()
    for drawn in loader:
        if isinstance(drawn, Exception):
            raise drawn
        waited = time.perf_counter() - began
        yield send_batch(drawn, faces.scheme, device), waited
        began = time.perf_counter()
