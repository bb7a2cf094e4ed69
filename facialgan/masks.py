"""Changes of shape on one label map. Training, evaluation and editing all go through these.

Each returns a new map. The scheme says what a part grows over, and what takes the pixels that it leaves.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from facialgan.labels import EYES, FIVE, MOUTH, Labels, Scheme

Shape = NDArray[np.bool_]

SCALE_RANGE = (0.5, 1.6)  # what the editor offers and training covers
SHIFT_RANGE = (-0.04, 0.04)  # likewise, as a share of the frame
SMILE_RANGE = (-1.0, 1.0)
SMILE_BEND = 0.3  # half-widths by which a smile of 1 lifts the corners of the mouth


def redraw(labels: Labels, part: int, shape: Shape, scheme: Scheme = FIVE) -> Labels:
    """Give `part` a new shape, such as that of another face's."""
    result = labels.copy()
    result[labels == part] = scheme.fill(part)
    result[shape & scheme.under(part).take(result)] = part
    return result


def transform(
    labels: Labels, part: int, scale: float = 1.0, shift: tuple[float, float] = (0.0, 0.0), scheme: Scheme = FIVE
) -> Labels:
    """Scale `part` about its centre (each eye about its own), then move it right and down by shares of the frame."""
    height, width = labels.shape
    whole = labels == part
    result = np.zeros(labels.shape, bool)
    if scale * max(labels.shape) >= 1:  # any smaller and the part is gone
        for piece in _sides(whole) if part == EYES else [whole]:
            result |= _warp(piece, scale, scale, 0.0, (shift[0] * width, shift[1] * height))
    return redraw(labels, part, result, scheme)


def smile(labels: Labels, amount: float, scheme: Scheme = FIVE) -> Labels:
    """Widen and open the mouth and lift its corners. 1 makes a broad smile of a neutral mouth; -1 undoes about that."""
    shape = _warp(labels == MOUTH, 1.25**amount, 1.2**amount, SMILE_BEND * amount, (0.0, 0.0))
    return redraw(labels, MOUTH, shape, scheme)


def resized(labels: Labels, side: int) -> Labels:
    """A square map at another size."""
    chosen = (2 * np.arange(side) + 1) * len(labels) // (2 * side)
    return labels if len(labels) == side else labels[chosen][:, chosen]


def overlap(a: Shape, b: Shape) -> float:
    """The shared area over the sum of both areas: 0.5 for equal shapes, 0 if either is empty."""
    return int((a & b).sum()) / max(int(a.sum() + b.sum()), 1)


def _sides(shape: Shape) -> list[Shape]:
    """The left and the right eye, parted at the widest gap between their columns; one piece if there is no gap."""
    columns = np.flatnonzero(shape.any(0))
    gaps = columns[1:] - columns[:-1]
    if not (gaps > 1).any():
        return [shape]
    left = np.arange(shape.shape[1]) <= columns[gaps.argmax()]
    return [shape & left, shape & ~left]


def _warp(shape: Shape, wider: float, taller: float, bend: float, shift: tuple[float, float]) -> Shape:
    """Stretch a shape about its centroid, lift its ends by `bend` half-widths, and move it by `shift` pixels."""
    result = np.zeros(shape.shape, bool)
    rows, columns = np.divmod(np.flatnonzero(shape), shape.shape[1])
    if not len(rows):
        return result
    centre_y, centre_x = int(rows.sum()) / len(rows), int(columns.sum()) / len(rows)
    half_width = (max(centre_x - int(columns.min()), int(columns.max()) - centre_x) + 1) * wider
    half_height = (max(centre_y - int(rows[0]), int(rows[-1]) - centre_y) + 1) * taller + abs(bend) * half_width
    new_y, new_x = centre_y + shift[1], centre_x + shift[0]
    box = _span(new_y, half_height, shape.shape[0]), _span(new_x, half_width, shape.shape[1])
    y, x = np.arange(box[0].start, box[0].stop)[:, None], np.arange(box[1].start, box[1].stop) - new_x
    if bend:
        y = y + bend * half_width * ((x / half_width) ** 2 - 0.25)  # 0.25 keeps an oval's centroid in place
    origin = np.empty((2, len(y), len(x)))
    origin[0], origin[1] = centre_y + (y - new_y) / taller, centre_x + x / wider
    result[box] = ndimage.map_coordinates(shape, origin, output=np.float32, order=1, mode="grid-constant") >= 0.5
    return result


def _span(centre: float, half: float, limit: int) -> slice:
    start = max(int(centre - half), 0)
    return slice(start, max(min(int(centre + half) + 2, limit), start))
