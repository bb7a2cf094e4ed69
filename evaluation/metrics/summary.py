"""What FID and KID need of a set of images, in memory that does not grow with the set."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from evaluation.judges.features import FeatureNetwork
from facialgan.checksums import fingerprint
from facialgan.storage import replacing

FORMAT_VERSION = 2
SAMPLE = 2048  # features that are kept whole, for KID


@dataclass(frozen=True)
class Summary:
    count: int
    mean: Tensor  # (D,) float64
    root: Tensor  # (at most D, D) float64: the covariance is root.T @ root
    sample: Tensor  # (at most SAMPLE, D) float32


class Accumulator:
    """Keeps the triangular factor R of the rows [1, features]. R.T @ R holds their count, sums and products."""

    def __init__(self) -> None:
        self._rows: list[Tensor] = []
        self._sample: list[Tensor] = []
        self._count = 0

    def add(self, features: Tensor, independent: bool = True) -> None:
        """Further outputs of a source that is already in the set are not `independent`, and KID must not see them."""
        self._count += len(features)
        if independent and (room := SAMPLE - sum(map(len, self._sample))):
            self._sample.append(features[:room])
        self._rows.append(F.pad(features.double(), (1, 0), value=1.0))
        if sum(map(len, self._rows)) > 2 * features.shape[1]:
            self._rows = [self._factor()]

    def summary(self) -> Summary:
        factor = self._factor()
        root = factor[1:, 1:] / math.sqrt(max(self._count - 1, 1))
        return Summary(self._count, factor[0, 1:] / factor[0, 0], root.contiguous(), torch.cat(self._sample))

    def _factor(self) -> Tensor:
        return torch.linalg.qr(torch.cat(self._rows), mode="r").R


def summarise(network: FeatureNetwork, batches: Iterable[Tensor]) -> Summary:
    accumulator = Accumulator()
    for pixels in batches:
        accumulator.add(network(pixels))
    return accumulator.summary()


def remembered(network: FeatureNetwork, batches: Iterator[Tensor], content: object, cache: Path) -> Summary:
    """Of real images, which `content` identifies. `batches` is read only if the cache does not hold their summary."""
    name = fingerprint(FORMAT_VERSION, content, network.identity, network.compute.precision)
    file = cache / "real-features" / f"{name}.safetensors"
    with suppress(OSError, SafetensorError):
        stored = load_file(file)
        count = int(stored.pop("count"))
        return Summary(count, **{key: value.to(network.compute.device) for key, value in stored.items()})
    summary = summarise(network, batches)
    with replacing(file) as partial:
        save_file({key: torch.as_tensor(value).cpu() for key, value in vars(summary).items()}, partial)
    return summary
