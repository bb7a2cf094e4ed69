"""One split of a shard set, by random access."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facialgan.data.batch import Faces
from facialgan.data.manifest import SPLITS, Dataset
from facialgan.data.records import Records
from facialgan.errors import InputError

LEAST_SELECT = 2  # faces of each domain

Indices = Sequence[int] | NDArray[np.integer] | Tensor


class FaceSet:
    """The faces of a split, in an order that is random but fixed by their content.

    Where a set is so small that `select` has under LEAST_SELECT faces of a domain, training faces make up the number.
    """

    def __init__(self, dataset: Dataset, split: str) -> None:
        if split not in dataset.splits:
            raise InputError(f"{dataset.location} has no split {split!r}, only {', '.join(dataset.splits)}.")
        self.dataset, self.split = dataset, split
        self._records = Records(dataset)
        index = self._records.index
        chosen = index["split"] == SPLITS.index(split)
        if split == "select":
            for domain in range(len(dataset.domains)):
                members = index["domain"] == domain
                lacking = max(LEAST_SELECT - int((chosen & members).sum()), 0)
                chosen[np.flatnonzero(members & (index["split"] == SPLITS.index("train")))[:lacking]] = True
        self._rows = np.flatnonzero(chosen)
        self.domain, self.smile, self.identity = (
            torch.from_numpy(index[name][chosen].astype(np.int64)) for name in ("domain", "smile", "identity")
        )

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[type, tuple[Dataset, str]]:
        """Opened anew where it is unpickled, which may be another machine."""
        return type(self), (self.dataset, self.split)

    def take(self, indices: Indices, flips: Sequence[bool] | NDArray[np.bool_] | None = None) -> Faces:
        """These faces, mirrored where `flips` says so. No class has a side, so a mirrored label map stays right."""
        chosen, size = (
            np.array(indices.tolist() if isinstance(indices, Tensor) else indices, np.int64),
            self.dataset.size,
        )
        image = np.empty((len(chosen), 3, size, size), np.uint8)
        labels = np.empty((len(chosen), size, size), np.uint8)
        for n, row in enumerate(self._rows[chosen]):
            pixels, classes = self._records.read(row)
            direction = -1 if flips is not None and flips[n] else 1
            image[n], labels[n] = pixels[:, ::direction].transpose(2, 0, 1), classes[:, ::direction]
        at = torch.from_numpy(chosen)
        return Faces(
            torch.from_numpy(image), torch.from_numpy(labels), self.domain[at], self.smile[at], self.identity[at]
        )

    def batches(self, n: int) -> Iterator[Faces]:
        """Each face exactly once, in order. The last batch may be smaller."""
        for start in range(0, len(self), n):
            yield self.take(range(start, min(start + n, len(self))))
