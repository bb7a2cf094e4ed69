"""A portrait in a frame wide enough for all its hair, as a collage begins."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from facialgan import masks
from facialgan.editing.alignment import Matrix, crop, warp
from facialgan.editing.engine import Engine
from facialgan.editing.locate import Located
from facialgan.labels import Labels
from facialgan.masks import Shape
from facialgan.restyling.collage import CHIN, FACE, REGIONS, Collage, Frame, regions_of, shape_of
from facialgan.restyling.tidying import tidied
from facialgan.warping.anatomy import Anatomy

MARGINS = 8, 7, 12  # at the sides, the top and the bottom, in sixteenths of the crop; none goes far beyond the photo


@dataclass(frozen=True)
class Surroundings:
    person: Collage
    photo: Image.Image
    matrix: Matrix  # from the photo to the frame
    fixed: Shape  # other people, and things in front of this one

    @classmethod
    def of(cls, face: Located, anatomy: Anatomy, engine: Engine, trusted: bool) -> "Surroundings":
        """If the anatomy is `trusted`, as a user's own mask is, the parser has a say only beyond the crop."""
        frame = _frame(face)
        matrix = face.matrix + np.array([[0, 0, frame.left], [0, 0, frame.top]])
        own = _placed(regions_of(anatomy.labels, anatomy.scheme), frame)
        fixed = _placed(anatomy.fixed.view(np.uint8), frame).view(bool)
        pixels, seen, regions = face.crop, np.ones(frame.shape, bool), own
        if not face.aligned:
            pixels, seen = np.asarray(crop(face.photo, matrix, frame.shape[::-1])), _seen(face.photo, matrix, frame)
            fixed |= face.others(matrix, frame.shape)
        if "hair" in engine.scheme.numbers and not (face.aligned and "hair" in anatomy.scheme.numbers):
            wide, own_face = regions_of(engine.parse(pixels, frame.size), engine.scheme), shape_of(own, *FACE)
            wide[shape_of(wide, *FACE) & (frame.y > CHIN - 30)] = REGIONS["neck"]
            kept = _placed(np.ones((1, 1), np.uint8), frame) > 0 if trusted else own_face
            regions = np.where(kept | shape_of(wide, *FACE), own, wide)
        person = Collage.of(pixels, np.where(fixed, np.uint8(0), regions), frame, seen)
        return cls(person if trusted else tidied(person, fixed), face.photo, matrix, fixed)

    def placed(self, shape: Shape) -> Shape:
        """A shape of the crop, in the frame."""
        return _placed(shape.view(np.uint8), self.person.frame).view(bool)


def _frame(face: Located) -> Frame:
    size, (width, height) = len(face.crop), face.photo.size
    x, y = face.matrix @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    beyond = np.array([max(-x.min(), x.max() - size), -y.min(), y.max() - size])
    sixteenths = np.clip(np.ceil(16 * beyond / size + 0.1), 0, MARGINS) * (not face.aligned)
    return Frame(size, *(sixteenths * size // 16).astype(int).tolist())


def _seen(photo: Image.Image, matrix: Matrix, frame: Frame) -> Shape:
    from_square = matrix * (*photo.size, 1) / (64, 64, 1)
    return warp(np.ones((64, 64), np.uint8), from_square, frame.shape[::-1], cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) > 0


def _placed(labels: Labels, frame: Frame) -> Labels:
    result = np.zeros(frame.shape, np.uint8)
    result[frame.crop] = masks.resized(labels, frame.size)
    return result
