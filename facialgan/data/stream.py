"""The endless order of training batches."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from facialgan.data.shards import Faces, FaceSet
from facialgan.errors import InputError
from facialgan.labels import Scheme

# Each role draws from its own sequence.
SOURCE, FIRST_REFERENCE, SECOND_REFERENCE, DONOR, TARGET = range(5)

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Pairing:
    """The real faces of one GAN iteration."""

    source: Faces
    references: tuple[Faces, Faces]  # both from the target domain
    donor: Faces  # other faces, whose parts may be borrowed
    scheme: Scheme


class Stream:
    """Batches as a pure function of (seed, step): a resumed run needs no cursor, and a rank no shards of its own.

    Think of one endless line of places. It is cut into rounds, each of which holds every domain once in a shuffled
    order. Round r takes the r-th face of a domain, whose faces are shuffled anew each time that all have had their
    turn. Step s is the places from s * batch on, and a rank reads only its contiguous share of them.
    """

    def __init__(self, faces: FaceSet, seed: int, batch: int, rank: int = 0, world: int = 1) -> None:
        if batch < 1 or batch % world:
            raise InputError(f"A batch of {batch} cannot be shared equally among {world} workers.")
        self.face_set, self.seed, self.batch = faces, seed % 2**64, batch
        self._share = np.arange(rank * batch // world, (rank + 1) * batch // world)
        self._members = [np.flatnonzero(faces.domain.numpy() == n) for n in range(len(faces.dataset.domains))]
        for name, members in zip(faces.dataset.domains, self._members, strict=True):
            if not len(members):
                raise InputError(f"The {faces.split} split of {faces.dataset.location} has no face of domain {name}.")

    def faces(self, step: int) -> Faces:
        return self._read(SOURCE, step, self._indices(SOURCE, step, self._domains(SOURCE, step)))

    def pairing(self, step: int) -> Pairing:
        """The references differ from each other, and the donor from the source, wherever the set has faces enough."""
        source = self._indices(SOURCE, step, self._domains(SOURCE, step))
        target = self._domains(TARGET, step)
        first = self._indices(FIRST_REFERENCE, step, target)
        second = self._indices(SECOND_REFERENCE, step, target, avoid=first)
        donor = self._indices(DONOR, step, self._domains(DONOR, step), avoid=source)
        return Pairing(
            source=self._read(SOURCE, step, source),
            references=(self._read(FIRST_REFERENCE, step, first), self._read(SECOND_REFERENCE, step, second)),
            donor=self._read(DONOR, step, donor),
            scheme=self.face_set.scheme,
        )

    def _places(self, step: int) -> list[tuple[int, int]]:
        """The round of each of this rank's places, and the position within it."""
        return [divmod(int(place), len(self._members)) for place in step * self.batch + self._share]

    def _domains(self, role: int, step: int) -> Integers:
        count = len(self._members)
        return np.array([_shuffled(count, self.seed, 0, role, turn)[at] for turn, at in self._places(step)], np.int64)

    def _indices(self, role: int, step: int, domains: Integers, avoid: Integers | None = None) -> Integers:
        indices = np.empty(len(domains), np.int64)
        for n, ((turn, _), domain) in enumerate(zip(self._places(step), domains.tolist(), strict=True)):
            members = self._members[domain]
            epoch, at = divmod(turn, len(members))
            order = _shuffled(len(members), self.seed, 1, role, domain, epoch)
            indices[n] = members[order[at]]
            if avoid is not None and indices[n] == avoid[n]:
                indices[n] = members[order[at - 1]]
        return indices

    def _read(self, role: int, step: int, indices: Integers) -> Faces:
        flips = np.random.default_rng([self.seed, 2, role, step]).random(self.batch) < 0.5
        return self.face_set.take(indices, flips[self._share])


@lru_cache(maxsize=256)
def _shuffled(count: int, *key: int) -> Integers:
    return np.random.default_rng(key).permutation(count)
