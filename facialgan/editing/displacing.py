"""Moving a photo's own pixels by a displacement field, at the photo's own resolution."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from facialgan.editing.alignment import Matrix, footprint_of, invert, over
from facialgan.warping.field import Field, ease

BEYOND = 40  # pixels of the field over which motion at its edge, as of a long chin, dies away outside it
STILL = 0.02  # pixels of the photo; no smaller motion changes a colour
ROWS_AT_ONCE = 256  # bounds the memory, and keeps the work in the processor's cache


def displace(picture: Image.Image, matrix: Matrix, field: Field) -> None:
    """In place. `matrix` takes the picture to the field's frame. Where the field is zero, no pixel changes."""
    padded = cv2.copyMakeBorder(field, BEYOND, BEYOND, BEYOND, BEYOND, cv2.BORDER_REPLICATE) * _fading(len(field))
    matrix = matrix + np.array([[0, 0, BEYOND], [0, 0, BEYOND]])
    moves = cv2.transform(padded, invert(matrix)[:, :2])
    lengths = cv2.magnitude(*cv2.split(moves))
    moves *= (lengths > STILL)[..., None]
    if not (box := footprint_of(lengths > STILL, matrix, picture.size)):
        return
    left, top, right, bottom = box
    reach = int(lengths.max()) + 3
    corner = max(left - reach, 0), max(top - reach, 0)
    source = np.asarray(picture.crop((*corner, min(right + reach, picture.width), min(bottom + reach, picture.height))))
    for row in range(top, bottom, ROWS_AT_ONCE):
        end = min(row + ROWS_AT_ONCE, bottom)
        across, down = cv2.split(over((left, row, right, end), moves, matrix, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT))
        across += np.arange(left, right, dtype=np.float32) - corner[0]
        down += np.arange(row, end, dtype=np.float32)[:, None] - corner[1]
        band = cv2.remap(source, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        picture.paste(Image.fromarray(band), (left, row))


@cache
def _fading(side: int) -> np.ndarray:
    ramp = ease(np.minimum(steps := np.arange(side + 2 * BEYOND), steps[::-1]) / BEYOND)
    return np.dstack([np.outer(ramp, ramp)] * 2)
