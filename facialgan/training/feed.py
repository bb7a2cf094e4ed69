"""One rank's batches for the GAN, in order."""

import time
from collections.abc import Generator
from typing import Any

import torch

from facialgan.config import Config
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.training.batches import draw_batch, send_batch
from facialgan.training.loaders import ahead


def feed(
    faces: FaceSet, config: Config, device: torch.device, start: int = 0, rank: int = 0, world: int = 1
) -> Generator[tuple[Any, float]]:
    """The batch of each step from `start` on, and the seconds spent waiting for it."""
    stream = Stream(faces, config.seed, config.training.batch, rank, world)
    first, began = rank * config.training.batch // world, time.perf_counter()
    for drawn in ahead(lambda step: draw_batch(stream.pairing(step), config, step, first), device, start):
        waited = time.perf_counter() - began
        yield send_batch(drawn, faces.scheme, device), waited
        began = time.perf_counter()
