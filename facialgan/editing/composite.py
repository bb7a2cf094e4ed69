"""The last step of an edit: moving the photo's pixels or pasting the generator's, at the photo's own resolution."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.editing.alignment import Matrix, footprint_of, over
from facialgan.editing.changes import Edit
from facialgan.editing.displacing import displace
from facialgan.editing.retouching import Retouching
from facialgan.labels import BACKGROUND, Labels
from facialgan.masks import Shape
from facialgan.warping.anatomy import SIDE, distance_to
from facialgan.warping.field import ease

View = tuple[Image.Image, Matrix]  # a picture, with the matrix from it to the crop

KEPT_MARGIN = 4  # pixels of the fine crop, over which a restyle fades out around what it must not touch
# As shares of the frame.
EDGE_FEATHER = 0.08  # inside the edge of a restyled crop
TONE_FEATHER = 0.2  # likewise, for its broad tones; the face itself keeps the style's

ROWS_AT_ONCE = 512  # bounds the memory that blending a large photo takes


class Patch(NamedTuple):
    """What to paste, in the frame of the crop."""

    pixels: NDArray[np.uint8]  # (S, S, 3)
    opacity: NDArray[np.float32] | None  # (S, S) in [0, 1]; None replaces the photo, which is itself the crop


def composite(edit: Edit, generated: NDArray[np.uint8] | None, view: View | None = None) -> Image.Image:
    """The edited photo, or a smaller `view` of it. `generated` is the generator's crop, if the edit restyles."""
    portrait = edit.portrait
    photo, matrix = view or (portrait.photo, portrait.matrix)
    fine = matrix * (SIDE / len(portrait.crop))
    if generated is None:
        result = _reshaped(edit, photo, fine)
    else:
        patch = Patch(generated, None) if portrait.aligned else restyled(generated, portrait.crop, edit.target)
        result = paste(photo, matrix, patch._replace(pixels=portrait.tone(patch.pixels)) if portrait.tone else patch)
        if portrait.untouchable is not None:
            _restore(result, photo, fine, portrait.untouchable)
    return result


def _reshaped(edit: Edit, photo: Image.Image, matrix: Matrix) -> Image.Image:
    deformation, painters, result = edit.deformation, edit.portrait.findings.engine.painters, photo.copy()
    if deformation.field is None:
        return result
    displace(result, matrix, deformation.field)
    retouching = Retouching(result, matrix, edit.portrait.tone)
    if deformation.expression and "folds" in painters and "lips" in deformation.source.scheme.numbers:
        retouching.folds(painters["folds"], deformation)
    if deformation.opening:
        retouching.teeth(painters["teeth"], deformation.opening, deformation.source)
    return result


def _restore(result: Image.Image, photo: Image.Image, matrix: Matrix, kept: Shape) -> None:
    cover = np.rint(255 * ease((KEPT_MARGIN - distance_to(kept)) / (KEPT_MARGIN - 1.5))).astype(np.uint8)
    if box := footprint_of(cover, matrix, photo.size):
        result.paste(photo.crop(box), box[:2], Image.fromarray(over(box, cover, matrix, cv2.INTER_LINEAR)))


def restyled(generated: NDArray[np.uint8], face: NDArray[np.uint8], target: Labels) -> Patch:
    """The whole crop. A style brings its own backdrop, which towards the edge takes the photo's tones and fades."""
    depth = _depth(len(generated))
    inner = (target != BACKGROUND) | (depth > TONE_FEATHER)
    miss = (face.astype(np.float32) - generated) * ~inner[..., None]
    correction = _spread(miss, inner | (depth < EDGE_FEATHER / 2))
    return Patch(_corrected(generated, correction), ease(depth / EDGE_FEATHER))


def paste(photo: Image.Image, matrix: Matrix, patch: Patch) -> Image.Image:
    """A new picture. Wherever the patch is transparent it has exactly the photo's pixels."""
    if patch.opacity is None:
        return Image.fromarray(patch.pixels).resize(photo.size, Image.Resampling.LANCZOS)
    result = photo.copy()
    if not (box := footprint_of(patch.opacity, matrix, photo.size)):
        return result
    left, top, right, bottom = box
    opacity, pixels = np.rint(patch.opacity * 255).astype(np.uint8), patch.pixels
    if (reduction := float(np.hypot(*matrix[0, :2]))) > 1:
        sigma = 0.4 * np.sqrt(reduction**2 - 1) + 0.1  # or a small face would alias
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.uint8)
    for row in range(top, bottom, ROWS_AT_ONCE):
        band = left, row, right, min(row + ROWS_AT_ONCE, bottom)
        mask = over(band, opacity, matrix, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
        result.paste(Image.fromarray(over(band, pixels, matrix)), (left, row), Image.fromarray(mask))
    return result


@cache
def _depth(size: int) -> NDArray[np.float32]:
    """How far each pixel is inside a rounded square that just clears the frame, as a share of the frame."""
    steps = np.abs(np.linspace(-0.5, 0.5, size, dtype=np.float32)) ** 5
    return 0.5 - 1 / size - np.add.outer(steps, steps) ** (1 / 5)


def _corrected(pixels: NDArray[np.uint8], correction: np.ndarray) -> NDArray[np.uint8]:
    return np.clip(np.rint(pixels + correction), 0, 255).astype(np.uint8)


def _spread(values: NDArray[np.float32], known: Shape, grid: int = 32) -> np.ndarray:
    """A smooth field (S, S, 3) that follows `values` where they are known; nearer ones count for more."""
    weighted = np.dstack([values * known[..., None], known]).astype(np.float32)
    coarse = cv2.resize(weighted, (grid, grid), interpolation=cv2.INTER_AREA)
    blurred = np.sum([cv2.GaussianBlur(coarse, (0, 0), sigma) / sigma**2 for sigma in (1, 2, 4)], 0)
    return cv2.resize(blurred[..., :3] / (blurred[..., 3:] + 1e-6), known.shape, interpolation=cv2.INTER_LINEAR)
