"""The first step of an edit: where a face is in its photo."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.editing.alignment import Matrix, align
from facialgan.editing.detection import Detector
from facialgan.errors import InputError

PROFILE = 0.45  # a `Face.turn` that fewer than 1 in 100 CelebA-HQ faces exceed
IF_ALIGNED = "A drawn face or an aligned crop needs no detection: mark it as aligned (--aligned)."

Pixels = NDArray[np.uint8]  # (H, W, 3)


@dataclass(eq=False)
class Located:
    photo: Image.Image
    crop: Pixels
    matrix: Matrix  # from the photo to the crop
    aligned: bool
    faces: int = 1
    notices: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # what it was read from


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
        if not (count := 1 if aligned else len(found := self.detector.detect(photo))):
            raise InputError(f"{name}: no face was found. {IF_ALIGNED}")
        if not 1 <= face <= count:
            raise InputError(f"{name} has no face number {face}: the faces are numbered from 1 to {count}.")
        if aligned:
            if photo.width != photo.height:
                raise InputError(f"{name} is {photo.width}x{photo.height}, but an aligned face is square.")
            crop = photo.resize((self.size, self.size), Image.Resampling.LANCZOS)
            return Located(photo, np.array(crop), np.eye(2, 3) * self.size / photo.width, aligned)
        crop, matrix = align(photo, found[face - 1], self.size)
        located = Located(photo, np.array(crop), matrix, aligned, count)
        if count > 1:
            located.notices.append(f"{name} has {count} faces; this is number {face}, counting from the largest.")
        if found[face - 1].turn > PROFILE:
            located.notices.append(f"{name}: the face is turned towards profile, which the model has rarely seen.")
        return located
