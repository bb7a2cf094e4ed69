"""One split of a shard set, by random access."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facialgan.data.batch import Faces
from facialgan.data.manifest import SPLITS, Dataset
from facialgan.data.records import Records
from facialgan.errors import InputError

LEAST_SELECT = 2  # faces of each domain
REMEMBERED_BYTES = 2**29  # 32,768 faces at 64 px

Indices = Sequence[int] | NDArray[np.integer] | Tensor


class FaceSet:
    """The faces of a split, in an order that is random but fixed by their content.

    Where a set is so small that `select` has under LEAST_SELECT faces of a domain, training faces make up the number.
    """

    def __init__(self, dataset: Dataset, split: str, remember: bool = False, merged: bool = True) -> None:
        """`remember` keeps the faces in memory, if all fit. Unless `merged`, labels tell all of the data's parts."""
        if split not in dataset.splits:
            raise InputError(f"{dataset.location} has no split {split!r}, only {', '.join(dataset.splits)}.")
        self.dataset, self.split = dataset, split
        self.scheme = dataset.scheme.merged if merged else dataset.scheme
        self._options, records = (remember, merged), Records(dataset)
        fits = 4 * dataset.size**2 * dataset.splits[split] <= REMEMBERED_BYTES
        self._read = cache(records.read) if remember and fits else records.read
        index = records.index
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

    def __reduce__(self) -> tuple[type, tuple[Dataset, str, bool, bool]]:
        """Opened anew where it is unpickled, which may be another machine."""
        return type(self), (self.dataset, self.split, *self._options)

    def take(self, indices: Indices, flips: Sequence[bool] | NDArray[np.bool_] | None = None) -> Faces:
        """These faces, mirrored where `flips` says so."""
        chosen = np.array(indices.tolist() if isinstance(indices, Tensor) else indices, np.int64)
        size = self.dataset.size
        image = np.empty((len(chosen), 3, size, size), np.uint8)
        labels = np.empty((len(chosen), size, size), np.uint8)
        for n, row in enumerate(self._rows[chosen].tolist()):
            pixels, classes = self._read(row)
            direction = -1 if flips is not None and flips[n] else 1
            image[n], labels[n] = pixels[:, ::direction].transpose(2, 0, 1), classes[:, ::direction]
        facts = (values.numpy()[chosen] for values in (self.domain, self.smile, self.identity))
        return Faces(*map(torch.from_numpy, (image, self.scheme.group(labels), *facts)))

    def batches(self, n: int) -> Iterator[Faces]:
        """Each face exactly once, in order. The last batch may be smaller."""
        for start in range(0, len(self), n):
            yield self.take(range(start, min(start + n, len(self))))
