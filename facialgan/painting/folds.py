"""The shading of the cheeks around a mouth: the folds of a smile, or their absence."""

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.data.snapshots import retoned
from facialgan.painting.canvas import Canvas, Cover, Lesson, Picture, Window, hidden
from facialgan.warping.anatomy import SIDE, Anatomy, distance_to
from facialgan.warping.field import ease

TEXTURED = False  # the photo keeps its own skin, and invented texture would blotch it
WINDOW = Window((127.5, 180), 0.8, (112, 96))
FOLD, SHINE = 0.16, 0.05  # of log brightness
FOLD_WIDTH, BESIDE_THE_CORNER = 5, 5  # pixels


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


def of_a_smile(anatomy: Anatomy) -> Cover:
    """In the crop, a change of log brightness: each raised cheek turns into shadow at its fold, and shines above it."""
    change = np.zeros(anatomy.labels.shape, np.float32)
    if not (lips := anatomy.lips) or not anatomy.pieces["nose"]:
        return change
    left, top, width, height = cv2.boundingRect(anatomy.pieces["nose"][0].view(np.uint8))
    x, y = np.arange(SIDE, dtype=np.float32)[None], np.arange(SIDE, dtype=np.float32)[:, None]
    for side, wing, end in ((-1, left, 0), (1, left + width, -1)):
        start, (corner, level) = top + 0.72 * height, (lips.columns[end], lips.upper[end])
        along = np.clip((y - start) / max(level - start, 8), -0.5, 3)  # 0 beside the nose and 1 beside the mouth
        reach = max(side * (corner - wing), 0) + BESIDE_THE_CORNER
        outside = side * (x - wing) - reach * along * (2.5 - along) / 1.5
        fold = ease(outside / 2.5 + 0.7) * np.exp(-np.maximum(outside, 0) / FOLD_WIDTH)
        change -= FOLD * fold * ease(2.5 * along + 0.3) * ease(1.9 - along)
        change += SHINE * np.exp(-(((outside - 17) / 11) ** 2)) * ease(3 * along + 1.5) * ease(1.3 - 1.4 * along)
    return change


def suits(anatomy: Anatomy) -> float:
    return float(anatomy.lips is not None)


def lesson(image: np.ndarray, anatomy: Anatomy, random: Generator) -> Lesson:
    answer = retoned(WINDOW.cut(image), WINDOW.cut(anatomy.shape("skin", "nose", "lips", "neck")), random)
    return Lesson(canvas(answer, anatomy), answer)
