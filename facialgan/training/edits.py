"""The random changes of shape that the generator learns to follow, and where the segmentation loss looks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facialgan import masks
from facialgan.labels import EYES, MOUTH, NOSE, PARTS
from facialgan.masks import Labels

MIN_OVERLAP = {EYES: 0.20, MOUTH: 0.34, NOSE: 0.38}
PUBLISHED_WINDOWS = {  # top, bottom, left, right at 256 px
    EYES: [(90, 130, 65, 115), (90, 130, 140, 190)],
    MOUTH: [(175, 219, 88, 168)],
    NOSE: [(106, 180, 101, 155)],
}
PART_COUNT_ODDS = (0.15, 0.5, 0.2, 0.15)  # of editing none, one, two or all three parts
WINDOW_MARGIN = 1 / 32  # of the frame


@dataclass(frozen=True)
class Edit:
    target: Labels
    edited: NDArray[np.bool_]  # (3,): the parts that the generator must paint afresh
    windows: NDArray[np.int64]  # (2, 3, 4): a box per guide and part, empty where the loss does not look


def published_edit(labels: Labels, donor: Labels, iteration: np.random.Generator) -> Edit:
    """One part, borrowed if the donor's lies near enough. `iteration` is seeded alike for every face of a batch."""
    index = int(iteration.integers(len(PARTS)))
    part = list(PARTS.values())[index]
    fits = masks.overlap(labels == part, donor == part) > MIN_OVERLAP[part]
    windows = np.zeros((2, len(PARTS), 4), np.int64)
    windows[:, index] = np.rint(iteration.choice(PUBLISHED_WINDOWS[part], 2) * len(labels) / 256)
    return Edit(masks.redraw(labels, part, donor == part) if fits else labels, np.arange(len(PARTS)) == index, windows)


def free_edit(labels: Labels, donor: Labels, random: np.random.Generator) -> Edit:
    """Up to three parts, each borrowed, scaled and moved, or made to smile. The loss looks around every part."""
    chosen = random.permutation(len(PARTS)) < random.choice(len(PART_COUNT_ODDS), p=PART_COUNT_ODDS)
    target = labels
    for part, choose in zip(PARTS.values(), chosen, strict=True):
        if choose and (labels == part).any():
            target = _reshape(target, donor, part, random)
    edited = np.array([((labels == part) != (target == part)).any() for part in PARTS.values()])
    boxes = [_box_around((labels == part) | (target == part)) for part in PARTS.values()]
    return Edit(target, edited, np.array([boxes, boxes]))


def _reshape(labels: Labels, donor: Labels, part: int, random: np.random.Generator) -> Labels:
    kind = random.random()
    if kind < 0.5 and (donor == part).any():
        return masks.redraw(labels, part, donor == part)
    if kind < 0.75 and part == MOUTH:
        return masks.smile(labels, random.uniform(*masks.SMILE_RANGE))
    scale = random.triangular(masks.SCALE_RANGE[0], 1, masks.SCALE_RANGE[1])
    right, down = random.triangular(masks.SHIFT_RANGE[0], 0, masks.SHIFT_RANGE[1], 2)
    return masks.transform(labels, part, scale, (right, down))


def _box_around(shape: masks.Shape) -> tuple[int, int, int, int]:
    rows, columns = np.flatnonzero(shape.any(1)), np.flatnonzero(shape.any(0))
    if not len(rows):
        return 0, 0, 0, 0
    margin = round(WINDOW_MARGIN * len(shape))
    return rows[0] - margin, rows[-1] + 1 + margin, columns[0] - margin, columns[-1] + 1 + margin
