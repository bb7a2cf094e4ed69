"""From a finished collage to the photo's own resolution.

The result is the collage, enlarged, plus the detail that the photo and the reference lost when they were shrunk.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from facialgan.data.snapshots import LUMA
from facialgan.editing.alignment import Box, Matrix, footprint, footprint_of, invert, over, scale_of
from facialgan.editing.surroundings import Surroundings
from facialgan.editing.tone import Tone
from facialgan.restyling import strands
from facialgan.restyling.collage import LENT, NONE, OWN, Collage
from facialgan.restyling.fitting import Fit
from facialgan.restyling.planes import Plane, dot, times

ROWS_AT_ONCE = 128  # bounds the memory, and keeps the work in the processor's cache
UNCHANGED = 0.5 / 255
WHITE = 0.96  # a photo is edited as it looks on white
FINE = 3  # strands to a unit, in hair that has no detail of its own
STRAND_CONTRAST = 0.09


@dataclass(frozen=True)
class Lender:
    surroundings: Surroundings
    fit: Fit

    def at_scale(self, scale: float) -> tuple[np.ndarray, Plane]:
        """Its pixels, no finer than `scale` to a pixel of the frame, and where in them each pixel of the frame lies."""
        photo, matrix = self.surroundings.photo, self.surroundings.matrix
        rows, columns = self.surroundings.person.frame.shape
        left, top, right, bottom = box = footprint(matrix, (0, 0, columns, rows), photo.size)
        shrink = min(scale * scale_of(matrix), 1.0)
        size = max(round((right - left) * shrink), 1), max(round((bottom - top) * shrink), 1)
        pixels = np.asarray(photo.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2.0))
        back = (invert(matrix) - [[0, 0, left], [0, 0, top]]) * [[size[0] / (right - left)], [size[1] / (bottom - top)]]
        return pixels, np.asarray(cv2.transform(self.fit.places + 0.5, back) - 0.5, np.float32)


@dataclass(frozen=True)
class Lifted:
    """A restyled pixel is the photo's times a gain, plus the lender's times another, plus an offset."""

    person: Collage
    gains: Plane  # (H, W, 2)
    offset: Plane  # in levels
    changed: Plane  # a cover
    lender: Lender | None

    @classmethod
    def of(cls, person: Collage, around: Surroundings, lender: Lender | None) -> "Lifted":
        own, picture = person.detail[..., OWN], person.picture.clip(0, 1)
        lent = person.detail[..., LENT] * (lender is not None)
        offset = picture - times(around.person.picture, own)
        if lender:
            offset -= times(lender.fit.lender.picture, lent)
        change = picture - around.person.picture
        changed = (dot(change, change) > UNCHANGED**2) | (np.abs(own - 1) > 0.02)
        cover = cv2.dilate(changed.astype(np.float32), np.ones((3, 3), np.uint8))
        return cls(person, np.dstack([own, lent]), 255 * offset, np.asarray(cover, np.float32), lender)

    def onto(self, photo: Image.Image, matrix: Matrix, tone: Tone | None) -> Image.Image:
        """A new picture. `matrix` takes the photo, or a view of it, to the crop."""
        result, matrix = photo.copy(), self._to_frame(matrix)
        if not (box := footprint_of(self.changed, matrix, photo.size)):
            return result
        scale, cover = 1 / scale_of(matrix), np.rint(255 * self.changed).astype(np.uint8)
        lent = self.lender.at_scale(scale) if self.lender and self.gains[..., 1].any() else None
        offset = self.offset
        if scale < 1:  # or a small face would alias
            offset = np.asarray(cv2.GaussianBlur(offset, (0, 0), 0.3 * np.sqrt(scale**-2 - 1) + 0.1), np.float32)
        fine = self._strands if scale * self.person.frame.unit > FINE / 2 else None
        for row in range(box[1], box[3], ROWS_AT_ONCE):
            band = box[0], row, box[2], min(row + ROWS_AT_ONCE, box[3])
            mask = over(band, cover, matrix, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
            left, top, width, height = cv2.boundingRect(mask)
            if not width:
                continue
            band = band[0] + left, row + top, band[0] + left + width, row + top + height
            pixels = _band(band, photo, matrix, self.gains, offset, lent, fine)
            mask = mask[top : top + height, left : left + width]
            result.paste(Image.fromarray(tone(pixels) if tone else pixels), band[:2], Image.fromarray(mask))
        return result

    def outline(self, alpha: Image.Image, matrix: Matrix, before: Collage) -> None:
        """In place: a cut-out becomes opaque where the person has grown, and clear where the person has shrunk."""
        frame, matrix = self.person.frame, self._to_frame(matrix)
        was, now = before.shape("background"), self.person.shape("background")
        white, was_white = (one.picture.min(2) > WHITE for one in (self.person, before))
        opacity = np.where(now, 1 - np.clip(frame.blurred(white, 0.7) * 1.2, 0, 1), 1)
        cover = self.changed * ((frame.distance_to(was != now) < 10) | was_white & ~white)
        if box := footprint_of(cover, matrix, alpha.size):
            opacity, cover = (
                over(box, np.rint(255 * one).astype(np.uint8), matrix, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
                for one in (opacity, cover)
            )
            alpha.paste(Image.fromarray(opacity), box[:2], Image.fromarray(cover))

    def _to_frame(self, matrix: Matrix) -> Matrix:
        return matrix + np.array([[0, 0, self.person.frame.left], [0, 0, self.person.frame.top]])

    @cached_property
    def _strands(self) -> Plane | None:
        """Levels to add to hair that was painted, or lent by a small picture, at FINE times the frame's size."""
        person, frame = self.person, self.person.frame
        lacking = person.detail[..., NONE].clip(0, 1)
        if self.lender and scale_of(self.lender.surroundings.matrix) > 0.7:
            lacking = np.maximum(lacking, 0.7 * self.gains[..., 1].clip(0, 1))
        cover = lacking * frame.blurred(person.shape("hair"), 1)
        if cover.max() < 0.5:
            return None
        size = [FINE * side for side in frame.shape[::-1]]
        flow = cv2.resize(strands.flow_of(person.picture, 4 * frame.unit), size)
        pattern = strands.streaks(np.asarray(flow, np.float32), 1.3, 7, np.random.default_rng(0))
        return pattern * cv2.resize(255 * STRAND_CONTRAST * cover * (person.picture @ LUMA + 0.08), size)


def _band(
    box: Box,
    photo: Image.Image,
    matrix: Matrix,
    gains: Plane,
    offset: Plane,
    lent: tuple[np.ndarray, Plane] | None,
    fine: Plane | None,
) -> np.ndarray:
    own, borrowed = (over(box, gains[..., n], matrix) for n in range(2))
    total = over(box, offset, matrix)
    cv2.accumulateProduct(np.asarray(photo.crop(box), np.float32), cv2.merge([own] * 3), total)
    if lent:
        places = over(box, lent[1], matrix, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
        pixels = cv2.remap(lent[0], places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        cv2.accumulateProduct(pixels.astype(np.float32), cv2.merge([borrowed] * 3), total)
    if fine is not None:
        total += cv2.merge([over(box, fine, FINE * matrix)] * 3)
    return cv2.convertScaleAbs(cv2.max(total, (0.0,) * 4))
