"""What a painter is given, the same in training and in an edit."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from facialgan.tensors import stacked
from facialgan.warping.anatomy import SIDE

Picture = NDArray[np.float32]  # (H, W, 3) in [0, 1]
Cover = NDArray[np.float32]  # (H, W) in [0, 1]


@dataclass(frozen=True)
class Window:
    """A rectangle of the face's crop, at a painter's own resolution."""

    centre: tuple[float, float]  # in the coordinates of `Anatomy`
    scale: float  # its pixels to one of the crop's
    size: tuple[int, int]
    tilt: float = 0.0  # degrees, clockwise

    @property
    def matrix(self) -> NDArray[np.float64]:
        """From the crop to the window, both with (0, 0) at the centre of the first pixel."""
        matrix = np.asarray(cv2.getRotationMatrix2D(self.centre, self.tilt, self.scale), np.float64)
        matrix[:, 2] += (np.array(self.size) - 1) / 2 - self.centre
        return matrix

    def cut(self, square: np.ndarray) -> NDArray[np.float32]:
        """Its view of the crop, or of a map of the crop, which may have any resolution."""
        ratio = SIDE / len(square)
        matrix = self.matrix @ np.array([[ratio, 0, (ratio - 1) / 2], [0, ratio, (ratio - 1) / 2], [0, 0, 1]])
        source = square.astype(np.float32) if square.dtype == bool else square
        if (reduction := 1 / (self.scale * ratio)) > 1.5:
            source = cv2.GaussianBlur(source, (0, 0), 0.35 * reduction)
        flags = cv2.INTER_CUBIC if square.ndim == 3 else cv2.INTER_LINEAR
        view = cv2.warpAffine(source, matrix, self.size, flags=flags, borderMode=cv2.BORDER_REFLECT)
        return view.astype(np.float32) / np.float32(255 if square.dtype == np.uint8 else 1)


@dataclass(frozen=True)
class Canvas:
    picture: Picture
    hole: Cover  # where the painter may paint
    guides: NDArray[np.float32]  # (H, W, GUIDES)


Paint = Callable[[Canvas], tuple[Picture, Cover]]  # a painter: its picture, and how surely each pixel needs it


@dataclass(frozen=True)
class Lesson:
    """A canvas made of a real face. The painter is to paint its hole or, given a `matte`, to find that in it."""

    canvas: Canvas
    answer: Picture
    matte: Cover | None = None

    def mirrored(self) -> "Lesson":
        given = Canvas(self.canvas.picture[:, ::-1], self.canvas.hole[:, ::-1], self.canvas.guides[:, ::-1])
        return Lesson(given, self.answer[:, ::-1], None if self.matte is None else self.matte[:, ::-1])


def inputs(canvases: list[Canvas]) -> tuple[Tensor, Tensor, Tensor]:
    pictures, holes = [canvas.picture for canvas in canvases], [canvas.hole for canvas in canvases]
    guides = [canvas.guides for canvas in canvases]
    return 2 * stacked(pictures) - 1, stacked(holes), stacked(guides)


def hidden(picture: Picture, hole: Cover, known: Cover | None = None) -> Picture:
    """With the hole filled smoothly from what is `known`, by default all the rest, so that it shows only their tone."""
    weight = (hole == 0) * (np.float32(1) if known is None else known)
    height, width = hole.shape
    weighted = np.dstack([picture * weight[..., None], weight])
    coarse = cv2.resize(weighted, (width // 8, height // 8), interpolation=cv2.INTER_AREA)
    spread = cv2.GaussianBlur(coarse, (0, 0), 1) + 0.05 * cv2.GaussianBlur(coarse, (0, 0), 4)
    fill = cv2.resize(spread[..., :3] / (spread[..., 3:] + 1e-6), (width, height))
    return np.where(hole[..., None] > 0, fill, picture)
