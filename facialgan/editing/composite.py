"""The last step of an edit: putting the generator's crop back into the photo, at the photo's own resolution."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.editing.alignment import Matrix, footprint, invert, warp
from facialgan.editing.changes import Edit
from facialgan.labels import BACKGROUND, Labels
from facialgan.masks import Shape

# As shares of the frame.
MARGIN = 0.012  # around a reshaped part, all of it generated
FEATHER = 0.03  # beyond that margin, fading to the photo
EDGE_FEATHER = 0.08  # inside the edge of a restyled crop
TONE_FEATHER = 0.2  # likewise, for its broad tones; the face itself keeps the style's

ROWS_AT_ONCE = 512  # bounds the memory that blending a large photo takes


class Patch(NamedTuple):
    """What to paste, in the frame of the crop."""

    pixels: NDArray[np.uint8]  # (S, S, 3)
    opacity: NDArray[np.float32] | None  # (S, S) in [0, 1]; None replaces the photo, which is itself the crop


def composite(edit: Edit, generated: NDArray[np.uint8], view: tuple[Image.Image, Matrix] | None = None) -> Image.Image:
    """Into the photo, or into a smaller `view` of it, which comes with its own matrix to the crop."""
    portrait = edit.portrait
    if not edit.restyles:
        patch = reshaped(generated, portrait.crop, edit.area)
    else:
        labels = portrait.scheme.merge(edit.target)
        patch = Patch(generated, None) if portrait.aligned else restyled(generated, portrait.crop, labels)
    return paste(*(view or (portrait.photo, portrait.matrix)), patch)


def restyled(generated: NDArray[np.uint8], face: NDArray[np.uint8], target: Labels) -> Patch:
    """The whole crop. A style brings its own backdrop, which towards the edge takes the photo's tones and fades."""
    depth = _depth(len(generated))
    inner = (target != BACKGROUND) | (depth > TONE_FEATHER)
    miss = (face.astype(np.float32) - generated) * ~inner[..., None]
    correction = _spread(miss, inner | (depth < EDGE_FEATHER / 2))
    return Patch(_corrected(generated, correction), _ease(depth / EDGE_FEATHER))


def reshaped(generated: NDArray[np.uint8], face: NDArray[np.uint8], area: Shape) -> Patch:
    """The edited area alone, in the colours of the skin around it."""
    size = len(generated)
    if not area.any():
        return Patch(generated, np.zeros(area.shape, np.float32))
    distance = cv2.distanceTransform((~area).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) / size
    opacity = _ease(1 - (distance - MARGIN) / FEATHER)
    # Even in the photo's own style the generator misses its tone. Measure by how much, and spread that inwards.
    surround = (distance > MARGIN) & (distance < MARGIN + 2 * FEATHER)
    correction = _spread(face.astype(np.float32) - generated, surround)
    return Patch(_corrected(generated, correction), opacity)


def paste(photo: Image.Image, matrix: Matrix, patch: Patch) -> Image.Image:
    """A new picture. Wherever the patch is transparent it has exactly the photo's pixels."""
    if patch.opacity is None:
        return Image.fromarray(patch.pixels).resize(photo.size, Image.Resampling.LANCZOS)
    result = photo.copy()
    x, y, width, height = cv2.boundingRect((patch.opacity > 0).view(np.uint8))
    if not width:
        return result
    left, top, right, bottom = footprint(matrix, (x - 1, y - 1, x + width + 1, y + height + 1), photo.size)
    opacity, pixels = np.rint(patch.opacity * 255).astype(np.uint8), patch.pixels
    if (reduction := float(np.hypot(*matrix[0, :2]))) > 1:
        sigma = 0.4 * np.sqrt(reduction**2 - 1) + 0.1  # or a small face would alias
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.uint8)
    for row in range(top, bottom, ROWS_AT_ONCE):
        back = invert(matrix) - np.array([[0, 0, left], [0, 0, row]])
        extent = right - left, min(ROWS_AT_ONCE, bottom - row)
        mask = warp(opacity, back, extent, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
        result.paste(Image.fromarray(warp(pixels, back, extent)), (left, row), Image.fromarray(mask))
    return result


@cache
def _depth(size: int) -> NDArray[np.float32]:
    """How far each pixel is inside a rounded square that just clears the frame, as a share of the frame."""
    steps = np.abs(np.linspace(-0.5, 0.5, size, dtype=np.float32)) ** 5
    return 0.5 - 1 / size - np.add.outer(steps, steps) ** (1 / 5)


def _corrected(pixels: NDArray[np.uint8], correction: np.ndarray) -> NDArray[np.uint8]:
    return np.clip(np.rint(pixels + correction), 0, 255).astype(np.uint8)


def _ease(ramp: np.ndarray) -> NDArray[np.float32]:
    ramp = np.clip(ramp, 0, 1)
    return (ramp * ramp * (3 - 2 * ramp)).astype(np.float32)


def _spread(values: NDArray[np.float32], known: Shape, grid: int = 32) -> np.ndarray:
    """A smooth field (S, S, 3) that follows `values` where they are known; nearer ones count for more."""
    weighted = np.dstack([values * known[..., None], known]).astype(np.float32)
    coarse = cv2.resize(weighted, (grid, grid), interpolation=cv2.INTER_AREA)
    blurred = np.sum([cv2.GaussianBlur(coarse, (0, 0), sigma) / sigma**2 for sigma in (1, 2, 4)], 0)
    return cv2.resize(blurred[..., :3] / (blurred[..., 3:] + 1e-6), known.shape, interpolation=cv2.INTER_LINEAR)
