"""One face in one photo, with all that the networks have worked out about it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from torch import Tensor

from facialgan.editing.alignment import Matrix, invert, warp
from facialgan.editing.engine import Engine, Pixels
from facialgan.errors import InputError
from facialgan.masks import Labels
from facialgan.networks import Content

CONTENTS_KEPT = 2  # the editor alternates between the painted shape and the unedited one of its thumbnails


@dataclass(eq=False)
class Portrait:
    """A *mask* has the size of the photo, and is what users see. *Labels* are in the frame of the crop."""

    engine: Engine
    photo: Image.Image
    crop: Pixels
    matrix: Matrix  # from the photo to the crop
    aligned: bool
    faces: int = 1
    files: list[Path] = field(default_factory=list)  # what it was read from
    notices: list[str] = field(default_factory=list)
    given_mask: Labels | None = None
    given_domain: int | None = None
    _contents: dict[bytes, Content] = field(default_factory=dict)

    @cached_property
    def labels(self) -> Labels:
        if self.given_mask is not None:
            return self._to_labels(self.given_mask)
        if self.engine.segmenter is None:
            raise InputError(
                "This model has no segmenter. Give the photo's mask with --source-mask, "
                "or import the model again with --segmenter MODEL."
            )
        return self._segmented[0]

    @cached_property
    def domain(self) -> int:
        if self.given_domain is not None:
            return self.given_domain
        if self.engine.segmenter is not None:
            return self._segmented[1]
        # With no segmenter to ask, it is the domain whose reading of the photo's style best gives the photo back.
        copies = [self.engine.render(self.content(self.labels), style) for style in self.styles]
        return int(np.argmin([cv2.norm(copy, self.crop, cv2.NORM_L1) for copy in copies]))

    @cached_property
    def styles(self) -> Tensor:
        return self.engine.photo_styles(self.crop)

    def content(self, target: Labels) -> Content:
        """The generator's encoding for a new shape. It serves every style, so the latest ones are kept."""
        key = target.tobytes()
        content = self._contents.pop(key, None) or self.engine.content(self.crop, self.labels, target)
        self._contents = dict([*self._contents.items(), (key, content)][-CONTENTS_KEPT:])
        return content

    def mask_of(self, labels: Labels) -> Labels:
        return warp(labels, invert(self.matrix), self.photo.size, *_AS_CLASSES)

    def labels_of(self, mask: Labels) -> Labels:
        """Only what differs from the photo's own mask is carried over, so that resampling alone edits nothing."""
        drawn = self._to_labels(mask)
        own = self.labels if self.given_mask is not None else self._to_labels(self.mask_of(self.labels))
        return np.where(drawn == own, self.labels, drawn)

    @cached_property
    def _segmented(self) -> tuple[Labels, int]:
        return self.engine.segment(self.crop)

    def _to_labels(self, mask: Labels) -> Labels:
        return warp(mask, self.matrix, (len(self.crop),) * 2, *_AS_CLASSES)


_AS_CLASSES = (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
