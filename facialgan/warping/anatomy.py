"""Where a face's parts are. Coordinates are x and y in a crop of SIDE pixels, with (0, 0) the first pixel's centre."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from facialgan.labels import BACKGROUND, EYES, Labels, Scheme
from facialgan.masks import Shape
from facialgan.warping.field import ease

Curve = NDArray[np.float64]  # a value for each column of the mouth

SIDE = 256
SPECK = 0.1  # a piece under this share of a part's largest is a stray label
NARROWEST_MOUTH = 8
LEAST_EYE, LEAST_THING, LEAST_GLASSES = 20, 30, 150  # pixels; fewer are stray labels
PUPILS = (96, 122), (159, 122)  # where a crop puts them
MIDDLE = np.s_[100:200, 88:168]  # what is there is of the face that the crop was made for
FRAME = 4  # the width of a pair of glasses' frame, inside its outline
KEPT_MARGIN = 4  # over which a restyle fades out around what is fixed


@dataclass(frozen=True)
class Lips:
    """The inner edges of the two lips, from corner to corner. They coincide where the mouth is closed."""

    columns: Curve
    upper: Curve
    lower: Curve

    @property
    def width(self) -> float:
        return float(self.columns[-1] - self.columns[0])

    @property
    def gap(self) -> float:
        return float((self.lower - self.upper).max())

    @property
    def along(self) -> Curve:
        """-1 at the left corner and 1 at the right."""
        return 2 * (self.columns - self.columns[0]) / self.width - 1

    @property
    def bend(self) -> float:
        """How far the corners lie above the middle of the opening, in widths."""
        return float(-np.polyfit(self.along, (self.upper + self.lower) / 2, 2)[0]) / self.width


@dataclass(frozen=True, eq=False)
class Anatomy:
    crop: NDArray[np.uint8]  # (SIDE, SIDE, 3)
    labels: Labels  # (SIDE, SIDE)
    scheme: Scheme
    others: Shape | None = None  # other people's faces

    @classmethod
    def among(cls, neighbours: Shape, crop: NDArray[np.uint8], labels: Labels, scheme: Scheme) -> "Anatomy":
        """From labels of every face in the crop. One that is cut off by the photo's edge has eyes, but no detection."""
        pieces, _ = ndimage.label((scheme.merge(labels) != BACKGROUND) & ~neighbours)
        eyed = np.bincount(pieces[labels == EYES], minlength=pieces.max() + 1) >= LEAST_EYE
        eyed[[0, *np.unique(pieces[MIDDLE])]] = False
        others = neighbours | eyed.take(pieces)
        return cls(crop, np.where(others, np.uint8(BACKGROUND), labels), scheme, others)

    def shape(self, *names: str) -> Shape:
        """The pixels of those of these parts that the scheme has."""
        return np.array([part.name in names for part in self.scheme.parts]).take(self.labels)

    @cached_property
    def face(self) -> Shape:
        return self.scheme.merge(self.labels) != BACKGROUND

    @cached_property
    def beyond_face(self) -> NDArray[np.float32]:
        return distance_to(self.face)

    def area_of(self, *parts: str) -> Shape:
        return np.logical_or.reduce([np.zeros_like(self.face), *(one for part in parts for one in self.pieces[part])])

    @cached_property
    def pieces(self) -> dict[str, list[Shape]]:
        """What moves as one: each eye, each brow, the nose, the mouth with its lips, and any further feature."""
        eyes, brows = (sides(self.shape(name)) for name in ("eyes", "brows"))
        if "brows" not in self.scheme.numbers:
            split = [_eye_and_brow(side) for side in eyes]
            eyes, brows = [eye for eye, _ in split], [brow for _, brow in split if brow.any()]
        eyes = eyes or self._behind_glasses()
        nose, mouth = (whole(self.shape(*names)) for names in (("nose",), ("mouth", "lips")))
        known = {"eyes": eyes, "brows": brows, "nose": nose, "mouth": mouth}
        further = [part for part in self.scheme.features if part not in (*known, "lips", "glasses")]
        return known | {part: whole(self.shape(part)) for part in further}

    @cached_property
    def lips(self) -> Lips | None:
        """Labels show where an open mouth parts. Where it is closed, the lips meet along its darkest line."""
        if not self.pieces["mouth"]:
            return None
        left, top, width, height = cv2.boundingRect(self.pieces["mouth"][0].view(np.uint8))
        if width < NARROWEST_MOUTH:
            return None
        box = np.s_[top : top + height, left : left + width]
        mouth, rows = self.pieces["mouth"][0][box], np.arange(height)[:, None]
        inside = mouth & self.shape("mouth")[box] & ("lips" in self.scheme.numbers)
        gap, thickness = inside.sum(0), np.maximum(mouth.sum(0), 1)
        light = np.log(self.crop[box].mean(2) + 20)
        off_centre = (rows - (rows * mouth).sum(0) / thickness) / (thickness / 2 + 2)
        of_opening = (rows * inside).sum(0) / np.maximum(gap, 1)
        seam = _cheapest_path(np.where(gap > 1, np.abs(rows - of_opening), light + 0.4 * off_centre**2))
        middle = top + ndimage.gaussian_filter1d(np.where(gap > 1, of_opening, seam), 1.5, mode="nearest")
        half = ndimage.gaussian_filter1d(gap / 2, 1.5, mode="constant")
        return Lips(np.arange(left, left + width, dtype=np.float64), middle - half, middle + half)

    @cached_property
    def in_front(self) -> Shape:
        """What hides some of the face and is no part of the person: a straw, a microphone, a hand."""
        if not self.face.any() or "hair" not in self.scheme.present:  # or a fringe would count
            return np.zeros_like(self.face)
        largest = whole(self.face)[0].view(np.uint8)
        hull = cv2.fillConvexPoly(np.zeros_like(largest), cv2.convexHull(cv2.findNonZero(largest)), 1) > 0
        person = self.labels != BACKGROUND
        slits = distance_to(distance_to(person) > 8) > 8  # where it goes on, in front of the neck or the hair
        strange = ~person & (hull | slits)
        pieces, _ = ndimage.label(strange)
        deep = strange & (distance_to(~hull) > 0.04 * SIDE)  # any less is the backdrop, in a dent of the outline
        found = (np.bincount(pieces[deep], minlength=pieces.max() + 1) >= LEAST_THING).take(pieces)
        return found | self._continuing(found, hull | person) if found.any() else found

    @cached_property
    def fixed(self) -> Shape:
        """What no edit may change."""
        return self.in_front if self.others is None else self.in_front | self.others

    @cached_property
    def freedom(self) -> NDArray[np.float32]:
        """How freely each pixel moves: 0 at what is fixed and at the frame of glasses, rising to 1 around them."""
        freedom = ease((distance_to(self.fixed) - 2) / 14)
        if self.glasses.any():
            freedom *= ease(distance_to(self.shape("glasses") & (distance_to(~self.glasses) < FRAME)) / 7)
        return freedom

    @cached_property
    def lips_are_held(self) -> bool:
        """Whether something lies across them. It would float in the opening if they parted."""
        return bool(self.pieces["mouth"]) and bool(distance_to(self.fixed)[self.pieces["mouth"][0]].min() < 4)

    def _continuing(self, thing: Shape, within: Shape) -> Shape:
        """Labels often catch only the middle of a thin thing. The rest adjoins it, in the same colour."""
        colour, skin = (np.median(self.crop[shape], 0) for shape in (thing, self.face))
        alike = np.linalg.norm(self.crop - colour, axis=2) < min(0.3 * float(np.linalg.norm(colour - skin)), 25)
        pieces, _ = ndimage.label(alike & within)
        grown = np.isin(pieces, pieces[thing & alike & within])
        return grown if grown.sum() < 3 * thing.sum() else thing  # or it has run into the hair or the clothes

    @cached_property
    def glasses(self) -> Shape:
        """With the eyes and brows that are seen through them."""
        glasses = self.shape("glasses")
        if glasses.sum() < LEAST_GLASSES:
            return np.zeros_like(glasses)
        return ndimage.binary_fill_holes(distance_to(distance_to(glasses) > 6) > 6)

    def _behind_glasses(self) -> list[Shape]:
        y, x = np.ogrid[:SIDE, :SIDE]
        ovals = [np.hypot((x - across) / 12, (y - down) / 4.5) < 1 for across, down in PUPILS]
        return [oval for oval in ovals if self.glasses[oval].sum() > oval.sum() / 2]


def distance_to(shape: Shape) -> NDArray[np.float32]:
    distance = cv2.distanceTransform((~shape).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance, np.float32(4 * len(shape)))  # it is huge where there is no shape


def sparing(distance: np.ndarray) -> NDArray[np.float32]:
    """How much of the photo a restyle leaves, at this distance from what is fixed."""
    return ease((KEPT_MARGIN - distance) / (KEPT_MARGIN - 1.5))


def whole(shape: Shape) -> list[Shape]:
    """The shape without its specks, or nothing if it is empty."""
    left, top, width, height = cv2.boundingRect(shape.view(np.uint8))
    if not width:
        return []
    box, kept = np.s_[top : top + height, left : left + width], np.zeros(shape.shape, bool)
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(shape.view(np.uint8)[box])
    areas = sizes[1:, cv2.CC_STAT_AREA]
    kept[box] = np.array([False, *(areas >= SPECK * areas.max())]).take(np.asarray(pieces, np.int32))
    return [kept]


def sides(shape: Shape) -> list[Shape]:
    """Of a part that comes in pairs, those that show. The crop has the middle between the eyes at its own."""
    left = np.arange(shape.shape[1]) < shape.shape[1] / 2
    columns = np.flatnonzero(shape.any(0))
    if len(gaps := np.flatnonzero(np.diff(columns) > 1)):
        nearest = gaps[np.abs(columns[gaps] + columns[gaps + 1] - shape.shape[1]).argmin()]
        left = np.arange(shape.shape[1]) <= columns[nearest]
    return [*whole(shape & left), *whole(shape & ~left)]


def _eye_and_brow(side: Shape) -> tuple[Shape, Shape]:
    """Five-part labels give both one number. The brow is what lies above the narrowest row near the middle."""
    rows = np.flatnonzero(side.any(1))
    if rows[-1] - rows[0] < 0.065 * SIDE:
        return side, np.zeros_like(side)
    first, last = (round(rows[0] + share * (rows[-1] - rows[0])) for share in (0.35, 0.75))
    below = np.arange(len(side))[:, None] > first + side[first:last].sum(1).argmin()
    return side & below, side & ~below


def _cheapest_path(cost: np.ndarray) -> Curve:
    """A row for each column, each at most one from the last."""
    total = np.pad(cost, ((1, 1), (0, 0)), constant_values=np.inf)
    for column in range(1, cost.shape[1]):
        before = total[:, column - 1]
        total[1:-1, column] += np.minimum(before[1:-1], np.minimum(before[:-2], before[2:]) + 0.03)
    path = [int(total[:, -1].argmin())]
    for column in range(cost.shape[1] - 2, -1, -1):
        path.append(path[-1] - 1 + int(total[path[-1] - 1 : path[-1] + 2, column].argmin()))
    return np.array(path[::-1], np.float64) - 1
