"""A recipe's batch, as a function of (seed, step). It is a named tuple of `Rows`, and of further such tuples."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from facialgan.config import Config
from facialgan.data.stream import Pairing
from facialgan.labels import Labels, Scheme
from facialgan.recipes import learning_of
from facialgan.tensors import to_channels, to_signal

_ITERATION, _FACE = 101, 102  # keep these random streams apart from each other and from the data order

Rows = Any  # one face's NumPy values as they are drawn; then a tensor, with the faces on its first axis


class Face(NamedTuple):
    image: np.ndarray  # (3, H, W) uint8
    labels: Labels
    domain: int


class Draw(NamedTuple):
    """All that one row of a batch may depend on."""

    source: Face
    reference: Face
    second_reference: Face
    donor: Face
    scheme: Scheme
    config: Config
    step: int
    random: np.random.Generator

    def iteration(self) -> np.random.Generator:
        """Seeded alike for every face of the batch."""
        return np.random.default_rng([self.config.seed, _ITERATION, self.step])


def over(function: Callable[..., Any], *batches: Any) -> Any:
    """Call `function` field by field, with that field of each batch."""
    if isinstance(batches[0], tuple):
        return type(batches[0])(*(over(function, *fields) for fields in zip(*batches, strict=True)))
    return function(*batches)


def draw_batch(pairing: Pairing, config: Config, step: int, first: int) -> Any:
    """`first` is the place of this rank's first face in the global batch: a face's draws depend on that alone."""
    draw, rows = learning_of(config.model.architecture).draw, list[Any]()
    roles = [
        map(Face, faces.image.numpy(), faces.labels.numpy(), faces.domain.tolist())
        for faces in (pairing.source, *pairing.references, pairing.donor)
    ]
    for place, (source, reference, second, donor) in enumerate(zip(*roles, strict=True), first):
        random = np.random.default_rng([config.seed, _FACE, step, place])
        rows.append(draw(Draw(source, reference, second, donor, pairing.scheme, config, step, random)))
    return over(lambda *values: torch.from_numpy(np.array(values)), *rows)


def send_batch(drawn: Any, scheme: Scheme, device: torch.device) -> Any:
    """Pictures and label maps travel as bytes, and become signals and masks on the device."""

    def send(tensor: Tensor) -> Tensor:
        tensor = tensor.to(device, non_blocking=True)
        if tensor.dtype != torch.uint8:
            return tensor
        return to_signal(tensor) if tensor.dim() == 4 else to_channels(tensor, scheme)

    return over(send, drawn)


def make_batch(pairing: Pairing, config: Config, step: int, first: int, device: torch.device) -> Any:
    return send_batch(draw_batch(pairing, config, step, first), pairing.scheme, device)


def split(batch: Any, count: int) -> list[Any]:
    """Equal pieces."""
    return [over(lambda rows, n=n: rows.chunk(count)[n], batch) for n in range(count)]
