"""A restyle by a recipe that translates the whole crop, as the published one does, pasted into the photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from facialgan.editing.alignment import Matrix, footprint_of, over, scale_of
from facialgan.editing.changes import Edit
from facialgan.editing.generators import Translator
from facialgan.editing.locate import Pixels
from facialgan.editing.tone import Tone
from facialgan.labels import BACKGROUND, Labels
from facialgan.masks import Shape
from facialgan.warping.anatomy import SIDE, distance_to, sparing
from facialgan.warping.field import ease

CONTENTS_KEPT = 2  # the editor alternates between the painted shape and the unedited one of its thumbnails
# As shares of the frame.
EDGE_FEATHER = 0.08  # inside the edge of a restyled crop
TONE_FEATHER = 0.2  # likewise, for its broad tones; the face itself keeps the style's

ROWS_AT_ONCE = 512  # bounds the memory that blending a large photo takes


class Patch(NamedTuple):
    """What to paste, in the frame of the crop."""

    pixels: NDArray[np.uint8]  # (S, S, 3)
    opacity: NDArray[np.float32] | None  # (S, S) in [0, 1]; None replaces the photo, which is itself the crop


@dataclass(frozen=True)
class Translated:
    edit: Edit
    generated: Pixels

    def onto(self, photo: Image.Image, matrix: Matrix, tone: Tone | None) -> Image.Image:
        portrait, generated = self.edit.portrait, self.generated
        patch = Patch(generated, None) if portrait.aligned else restyled(generated, portrait.crop, self.edit.target)
        result = paste(photo, matrix, patch._replace(pixels=tone(patch.pixels)) if tone else patch)
        if portrait.untouchable is not None:
            _restore(result, photo, matrix * (SIDE / len(portrait.crop)), portrait.untouchable)
        return result


def translated(generator: Translator, edits: Sequence[Edit]) -> list[Translated]:
    """A face is encoded once for each shape, however many styles follow."""
    contents = {edit: edit.portrait.latest.get(edit.target.tobytes(), ()) for edit in edits}
    if new := [edit for edit in edits if not contents[edit]]:
        crops, sources = [edit.portrait.crop for edit in new], [edit.portrait.labels for edit in new]
        contents.update(zip(new, generator.contents(crops, sources, [edit.target for edit in new]), strict=True))
    for edit in new:
        latest = [*edit.portrait.latest.items(), (edit.target.tobytes(), contents[edit])]
        edit.portrait.latest = dict(latest[-CONTENTS_KEPT:])
    pictures = generator.paint([contents[edit] for edit in edits], [_style(generator, edit) for edit in edits])
    return list(map(Translated, edits, pictures))


def _style(generator: Translator, edit: Edit) -> Tensor:
    tables = [
        share * (generator.random_styles(style) if isinstance(style, int) else (style or edit.portrait).styles)
        for style, share in edit.look.shares
    ]
    style, portrait, strength = torch.stack(tables).sum(0)[edit.domain], edit.portrait, edit.look.strength
    return style if strength == 1 else portrait.styles[portrait.domain].lerp(style, strength)


def _restore(result: Image.Image, photo: Image.Image, matrix: Matrix, kept: Shape) -> None:
    cover = np.rint(255 * sparing(distance_to(kept))).astype(np.uint8)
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
    if (reduction := scale_of(matrix)) > 1:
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
