"""Label maps in our own classes: resizing them, and judging whether they show an aligned face."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.labels import BACKGROUND, EYES, MOUTH, NOSE, PARTS, SKIN

Labels = NDArray[np.uint8]

# The centroid of each part in CelebA-HQ's framing, as shares of the frame, and how far from it is too far.
CENTRES = {"eyes": (0.5, 0.44), "mouth": (0.5, 0.75), "nose": (0.5, 0.575)}
TOLERANCE = 0.12
LARGEST_PART = 0.1  # of the frame; in CelebAMask-HQ a part covers about 0.01 to 0.03
MISALIGNED = "it is not framed as in CelebA-HQ"

# Each class as one pixel of a four-channel picture: its share of eyes, mouth, nose and face.
_CHANNELS = np.array([[255 * (n == part) for part in PARTS.values()] + [255 * (n > 0)] for n in range(5)], np.uint8)


class Spot(NamedTuple):
    x: float
    y: float
    area: float


def resize_labels(labels: Labels, size: int) -> Labels:
    """Each part keeps its area, in the pixels that it covers most. Sampling, or a majority, loses brows and lips."""
    if labels.shape == (size, size):
        return labels
    channels = _CHANNELS.view(np.uint32)[:, 0].take(labels)
    picture = Image.frombuffer("CMYK", labels.shape[::-1], channels, "raw", "CMYK", 0, 1)
    if labels.shape[0] == labels.shape[1] and len(labels) % size == 0:
        picture = picture.reduce(len(labels) // size)
    else:
        picture = picture.resize(
            (size, size), Image.Resampling.BOX if len(labels) > size else Image.Resampling.BILINEAR
        )
    *parts, face = (np.asarray(channel).ravel() for channel in picture.split())
    result = (face > 127) * np.uint8(SKIN)
    for part, cover in zip(PARTS.values(), parts, strict=True):
        touched = np.flatnonzero(cover > 0)
        area = max(round(int(cover[touched].sum()) / 255), 1)
        touched = touched[np.isin(result[touched], (BACKGROUND, SKIN))]
        if len(touched):
            # Of pixels that are covered equally, those with better covered neighbours come first.
            padded, at = np.pad(cover.reshape(size, size), 1).ravel(), touched + touched // size * 2 + size + 3
            around = [row * (size + 2) + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
            claims = cover[touched] * np.int64(4096) + padded[at[:, None] + around].sum(1, np.int64)
            least = np.sort(claims)[-min(area, len(claims))]
            # Those that still tie are all in or all out, whichever is nearer to the area, so no side is favoured.
            above, level = int((claims > least).sum()), int((claims >= least).sum())
            result[touched[claims >= least + (above > 0 and area - above < level - area)]] = part
    return result.reshape(size, size)


def locate(labels: Labels, label: int) -> Spot | None:
    height, width = labels.shape
    rows, columns = np.divmod(np.flatnonzero(labels == label), width)
    if not len(rows):
        return None
    return Spot((columns.mean() + 0.5) / width, (rows.mean() + 0.5) / height, len(rows) / labels.size)


def is_face(labels: Labels) -> bool:
    """Whether eyes, nose and mouth lie in a row from top to bottom, evenly enough, wherever in the frame that is."""
    eyes, nose, mouth = (locate(labels, part) for part in (EYES, NOSE, MOUTH))
    if not (eyes and nose and mouth):
        return False
    upper, lower = nose.y - eyes.y, mouth.y - nose.y
    return upper > 0 and 0.3 * upper < lower < 4 * upper


def doubts(labels: Labels) -> tuple[str, ...]:
    """What is odd about a label map."""
    found = []
    spots = {name: locate(labels, part) for name, part in PARTS.items()}
    for name, spot in spots.items():
        if spot is None:
            found.append(f"its mask has no {name}")
        elif spot.area > LARGEST_PART:
            found.append(f"its mask gives {spot.area:.0%} of the frame to the {name}")
    skin = np.count_nonzero(labels == SKIN) / labels.size
    if skin < sum(spot.area for spot in spots.values() if spot) or skin > 0.8:
        found.append(f"its mask gives {skin:.0%} of the frame to the skin")
    offsets = {name: np.subtract(spot[:2], CENTRES[name]) for name, spot in spots.items() if spot}
    if "eyes" in offsets:  # their centroid also moves sideways where hair hides one
        if abs(offsets["eyes"][0]) > TOLERANCE:
            found.append("the eyes in its mask are to one side")
        offsets["eyes"][0] = 0
    if any(np.hypot(*offset) > TOLERANCE for offset in offsets.values()):
        found.append(MISALIGNED)
    return tuple(found)
