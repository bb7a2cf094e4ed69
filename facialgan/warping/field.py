"""A displacement field says, for each pixel of the result, how far off in the photo its colour lies."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from facialgan.labels import Labels

Field = NDArray[np.float32]  # (S, S, 2): x and y, in pixels of the crop

STEEPEST, SOFTENINGS = 1.3, 8  # a steeper velocity would smear a sliver of skin over four times its width
LONGEST_STEP = 0.5  # pixels; a flow is built of steps so short that none can fold the picture


@cache
def places(side: int) -> Field:
    grid = np.ascontiguousarray(np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0))
    grid.flags.writeable = False
    return grid


def ease(ramp: np.ndarray | float) -> NDArray[np.float32]:
    """0 up to 0, 1 from 1 on, and smooth at both."""
    clipped = np.clip(np.asarray(ramp, np.float32), 0, 1)
    return clipped * clipped * (3 - 2 * clipped)


def flowed(velocity: Field) -> Field:
    """The field of letting the picture drift with `velocity` for a unit of time, by scaling and squaring."""
    for _ in range(SOFTENINGS):
        if max(cv2.norm(np.diff(velocity, axis=axis), cv2.NORM_INF) for axis in (0, 1)) <= STEEPEST:
            break
        velocity = np.asarray(cv2.GaussianBlur(velocity, (0, 0), 2), np.float32)
    squarings = int(np.ceil(np.log2(max(float(np.abs(velocity).max()) / LONGEST_STEP, 8))))
    field = velocity * np.float32(-(0.5**squarings))
    for _ in range(squarings):
        field = then(field, field)
    return field


def then(first: Field, second: Field) -> Field:
    return second + moved(first, second)


def moved(values: np.ndarray, field: Field, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(values, places(len(field)) + field, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def moved_labels(labels: Labels, field: Field) -> Labels:
    return moved(labels, field, cv2.INTER_NEAREST)


def carried(points: np.ndarray, field: Field) -> NDArray[np.float64]:
    """Where these points (N, 2) of the photo lie in the result."""
    found = points.astype(np.float64)
    for _ in range(24):
        at = [ndimage.map_coordinates(field[..., axis], found.T[::-1], order=1, mode="nearest") for axis in (0, 1)]
        found += 0.5 * (points - found - np.column_stack(at))
    return found
