"""The shading of the cheeks around a mouth: the folds of a smile, or their absence."""

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.data.snapshots import retoned
from facialgan.painting.canvas import Canvas, Cover, Lesson, Picture, Window, hidden
from facialgan.warping.anatomy import Anatomy, distance_to
from facialgan.warping.field import ease

TEXTURED = False  # the photo keeps its own skin, and invented texture would blotch it
WINDOW = Window((127.5, 180), 0.8, (112, 96))


def canvas(picture: Picture, anatomy: Anatomy) -> Canvas:
    """All the skin around the mouth is hidden, so that the painter must tell its folds from the mouth's shape."""
    skin, nose, lips, opening = (WINDOW.cut(anatomy.shape(name)) for name in ("skin", "nose", "lips", "mouth"))
    face = WINDOW.cut(anatomy.face)
    y, x = np.indices(skin.shape)
    oval = np.hypot((x - 55.5) / 52, (y - 46) / 43)
    hole = ease((1 - oval) / 0.15) * ease((distance_to(face < 0.5) - 3) / 5) * ease(1 - 2 * nose - 2 * lips)
    return Canvas(hidden(picture, hole, skin), hole, np.dstack([face, nose, lips, opening]))


def beside_the_mouth(anatomy: Anatomy) -> Cover:
    """In the crop, where a smile creases the skin: from each wing of the nose down past the corner of the mouth."""
    lines = np.zeros(anatomy.labels.shape, np.uint8)
    for mouth in anatomy.pieces["mouth"]:
        left, top, width, _ = cv2.boundingRect(mouth.view(np.uint8))
        for side in (-1, 1):
            path = (left + width / 2, top) + width * np.array(
                [(0.42 * side, -0.3), (0.6 * side, 0), (0.58 * side, 0.2)]
            )
            cv2.polylines(lines, [path.astype(np.int32)], False, 1)
    return ease((20 - distance_to(lines > 0)) / 12)


def suits(anatomy: Anatomy) -> float:
    return float(anatomy.lips is not None)


def lesson(image: np.ndarray, anatomy: Anatomy, random: Generator) -> Lesson:
    answer = retoned(WINDOW.cut(image), WINDOW.cut(anatomy.shape("skin", "nose", "lips", "neck")), random)
    return Lesson(canvas(answer, anatomy), answer)
