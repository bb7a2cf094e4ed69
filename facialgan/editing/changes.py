"""What an edit asks for: a shape and a look."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from facialgan import masks
from facialgan.editing.analyse import Portrait
from facialgan.editing.request import ALL
from facialgan.errors import check_range
from facialgan.labels import Labels
from facialgan.masks import Shape
from facialgan.warping.anatomy import Anatomy
from facialgan.warping.deformation import Deformation
from facialgan.warping.reshape import Reshape

MAX_SEED = 2**32 - 1

Style = Portrait | int | None  # a reference photo, a seed, or the photo's own


@dataclass(frozen=True)
class Look:
    """A style, with a share `blend` of a second one, in a domain. None is the photo's own, in each case."""

    style: Style = None
    second: Style = None
    blend: float = 0.0
    domain: int | None = None
    take: frozenset[str] = frozenset({ALL})
    strength: float = 1.0

    def __post_init__(self) -> None:
        check_range("The blend", self.blend, (0, 1))
        check_range("The strength", self.strength, (0, 1))
        for style in (self.style, self.second):
            if isinstance(style, int):
                check_range("The seed", style, (0, MAX_SEED))

    @property
    def shares(self) -> list[tuple[Style, float]]:
        return [(style, share) for style, share in ((self.style, 1 - self.blend), (self.second, self.blend)) if share]


@dataclass(frozen=True, eq=False)
class Edit:
    portrait: Portrait
    look: Look = field(default_factory=Look)
    reshape: Reshape = field(default_factory=Reshape)
    painted: Labels | None = None  # the portrait's `labels` or its anatomy's, repainted; `reshape` applies to these

    @cached_property
    def wanted(self) -> Anatomy:
        """The face as it was painted, less the hair that the generator is to add or take away."""
        anatomy = self.portrait.anatomy
        if self.painted is None:
            return anatomy
        return replace(
            anatomy, labels=np.where(np.logical_or(*self.painted_hair), anatomy.labels, self._repainted.labels)
        )

    @cached_property
    def painted_hair(self) -> tuple[Shape, Shape]:
        """What a brush added, and what it removed. Where it put the face in the hair's place, the face is moved."""
        anatomy = self.portrait.anatomy
        if self.painted is None or not self.portrait.findings.engine.regional:
            return (np.zeros_like(anatomy.face),) * 2
        old, new = anatomy.shape("hair"), self._repainted.shape("hair")
        return new & ~old, old & ~new & ~self._repainted.face

    @cached_property
    def _repainted(self) -> Anatomy:
        assert self.painted is not None
        portrait, anatomy = self.portrait, self.portrait.anatomy
        own = anatomy.labels if self.painted.shape == anatomy.labels.shape else portrait.labels
        return replace(anatomy, labels=portrait.refined(self.painted, own))

    @cached_property
    def deformation(self) -> Deformation:
        """How the photo's pixels move."""
        anatomy = self.portrait.anatomy
        parts_lips = "teeth" in self.portrait.findings.engine.painters and "lips" in anatomy.scheme.numbers
        start = Deformation(anatomy) if self.painted is None else self.portrait.following(self.wanted, parts_lips)
        return start.slid(self.reshape, parts_lips)

    @cached_property
    def target(self) -> Labels:
        """The labels that the generator is to follow. It learned a smile as `masks.smile` draws one."""
        portrait, labels, sliders = self.portrait, self.portrait.labels, replace(self.reshape, smile=0.0)
        if self.painted is not None and self.painted.shape == labels.shape:
            labels = portrait.scheme.merge(self.painted)
        elif self.painted is not None:
            labels = self._changed(labels, portrait.anatomy.labels, self.painted)
        if sliders.parts:
            moved = Deformation(self.wanted).slid(sliders, "lips" in self.wanted.scheme.numbers)
            labels = self._changed(labels, self.wanted.labels, moved.result.labels)
        return masks.smile(labels, self.reshape.smile, portrait.scheme.merged) if self.reshape.smile else labels

    @property
    def domain(self) -> int:
        return self.portrait.domain if self.look.domain is None else self.look.domain

    @property
    def restyles(self) -> bool:
        """A regional model turns a face to any domain that is asked for, whatever its own is guessed to be."""
        if self.painted is not None and any(shape.any() for shape in self.painted_hair):
            return True
        if not self.look.strength:
            return False
        if any(style is not None for style, _ in self.look.shares):
            return True
        regional = self.portrait.findings.engine.regional
        return self.look.domain is not None and (regional or self.look.domain != self.portrait.domain)

    @property
    def moves_pixels(self) -> bool:
        """A generator that translates the whole crop draws the new shapes itself."""
        if self.restyles and not self.portrait.findings.engine.regional:
            return False
        return self.deformation.field is not None

    def _changed(self, labels: Labels, before: Labels, after: Labels) -> Labels:
        """`labels`, changed as finer ones were."""
        old, new = (masks.resized(self.portrait.scheme.merge(fine), len(labels)) for fine in (before, after))
        return np.where(old == new, labels, new)
