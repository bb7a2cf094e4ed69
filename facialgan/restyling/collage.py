"""A person's picture in a frame, with what each pixel shows and where its detail comes from."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from facialgan.labels import CELEBAMASK, Labels, Scheme
from facialgan.masks import Shape
from facialgan.restyling.planes import Plane, blurred, mixed, spread
from facialgan.warping.anatomy import SIDE, distance_to

REGIONS = CELEBAMASK.numbers
FEATURES = ("eyes", "brows", "nose", "lips", "mouth", "glasses")
FACE = ("skin", *FEATURES)
BARE = ("skin", "nose", "ears", "neck")  # what has the skin's tone
WORN = ("clothes", "jewellery", "hat")
SURFACES = (("background",), BARE, WORN, ("hair",))  # the colours of one say nothing of another's

MIDDLE = 128  # of the crop, in units
BROWS, EYES, CHEEKS, CHIN = 100, 122, 175, 232  # how far down it puts them; the cheeks end there
OWN, LENT, NONE = range(3)  # the channels of `Collage.detail`


@dataclass(frozen=True)
class Frame:
    """The aligned crop, and whatever margins there are around it."""

    size: int
    left: int = 0
    top: int = 0
    bottom: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.top + self.size + self.bottom, self.size + 2 * self.left

    @property
    def crop(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.size, self.left : self.left + self.size]

    @property
    def unit(self) -> float:
        """Lengths in this package are in pixels of a 256 px crop, in which the eyes are 63 apart."""
        return self.size / SIDE

    @cached_property
    def x(self) -> Plane:
        """(1, W): each column's place in the crop, in units."""
        return (np.arange(self.shape[1], dtype=np.float32)[None] + 0.5 - self.left) / np.float32(self.unit)

    @cached_property
    def y(self) -> Plane:
        return (np.arange(self.shape[0], dtype=np.float32)[:, None] + 0.5 - self.top) / np.float32(self.unit)

    def distance_to(self, shape: Shape) -> Plane:
        return distance_to(shape) / np.float32(self.unit)

    def blurred(self, values: np.ndarray, units: float) -> Plane:
        return blurred(values, units * self.unit)

    def spread(self, values: Plane, known: np.ndarray, units: float = 4) -> Plane:
        return spread(values, known, units * self.unit)


@dataclass(frozen=True, eq=False)
class Collage:
    frame: Frame
    picture: Plane
    regions: Labels  # numbered as REGIONS
    detail: Plane  # (H, W, 3): the gain of the photo's finest detail, that of the lender's, and the share that has none
    seen: Shape  # the rest of the frame lies beyond the photo's edge

    @classmethod
    def of(
        cls, pixels: np.ndarray, regions: Labels, frame: Frame | None = None, seen: Shape | None = None
    ) -> "Collage":
        """A photo, untouched."""
        return cls(
            frame or Frame(len(pixels)),
            np.divide(pixels, 255, dtype=np.float32, order="C"),
            regions,
            detail_from(OWN, regions.shape),
            np.ones(regions.shape, bool) if seen is None else seen,
        )

    def shape(self, *names: str) -> Shape:
        return shape_of(self.regions, *names)

    @property
    def rim(self) -> Shape:
        """The edges of the frame, where the photo goes on beyond them."""
        rim = self.seen.copy()
        rim[1:-1, 1:-1] = False
        return rim

    def covered(self, picture: Plane, detail: Plane, cover: np.ndarray) -> "Collage":
        return replace(self, picture=mixed(self.picture, picture, cover), detail=mixed(self.detail, detail, cover))

    def toned(self, picture: Plane, gain: Plane) -> "Collage":
        """With a picture in which the same pixels have other colours, and so much more contrast."""
        return replace(self, picture=picture, detail=self.detail * cv2.merge([gain, gain, np.ones_like(gain)]))

    def filled(self, colours: Plane, cover: np.ndarray) -> "Collage":
        """With smooth colours, for the generator to paint over."""
        return self.covered(colours, detail_from(NONE, cover.shape), cover)

    def colours(self, regions: Labels, known: Shape, units: float = 4) -> Plane:
        """For a layout of `regions`, the smooth colours of each surface, from those of its pixels that are `known`."""
        result, total = np.zeros_like(self.picture), np.zeros(regions.shape, np.float32)
        for names in SURFACES:
            if not (wanted := shape_of(regions, *names) | (names == BARE) & shape_of(regions, *FEATURES)).any():
                continue
            own = self.shape(*names) & known & self.seen
            inner = cv2.erode(own.view(np.uint8), np.ones((3, 3), np.uint8), iterations=round(2 * self.frame.unit))
            colours = self.frame.spread(self.picture, inner if inner.any() else known | ~known.any(), units)
            total += (weight := self.frame.blurred(wanted, 1) + 1e-9)
            result = mixed(result, colours, weight / total)
        return result


def regions_of(labels: Labels, scheme: Scheme) -> Labels:
    """A part that only `scheme` knows counts as what it lies on."""
    return np.array([REGIONS.get(part.name, REGIONS[part.fill]) for part in scheme.parts], np.uint8).take(labels)


def shape_of(regions: Labels, *names: str) -> Shape:
    table = np.zeros(256, np.uint8)
    table[[REGIONS[name] for name in names]] = 1
    return cv2.LUT(regions, table).view(bool)


def detail_from(channel: int, shape: tuple[int, ...]) -> Plane:
    detail = np.zeros((*shape, 3), np.float32)
    detail[..., channel] = 1
    return detail
