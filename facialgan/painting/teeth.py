"""The inside of a mouth that has opened, and the line of one that has closed."""

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.data.snapshots import LUMA, retoned
from facialgan.painting.canvas import Canvas, Cover, Lesson, Picture, Window, hidden
from facialgan.warping.anatomy import Anatomy, Curve, Lips, distance_to
from facialgan.warping.field import ease
from facialgan.warping.parting import AJAR

TEXTURED = True
SIZE = (144, 80)
WIDTH = 120  # of the mouth in its window, so that each tooth is always in much the same place
CORNERS = 0.1  # the dark share of a usual smile
WARMTH = 0.4  # the least share that teeth have of the face's log of red over blue
IVORY = np.array([0.7, 0.15, -0.3])  # a change of log colour that adds 1 to that
RECEDING = 0.45  # of log brightness, at the corners
RIM = 4.5  # pixels of the lips' inner edges that are painted too: they curve into shadow


def window(lips: Lips) -> Window:
    middle = len(lips.columns) // 2
    slope = np.polyfit(lips.columns, (lips.upper + lips.lower) / 2, 1)[0]
    centre = float(lips.columns[0]) + lips.width / 2, float(lips.upper[middle]) + 0.11 * lips.width
    return Window(centre, WIDTH / lips.width, SIZE, float(np.degrees(np.arctan(slope))))


def between(view: Window, columns: Curve, upper: Curve, lower: Curve) -> Cover:
    """The area between two curves of the crop, in the window."""
    back = cv2.invertAffineTransform(view.matrix)
    x, y = np.tensordot(back[:, :2], np.indices(view.size[::-1])[::-1], 1) + back[:, 2, None, None]
    top, bottom, half = np.interp(x, columns, upper), np.interp(x, columns, lower), 0.5 / view.scale
    share = np.clip((np.minimum(y + half, bottom) - np.maximum(y - half, top)) * view.scale, 0, 1)
    return (share * ((x >= columns[0]) & (x <= columns[-1]))).astype(np.float32)


def canvas(picture: Picture, view: Window, lips: Lips, new_from: Curve, dark: float) -> Canvas:
    """What lies between `new_from` and the lower lip is to be painted. Teeth above it are the photo's own.

    `dark` is the share of the opening that is no teeth, beyond the shadow at its corners.
    """
    half = 0.75 / view.scale
    new = between(view, lips.columns, new_from - half, lips.lower + half) > 0.5
    hole = ease((RIM + 1.5 - distance_to(new)) / 3)
    opening = between(view, lips.columns, lips.upper, lips.lower)
    # Upper teeth hang from the upper lip, and lower ones stand behind the lower.
    below, above = (np.cumsum(rows, 0) / 24 for rows in (opening, opening[::-1]))
    guides = np.dstack([opening, below * opening, above[::-1] * opening, np.full_like(opening, 0.6 - 1.5 * dark)])
    return Canvas(hidden(picture, hole), hole, guides)


def lit(paint: Picture, given: Canvas) -> Picture:
    """A painter gives teeth an even, average white. Real ones recede into shadow, and take some hue from the face.

    Paint that goes on from the photo's own teeth has their light already.
    """
    opening, own = given.guides[..., 0], given.hole == 0
    if not opening.any() or opening[own].any():
        return paint
    teeth, face = np.average(paint, (0, 1), opening * (paint @ LUMA) ** 2 + 1e-9), given.picture[own].mean(0)
    teeth_warmth, face_warmth = (np.log((red + 0.02) / (blue + 0.02)) for red, _, blue in (teeth, face))
    aside = np.abs(np.arange(SIZE[0]) - (SIZE[0] - 1) / 2)[:, None] / (WIDTH / 2)
    change = max(WARMTH * face_warmth - teeth_warmth, 0) * IVORY - RECEDING * aside**2
    return (paint * np.exp(cv2.GaussianBlur(opening, (0, 0), 0.8)[..., None] * change)).clip(0, 1).astype(np.float32)


def suits(anatomy: Anatomy) -> float:
    """Closed mouths are half of any set, with little to teach, while few have the jaws apart."""
    if anatomy.lips is None:
        return 0.0
    if anatomy.lips.gap < AJAR * anatomy.lips.width:
        return 0.07
    return 1.0 if _dark(anatomy) > 0.2 else 0.5


def lesson(image: np.ndarray, anatomy: Anatomy, random: Generator) -> Lesson:
    lips = anatomy.lips
    assert lips is not None
    view = window(lips)
    answer = retoned(view.cut(image), 1 - between(view, lips.columns, lips.upper, lips.lower), random)
    kept = random.uniform(0.3, 0.9) if random.random() < 0.2 else 0.0
    given = canvas(answer, view, lips, lips.upper + kept * (lips.lower - lips.upper), _dark(anatomy))
    return Lesson(given, answer)


def _dark(anatomy: Anatomy) -> float:
    """By the green in each pixel, of which teeth have far more than tongue and throat."""
    green = anatomy.crop[..., 1][anatomy.shape("mouth")]
    return max(float((green < 0.45 * np.quantile(green, 0.9)).mean()) - CORNERS, 0) if len(green) else 0.0
