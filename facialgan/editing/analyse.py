"""The second step of an edit: what the networks see in a face."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from torch import Tensor

from facialgan.editing.alignment import invert, warp
from facialgan.editing.engine import Engine
from facialgan.editing.locate import Located, Pixels
from facialgan.errors import InputError
from facialgan.images import ImageSource, name_of, read_labels
from facialgan.labels import Labels, Scheme
from facialgan.recipes.spec import Content

_AS_CLASSES = (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)


@dataclass(eq=False)
class _Findings:
    """Each is worked out when one face first needs it, and then for the whole batch."""

    engine: Engine
    crops: Sequence[Pixels]

    @cached_property
    def segmented(self) -> list[tuple[Labels, int]]:
        return self.engine.segment(self.crops)

    @cached_property
    def styles(self) -> Tensor:
        return self.engine.photo_styles(self.crops)


@dataclass(eq=False, kw_only=True)
class Portrait(Located):
    """A *mask* has the size of the photo, and is what users see. *Labels* are in the frame of the crop."""

    scheme: Scheme
    findings: _Findings
    place: int  # in its batch
    given_mask: Labels | None = None
    given_domain: int | None = None
    contents: dict[bytes, Content] = field(default_factory=dict)  # the generator's latest encodings, by their labels

    @cached_property
    def labels(self) -> Labels:
        return self.findings.segmented[self.place][0] if self.given_mask is None else self.to_labels(self.given_mask)

    @cached_property
    def domain(self) -> int:
        engine = self.findings.engine
        if self.given_domain is not None:
            return self.given_domain
        if engine.segmenter is not None:
            return self.findings.segmented[self.place][1]
        # With no segmenter to ask, it is the domain whose reading of the photo's style best gives the photo back.
        copies = engine.paint(
            engine.contents([self.crop], [self.labels], [self.labels]) * engine.domains, [*self.styles]
        )
        return int(np.argmin([cv2.norm(copy, self.crop, cv2.NORM_L1) for copy in copies]))

    @property
    def styles(self) -> Tensor:
        return self.findings.styles[self.place]

    def read_mask(self, source: ImageSource) -> Labels:
        mask, parts = read_labels(source, name := name_of(source, "The mask")), self.scheme.numbers
        if mask.max() >= len(parts):
            numbering = ", ".join(f"{number} {part}" for part, number in parts.items())
            raise InputError(f"{name} holds the class {mask.max()}, but this model's masks are numbered {numbering}.")
        if self.aligned and mask.shape == self.crop.shape[:2]:
            return self.mask_of(mask)
        if mask.shape[::-1] != self.photo.size:
            raise InputError(
                "{} is {}x{}, but a mask has the size of its photo, {}x{}. `facialgan segment` makes one.".format(
                    name, *mask.shape[::-1], *self.photo.size
                )
            )
        return mask

    def mask_of(self, labels: Labels) -> Labels:
        return warp(labels, invert(self.matrix), self.photo.size, *_AS_CLASSES)

    def labels_of(self, mask: Labels) -> Labels:
        """Only what differs from the photo's own mask is carried over, so that resampling alone edits nothing."""
        drawn = self.to_labels(mask)
        own = self.labels if self.given_mask is not None else self.to_labels(self.mask_of(self.labels))
        return np.where(drawn == own, self.labels, drawn)

    def to_labels(self, mask: Labels) -> Labels:
        return warp(mask, self.matrix, (len(self.crop),) * 2, *_AS_CLASSES)


def analyse(engine: Engine, faces: Sequence[Located]) -> list[Portrait]:
    findings = _Findings(engine, [face.crop for face in faces])
    return [
        Portrait(**vars(face), scheme=engine.scheme, findings=findings, place=place) for place, face in enumerate(faces)
    ]
