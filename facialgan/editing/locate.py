"""The first step of an edit: where a face is in its photo."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.editing.alignment import Matrix, crop, framing, invert
from facialgan.editing.detection import DOUBTFUL, Detector, Face
from facialgan.errors import InputError
from facialgan.masks import Shape
from facialgan.warping.anatomy import SIDE
from facialgan.warping.field import places

PROFILE = 0.45  # a `Face.turn` that fewer than 1 in 100 CelebA-HQ faces exceed
HEAD = 1.25  # times the detector's box, to take in the ears and the hairline
IF_ALIGNED = "A drawn face or an aligned crop needs no detection: mark it as aligned (--aligned)."

Pixels = NDArray[np.uint8]  # (H, W, 3)


@dataclass(eq=False)
class Located:
    name: str  # for messages
    photo: Image.Image
    crop: Pixels
    matrix: Matrix  # from the photo to the crop
    found: Sequence[Face] = ()  # all the photo's faces, largest first; none if it is aligned
    number: int = 1  # of this one
    notices: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # what it was read from
    cut_out: Image.Image | None = None  # the photo with its transparency, if it has any

    @property
    def aligned(self) -> bool:
        return not self.found

    @property
    def faces(self) -> int:
        return max(len(self.found), 1)

    @cached_property
    def fine_crop(self) -> Pixels:
        """At the size of `Anatomy`, whatever the generator's is."""
        return self.crop if len(self.crop) == SIDE else _framed(self.photo, self.found, self.number, SIDE)[0]

    @cached_property
    def neighbours(self) -> Shape:
        """In the fine crop, the heads of the other faces that were found."""
        return self.others(self.matrix * (SIDE / len(self.crop)), (SIDE, SIDE))

    def others(self, matrix: Matrix, shape: tuple[int, int]) -> Shape:
        """Likewise, in any frame that `matrix` takes the photo to."""
        if len(self.found) < 2:
            return np.zeros(shape, bool)
        back = invert(matrix)
        points = (places(max(shape))[: shape[0], : shape[1]] + 0.5) @ back[:, :2].T + back[:, 2]
        reaches = np.array([face.reach(points) for face in self.found])
        return (reaches.argmin(0) != self.number - 1) & (reaches.min(0) < HEAD)


class Locator:
    def __init__(self, size: int, detector: str | None) -> None:
        self.size, self._detector_name = size, detector or os.environ.get("FACIALGAN_DETECTOR")

    @cached_property
    def detector(self) -> Detector:
        try:
            return Detector(self._detector_name)
        except InputError as error:
            raise InputError(f"{error} {IF_ALIGNED}") from error

    def __call__(self, photo: Image.Image, name: str, aligned: bool, face: int = 1) -> Located:
        """`face` counts from the largest."""
        if not (found := [] if aligned else self.detector.detect(photo)) and not aligned:
            raise InputError(f"{name}: no face was found. {IF_ALIGNED}")
        if not 1 <= face <= (count := max(len(found), 1)):
            raise InputError(f"{name} has no face number {face}: the faces are numbered from 1 to {count}.")
        if aligned and photo.width != photo.height:
            raise InputError(f"{name} is {photo.width}x{photo.height}, but an aligned face is square.")
        return self.at(photo, name, found, face)

    def at(self, photo: Image.Image, name: str, found: Sequence[Face], number: int) -> Located:
        """One of the faces that were found in this photo, or in another version of it."""
        located = Located(name, photo, *_framed(photo, found, number, self.size), found, number)
        if found and (score := found[number - 1].score) < DOUBTFUL:
            located.notices.append(
                f"{name}: face {number} may not be a person's. It scores {score:.2f}, and a clear one over 0.9."
            )
        if found and found[number - 1].turn > PROFILE:
            located.notices.append(f"{name}: the face is turned towards profile, which the model has rarely seen.")
        return located


def _framed(photo: Image.Image, found: Sequence[Face], number: int, size: int) -> tuple[Pixels, Matrix]:
    if not found:
        return np.array(photo.resize((size, size), Image.Resampling.LANCZOS)), np.eye(2, 3) * size / photo.width
    matrix = framing(found[number - 1], size)
    return np.array(crop(photo, matrix, size)), matrix
