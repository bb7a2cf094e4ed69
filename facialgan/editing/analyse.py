"""The second step of an edit: what the networks see in a face."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy import ndimage
from torch import Tensor

from facialgan.editing.alignment import Matrix, invert, warp
from facialgan.editing.engine import Engine
from facialgan.editing.glints import without_glints
from facialgan.editing.locate import Located
from facialgan.editing.surroundings import Surroundings
from facialgan.editing.tone import Tone
from facialgan.errors import InputError
from facialgan.images import ImageSource, name_of, read_labels
from facialgan.labels import BACKGROUND, SKIN, Labels, Scheme
from facialgan.masks import Shape, resized
from facialgan.warping.anatomy import SIDE, Anatomy
from facialgan.warping.deformation import Deformation

_AS_CLASSES = (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)


@dataclass(eq=False)
class _Findings:
    """Each is worked out when one face first needs it, and then for the whole batch."""

    engine: Engine
    faces: Sequence[Located]

    @cached_property
    def fine(self) -> list[tuple[Labels, int]]:
        found = self.engine.segment([face.fine_crop for face in self.faces])
        return [(without_glints(labels, self.engine.scheme), domain) for labels, domain in found]

    @cached_property
    def segmented(self) -> list[tuple[Labels, int]]:
        """At the generator's size."""
        size, segmenter = len(self.faces[0].crop), self.engine.segmenter
        if size == SIDE or (segmenter and size < segmenter.size):
            return [(resized(labels, size), domain) for labels, domain in self.fine]
        return self.engine.segment([face.crop for face in self.faces])

    @cached_property
    def styles(self) -> Tensor:
        return self.engine.translator.photo_styles([face.crop for face in self.faces])


@dataclass(eq=False, kw_only=True)
class Portrait(Located):
    """A *mask* has the size of the photo, and is what users see. *Labels* are in the frame of the crop."""

    scheme: Scheme
    findings: _Findings
    place: int  # in its batch
    given_mask: Labels | None = None
    given_domain: int | None = None
    latest: dict[Hashable, Any] = field(default_factory=dict)  # what the last few restyles can reuse
    bare: "Portrait | None" = None  # without its glasses, once that has been asked for
    unspectacled: bool = False  # whether this is such a one, and did wear any
    _followed: tuple[Labels, Deformation] | None = None

    @cached_property
    def labels(self) -> Labels:
        """What the generator is told: the merged parts, at its size."""
        if self.given_mask is not None:
            return self.scheme.merge(self.to_labels(self.given_mask))
        return self.scheme.merge(self.findings.segmented[self.place][0])

    @cached_property
    def anatomy(self) -> Anatomy:
        """All the parts, as finely as they are known, and of this face alone."""
        if self.given_mask is None:
            labels, scheme = self.findings.fine[self.place][0], self.scheme
        else:
            labels = self.to_labels(self.given_mask, SIDE)
            scheme = self.scheme if labels.max() > SKIN else self.scheme.merged
        return Anatomy.among(self.neighbours, self.findings.faces[self.place].fine_crop, labels, scheme)

    @cached_property
    def surroundings(self) -> Surroundings:
        trusted = self.given_mask is not None and "hair" in self.anatomy.scheme.numbers
        return Surroundings.of(self, self.anatomy, self.findings.engine, trusted)

    @cached_property
    def untouchable(self) -> Shape | None:
        """Other people's faces, and things in front of this one. Only labels of the hair can tell those from it."""
        if not self.neighbours.any() and "hair" not in self.scheme.present:
            return None
        return self.anatomy.fixed if self.anatomy.fixed.any() else None

    @cached_property
    def tone(self) -> Tone | None:
        return Tone.of(self.crop)

    @cached_property
    def domain(self) -> int:
        engine = self.findings.engine
        if self.given_domain is not None:
            return self.given_domain
        if engine.segmenter is not None:
            return self.findings.segmented[self.place][1]
        return engine.translator.likeliest_domain(self.crop, self.labels, self.styles)

    @property
    def styles(self) -> Tensor:
        return self.findings.styles[self.place]

    def following(self, wanted: Anatomy, parts_lips: bool) -> Deformation:
        """The latest is kept, since sliders move many times on one painting."""
        if self._followed is None or not np.array_equal(self._followed[0], wanted.labels):
            self._followed = wanted.labels, Deformation(self.anatomy).following(wanted, parts_lips)
        return self._followed[1]

    def read_mask(self, source: ImageSource) -> Labels:
        mask, parts = read_labels(source, name := name_of(source, "The mask")), self.scheme.numbers
        if mask.max() >= len(parts):
            numbering = ", ".join(f"{number} {part}" for part, number in parts.items())
            raise InputError(f"{name} holds the class {mask.max()}, but this model's masks are numbered {numbering}.")
        if self.aligned and mask.shape == self.crop.shape[:2]:
            mask = self.mask_of(mask)
        if mask.shape[::-1] != self.photo.size:
            raise InputError(
                "{} is {}x{}, but a mask has the size of its photo, {}x{}. `facialgan segment` makes one.".format(
                    name, *mask.shape[::-1], *self.photo.size
                )
            )
        if not (mask == SKIN).any() and self.findings.engine.segmenter:  # or the whole face would count as painted out
            own = self.mask_of(self.findings.fine[self.place][0]) if self.given_mask is None else self.given_mask
            return np.where((mask == BACKGROUND) & (self.scheme.merge(own) != BACKGROUND), np.uint8(SKIN), mask)
        return mask

    def mask_of(self, labels: Labels) -> Labels:
        return warp(labels, invert(self.matrix_to(len(labels))), self.photo.size, *_AS_CLASSES)

    def labels_of(self, mask: Labels) -> Labels:
        """Only what differs from the photo's own mask is carried over, so that resampling alone edits nothing."""
        labels, drawn = self.anatomy.labels, self.to_labels(mask, SIDE)
        own = self.to_labels(self.mask_of(labels) if self.given_mask is None else self.given_mask, SIDE)
        return self.refined(drawn, own)

    def refined(self, drawn: Labels, own: Labels) -> Labels:
        """The anatomy's labels, changed as `drawn` differs from `own`. Either may hold the merged parts alone."""
        labels, drawn, own = self.anatomy.labels, resized(drawn, SIDE), resized(own, SIDE)
        if drawn.max() > SKIN and labels.max() > SKIN:
            return np.where(drawn == own, labels, drawn)
        result, merged, drawn = labels.copy(), self.scheme.merge(labels), self.scheme.merge(drawn)
        changed = drawn != self.scheme.merge(own)
        for number in np.unique(drawn[changed]):
            new = changed & (drawn == number)
            result[new] = number
            if number not in (BACKGROUND, SKIN) and (merged == number).any():  # an eye or a brow? whichever is nearer
                nearest = ndimage.distance_transform_edt(merged != number, return_distances=False, return_indices=True)
                result[new] = labels[tuple(nearest)][new]
        return result

    def matrix_to(self, side: int) -> Matrix:
        return self.matrix * (side / len(self.crop))

    def to_labels(self, mask: Labels, side: int | None = None) -> Labels:
        """By default at the generator's size."""
        side = side or len(self.crop)
        return warp(mask, self.matrix_to(side), (side, side), *_AS_CLASSES)


def analyse(engine: Engine, faces: Sequence[Located]) -> list[Portrait]:
    findings = _Findings(engine, faces)
    return [
        Portrait(**vars(face), scheme=engine.scheme, findings=findings, place=place) for place, face in enumerate(faces)
    ]
