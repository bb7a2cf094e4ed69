"""One split of a shard set, by random access."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facialgan.data.lineage import Keys, strangers
from facialgan.data.manifest import LEAST_SELECT, SPLITS, Dataset
from facialgan.data.records import Records
from facialgan.errors import InputError

Indices = Sequence[int] | NDArray[np.integer] | Tensor


@dataclass(frozen=True)
class Faces:
    """N faces of one split."""

    image: Tensor  # (N, 3, H, W) uint8
    labels: Tensor  # (N, H, W) uint8 label maps
    domain: Tensor  # (N,) int64, an index into the dataset's domain names
    smile: Tensor  # (N,) int64: 1, 0 or UNKNOWN
    identity: Tensor  # (N,) int64, counted from 0 over the whole dataset, or UNKNOWN


class FaceSet:
    """The faces of a split, in an order that is random but fixed by their content.

    Where a set is so small that `select` has under LEAST_SELECT faces of a domain, training faces make up the number.
    """

    def __init__(self, dataset: Dataset, split: str, merged: bool = True, without: Keys | None = None) -> None:
        """Unless `merged`, labels tell all of the data's parts. `without` leaves out what a model has seen."""
        if split not in dataset.splits:
            raise InputError(f"{dataset.location} has no split {split!r}, only {', '.join(dataset.splits)}.")
        self.dataset, self.split = dataset, split
        self.scheme = dataset.scheme.merged if merged else dataset.scheme
        self._records = Records(dataset)
        index = self._records.index
        chosen = index["split"] == SPLITS.index(split)
        if split == "select":
            for domain in range(len(dataset.domains)):
                members = index["domain"] == domain
                lacking = max(LEAST_SELECT - int((chosen & members).sum()), 0)
                chosen[np.flatnonzero(members & (index["split"] == SPLITS.index("train")))[:lacking]] = True
        if without is not None:
            chosen &= strangers(index, without)
        self.rows = np.flatnonzero(chosen)
        self.domain, self.smile, self.identity = (
            torch.from_numpy(index[name][chosen].astype(np.int64)) for name in ("domain", "smile", "identity")
        )

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: Indices, flips: Sequence[bool] | NDArray[np.bool_] | None = None) -> Faces:
        """These faces, mirrored where `flips` says so."""
        chosen = np.array(indices.tolist() if isinstance(indices, Tensor) else indices, np.int64)
        size = self.dataset.size
        image = np.empty((len(chosen), 3, size, size), np.uint8)
        labels = np.empty((len(chosen), size, size), np.uint8)
        for n, row in enumerate(self.rows[chosen].tolist()):
            pixels, classes = self._records.read(row)
            direction = -1 if flips is not None and flips[n] else 1
            image[n], labels[n] = pixels[:, ::direction].transpose(2, 0, 1), classes[:, ::direction]
        facts = (values.numpy()[chosen] for values in (self.domain, self.smile, self.identity))
        return Faces(*map(torch.from_numpy, (image, self.scheme.group(labels), *facts)))
