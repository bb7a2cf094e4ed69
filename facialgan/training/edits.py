"""The random changes of shape that the generator learns to follow."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from facialgan import masks
from facialgan.data.manifest import UNKNOWN
from facialgan.labels import EYES, MOUTH, NOSE, PARTS
from facialgan.masks import Labels

MIN_OVERLAP = {EYES: 0.20, MOUTH: 0.34, NOSE: 0.38}
PUBLISHED_WINDOWS = {  # top, bottom, left, right at 256 px
    EYES: [(90, 130, 65, 115), (90, 130, 140, 190)],
    MOUTH: [(175, 219, 88, 168)],
    NOSE: [(106, 180, 101, 155)],
}
PLAIN_SMILE = 0.6  # a smile of more than this amount, either way, should show


@dataclass(frozen=True)
class Edit:
    target: Labels
    edited: NDArray[np.bool_]  # (3,): the parts that the generator must paint afresh


def pick(odds: Sequence[float], random: np.random.Generator) -> int:
    """An index, as `random.choice` gives it, without its slow checks."""
    return bisect(list(accumulate(odds[:-1])), random.random())


def published_edit(labels: Labels, donor: Labels, iteration: np.random.Generator) -> tuple[Edit, NDArray[np.int64]]:
    """One part, borrowed if the donor's lies near enough. `iteration` is seeded alike for every face of a batch.

    With it come the windows (2, 3, 4) of the segmentation loss: a box per guide and part, empty where it does not look.
    """
    index = int(iteration.integers(len(PARTS)))
    part = list(PARTS.values())[index]
    fits = masks.overlap(labels == part, donor == part) > MIN_OVERLAP[part]
    windows = np.zeros((2, len(PARTS), 4), np.int64)
    windows[:, index] = np.rint(iteration.choice(PUBLISHED_WINDOWS[part], 2) * len(labels) / 256)
    return Edit(masks.redraw(labels, part, donor == part) if fits else labels, np.arange(len(PARTS)) == index), windows


def free_edit(
    labels: Labels, donor: Labels, smiles: int, odds: Sequence[float], random: np.random.Generator
) -> tuple[Edit, int]:
    """Up to three parts, each borrowed, scaled and moved, or made to smile.

    `odds` are those of each number of parts. A face that `smiles` can only lose its smile, and any other only gain one:
    the second result is 0 or 1 if that was done, and else UNKNOWN.
    """
    chosen = random.permutation(len(PARTS)) < pick(odds, random)
    target, smile = labels, UNKNOWN
    for part, choose in zip(PARTS.values(), chosen, strict=True):
        if not (choose and (labels == part).any()):
            continue
        kind = random.random()
        if part == MOUTH and kind > 0.5:
            amount = random.uniform(PLAIN_SMILE, 1) * (-1 if smiles == 1 else 1)
            target, smile = masks.smile(target, amount), int(amount > 0)
        elif kind < (0.25 if part == MOUTH else 0.5) and (donor == part).any():
            target = masks.redraw(target, part, donor == part)
        else:
            scale = random.triangular(masks.SCALE_RANGE[0], 1, masks.SCALE_RANGE[1])
            right, down = random.triangular(masks.SHIFT_RANGE[0], 0, masks.SHIFT_RANGE[1], 2)
            target = masks.transform(target, part, scale, (right, down))
    changed = labels != target
    touched = {*labels[changed].tolist(), *target[changed].tolist()}
    return Edit(target, np.array([part in touched for part in PARTS.values()])), smile
