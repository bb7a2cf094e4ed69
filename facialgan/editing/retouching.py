"""Painting into a photo what it has no pixels for, in its own colours, sharpness and grain."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from facialgan.data.snapshots import LUMA
from facialgan.editing.alignment import Matrix, crop, footprint_of, over, scale_of
from facialgan.editing.tone import Tone
from facialgan.painting import folds, glasses, teeth
from facialgan.painting.canvas import Cover, Paint, Picture, Window
from facialgan.warping.anatomy import SIDE, Anatomy, distance_to
from facialgan.warping.deformation import Deformation
from facialgan.warping.field import ease, moved
from facialgan.warping.parting import Opening

SHADOW = np.array([0.85, 1.05, 1.1], np.float32)  # skin is redder in a fold, as light passes through it
DEEPEST_FOLD = 0.45  # of log brightness
FRAME = 0.35  # how sure a painter must be that a pixel belongs to the glasses


@dataclass(frozen=True)
class Retouching:
    """Each method changes `picture` in place."""

    picture: Image.Image
    matrix: Matrix  # from the picture to the crop of `Anatomy`
    tone: Tone | None

    def teeth(self, paint: Paint, opening: Opening, anatomy: Anatomy) -> None:
        window = teeth.window(opening.lips)
        canvas = teeth.canvas(self._view(window), window, opening.lips, opening.new_from, opening.dark)
        # It fades in with the first pixel of the opening, so that the slider has no step.
        opacity = canvas.hole * ease(opening.change) * ease(4 * window.cut(anatomy.freedom))
        self._lay(window, teeth.lit(paint(canvas)[0], canvas), opacity)

    def folds(self, paint: Paint, deformation: Deformation) -> None:
        """The skin stays the photo's, shaded by how the painter imagines it after the change over how before it."""
        assert deformation.field is not None
        before = moved(_shading(paint, deformation.source), deformation.field)
        after = _shading(paint, deformation.result)
        weight = before[..., 1] * after[..., 1] * deformation.source.freedom
        change = (after[..., 0] - before[..., 0]) * weight
        change -= weight * cv2.GaussianBlur(change, (0, 0), 14) / (cv2.GaussianBlur(weight, (0, 0), 14) + 1e-3)
        change = cv2.GaussianBlur(change, (0, 0), 0.8) * folds.beside_the_mouth(deformation.result)
        change += deformation.smile * weight * folds.of_a_smile(deformation.result)
        change = deformation.expression * DEEPEST_FOLD * np.tanh(change / DEEPEST_FOLD)
        gain = np.exp(change[..., None] * (1 if self.tone else SHADOW) * np.ones(3, np.float32)).astype(np.float32)
        if box := footprint_of(weight, self.matrix, self.picture.size):
            shaded = cv2.multiply(np.asarray(self.picture.crop(box)), over(box, gain, self.matrix), dtype=cv2.CV_8U)
            self.picture.paste(Image.fromarray(shaded), box[:2])

    def without_glasses(self, paint: Paint, anatomy: Anatomy) -> None:
        view = self._view(glasses.WINDOW)
        rims = anatomy.shape("brows") & (distance_to(anatomy.glasses) < 6)  # the top of a thick frame passes for one
        searched = glasses.search(view, glasses.WINDOW.cut(anatomy.glasses | rims))
        canvas = glasses.canvas(view, paint(searched)[1] * searched.hole > FRAME, anatomy)
        self._lay(glasses.WINDOW, paint(canvas)[0], canvas.hole * (1 - glasses.WINDOW.cut(anatomy.fixed)))

    def _to(self, window: Window) -> Matrix:
        centred = window.matrix
        return np.column_stack([centred[:, :2], centred @ (-0.5, -0.5, 1) + 0.5]) @ np.vstack([self.matrix, (0, 0, 1)])

    def _view(self, window: Window) -> Picture:
        return np.divide(np.asarray(crop(self.picture, self._to(window), window.size)), 255, dtype=np.float32)

    def _lay(self, window: Window, paint: Picture, opacity: Cover) -> None:
        matrix = self._to(window)
        if not (box := footprint_of(opacity, matrix, self.picture.size)):
            return
        if (reduction := scale_of(matrix)) > 1:  # or a small face would alias
            paint = np.asarray(cv2.GaussianBlur(paint, (0, 0), 0.3 * np.sqrt(reduction**2 - 1) + 0.1), np.float32)
        own, new = np.asarray(self.picture.crop(box)), 255 * over(box, paint, matrix)
        cover = over(box, opacity, matrix, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
        lacking = np.sqrt(max(_grain(own, cover == 0) ** 2 - _grain(new, cover > 0.5) ** 2, 0))
        noise = np.random.default_rng(0).standard_normal(cover.shape, np.float32)
        pixels = np.rint(new + (lacking * noise)[..., None]).clip(0, 255).astype(np.uint8)
        mask = Image.fromarray(np.rint(255 * cover).astype(np.uint8))
        self.picture.paste(Image.fromarray(self.tone(pixels) if self.tone else pixels), box[:2], mask)


@lru_cache(4)  # a slider moves many times on one face
def _shading(paint: Paint, anatomy: Anatomy) -> np.ndarray:
    """(SIDE, SIDE, 2): the log brightness that the painter gives the cheeks, and how far each pixel is theirs."""
    canvas = folds.canvas(folds.WINDOW.cut(anatomy.crop), anatomy)
    light = np.log(paint(canvas)[0] @ LUMA + 0.05)
    both = cv2.warpAffine(
        np.dstack([light, canvas.hole]),
        folds.WINDOW.matrix,
        (SIDE, SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    both[..., 1] = both[..., 1] * ease((distance_to(~anatomy.shape("skin")) - 0.5) / 3)
    return both


def _grain(pixels: np.ndarray, where: np.ndarray) -> float:
    """The spread of the finest noise, by Immerkaer's filter. A median ignores edges."""
    second = np.array([1, -2, 1], np.float32)
    response = cv2.sepFilter2D(pixels[..., 1].astype(np.float32), -1, second, second)[::2, ::2][where[::2, ::2]]
    return float(np.median(np.abs(response))) / (6 * 0.6745) if len(response) else 0.0
