"""Label maps: resizing them, and judging whether they show an aligned face."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from facialgan.labels import SKIN, Labels, Scheme

# The centroid of each part in CelebA-HQ's framing, as shares of the frame, and how far from it is too far.
CENTRES = {"eyes": (0.5, 0.44), "nose": (0.5, 0.575), "mouth": (0.5, 0.75)}
TOLERANCE = 0.12
LARGEST_PART = 0.1  # of the frame; in CelebAMask-HQ a part covers about 0.01 to 0.03
MISALIGNED = "it is not framed as in CelebA-HQ"


class Spot(NamedTuple):
    x: float
    y: float
    area: float


def classes_in(labels: Labels) -> list[int]:
    """Those that occur, from the smallest to the largest."""
    areas = Image.fromarray(labels).histogram()
    return sorted(np.flatnonzero(areas).tolist(), key=areas.__getitem__)


def resize_labels(labels: Labels, size: int) -> Labels:
    """Each class keeps its area, in the pixels that it covers most. Sampling, or a majority, loses brows and lips."""
    if labels.shape == (size, size):
        return labels
    result, free = np.zeros(size * size, np.uint8), np.ones(size * size, bool)
    for label in classes_in(labels):
        cover = _resize_shape(Image.fromarray((labels == label) * np.uint8(255)), size)
        result[touched := (cover > 0) & free] = label  # what no class claims goes to the largest that touches it
        if len(edge := np.flatnonzero(touched & (cover < 255))):
            area = max(round(int(cover.sum(dtype=np.uint32)) / 255), 1) - int(np.count_nonzero(cover == 255))
            free[_most_covered(cover.reshape(size, size), edge, area)] = False
    return result.reshape(size, size)


def _resize_shape(shape: Image.Image, size: int) -> Labels:
    if shape.width == shape.height and shape.width % size == 0:
        return np.asarray(shape.reduce(shape.width // size)).ravel()
    resampling = Image.Resampling.BOX if shape.height > size else Image.Resampling.BILINEAR
    return np.asarray(shape.resize((size, size), resampling)).ravel()


def _most_covered(cover: Labels, pixels: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the pixels. Of equally covered ones, those with better covered neighbours come first."""
    size = len(cover)
    padded, at = np.pad(cover, 1).ravel(), pixels + pixels // size * 2 + size + 3
    around = [row * (size + 2) + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
    claims = padded[at] * np.int64(4096) + padded[at[:, None] + around].sum(1, np.int64)
    least = np.sort(claims)[-min(max(count, 1), len(claims))]
    # Those that still tie are all in or all out, whichever is nearer to the count, so no side is favoured.
    above, level = pixels[claims > least], pixels[claims >= least]
    return above if (len(above) or cover.max() == 255) and count - len(above) < len(level) - count else level


def parts_in_place(classes: Labels, scheme: Scheme) -> int:
    """How many of eyes, nose and mouth there are, if they lie as in a face, wherever in the frame that is; else 0."""
    spots, skin = _measure(classes, scheme)
    gaps = np.diff([spot.y for spot in spots.values()])
    if len(spots) < 2 or max(spot.area for spot in spots.values()) > (skin or LARGEST_PART):
        return 0
    in_place = gaps.min() > 0.1 * np.sqrt(skin) and 0.3 * gaps[0] < gaps[-1] < 4 * gaps[0]
    return len(spots) if in_place else 0


def doubts(classes: Labels, scheme: Scheme) -> tuple[str, ...]:
    """What is odd about the parts that a label map has. Whether it is odd to lack one depends on the other faces."""
    spots, skin = _measure(classes, scheme)
    odd = {name: spot.area for name, spot in spots.items() if spot.area > LARGEST_PART}
    if 0 < skin < sum(spot.area for spot in spots.values()) or skin > 0.8:
        odd["skin"] = skin
    found = [f"its mask gives {area:.0%} of the frame to the {name}" for name, area in odd.items()]
    offsets = {name: np.subtract(spot[:2], CENTRES[name]) for name, spot in spots.items()}
    if "eyes" in offsets:  # their centroid also moves sideways where hair hides one
        if abs(offsets["eyes"][0]) > TOLERANCE:
            found.append("the eyes in its mask are to one side")
        offsets["eyes"][0] = 0
    if any(np.hypot(*offset) > TOLERANCE for offset in offsets.values()):
        found.append(MISALIGNED)
    return tuple(found)


def _measure(classes: Labels, scheme: Scheme) -> tuple[dict[str, Spot], float]:
    """Those of CENTRES that the map has, from the top, and the skin's share of the frame."""
    labels, (height, width), spots = scheme.merged.group(classes), classes.shape, {}
    for name in CENTRES:
        rows, columns = np.divmod(np.flatnonzero(labels == scheme.merged.numbers[name]), width)
        if len(rows):
            spots[name] = Spot((columns.mean() + 0.5) / width, (rows.mean() + 0.5) / height, len(rows) / labels.size)
    return spots, np.count_nonzero(labels == SKIN) / labels.size
