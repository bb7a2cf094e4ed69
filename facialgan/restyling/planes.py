"""Operations on the maps of a frame. Pictures are (H, W, 3) float32 in [0, 1], and covers (H, W) in [0, 1]."""

import cv2
import numpy as np

from facialgan.masks import Shape

Plane = np.ndarray  # of float32


def blurred(values: np.ndarray, sigma: float) -> Plane:
    """A wide blur is made on a smaller map."""
    values, (height, width) = np.asarray(values, np.float32), values.shape[:2]
    if (step := int(sigma / 2)) < 2:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), max(sigma, 0.3)), np.float32)
    small = cv2.resize(values, (max(width // step, 1), max(height // step, 1)), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height)), np.float32)


def mixed(under: Plane, over: Plane, cover: np.ndarray) -> Plane:
    """Exactly `under` where the cover is 0."""
    return under + times(over - under, cover)


def times(values: Plane, cover: np.ndarray) -> Plane:
    """NumPy's broadcasting over so few channels takes several times as long."""
    cover = np.asarray(cover, np.float32)
    return values * (cv2.merge([cover] * values.shape[2]) if values.ndim > 2 else cover)


def dot(a: Plane, b: Plane) -> Plane:
    return np.asarray(cv2.transform(a * b, np.ones((1, a.shape[2]))), np.float32)


def spread(values: Plane, known: np.ndarray, cell: float) -> Plane:
    """A smooth map that follows `values`, in cells of so many pixels, where they are known, and fills in the rest."""
    height, width = known.shape
    weights = np.asarray(known, np.float32)
    shape = max(round(width / max(cell, 1)), 1), max(round(height / max(cell, 1)), 1)
    levels = [cv2.resize(cv2.merge([times(values, weights), weights]), shape, interpolation=cv2.INTER_AREA)]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels.pop()
    for level in reversed(levels):
        coarse = cv2.pyrUp(filled / (filled[..., -1:] + 1e-12), dstsize=level.shape[1::-1])
        filled = level + coarse * (0.02 + np.maximum(0.25 - level[..., -1:], 0))
    result = cv2.resize(filled[..., :-1] / (filled[..., -1:] + 1e-12), (width, height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(result, np.float32)


def adjoining(shape: Shape, seeds: Shape) -> Shape:
    """The pieces of a shape that hold some of the seeds."""
    count, pieces = cv2.connectedComponents(shape.view(np.uint8))
    numbers = np.asarray(pieces, np.int32)
    return (np.bincount(numbers[seeds & shape], minlength=count) > 0).take(numbers)
