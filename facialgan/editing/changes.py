"""What an edit asks for: a shape and a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from facialgan import masks
from facialgan.editing.analyse import Portrait
from facialgan.errors import InputError
from facialgan.labels import Labels, Scheme

MAX_SEED = 2**32 - 1

Style = Portrait | int | None  # a reference photo, a seed, or the photo's own


@dataclass(frozen=True)
class Reshape:
    """Changes to the parts, within the ranges that training covers."""

    scale: Mapping[str, float] = field(default_factory=dict)
    shift: Mapping[str, Sequence[float]] = field(default_factory=dict)  # right and down, as shares of the crop
    smile: float = 0.0

    def __post_init__(self) -> None:
        for part, factor in self.scale.items():
            _check(f"The scale of the {part}", factor, masks.SCALE_RANGE)
        for part, shift in self.shift.items():
            if len(shift) != 2:
                raise InputError(f"The shift of the {part} must be two numbers: right and down.")
            for distance in shift:
                _check(f"The shift of the {part}", distance, masks.SHIFT_RANGE)
        _check("The smile", self.smile, masks.SMILE_RANGE)

    def apply(self, labels: Labels, scheme: Scheme) -> Labels:
        if self.smile:
            labels = masks.smile(labels, self.smile, scheme)
        for name, part in scheme.editable.items():
            scale, (right, down) = self.scale.get(name, 1.0), self.shift.get(name, (0.0, 0.0))
            if scale != 1 or right or down:
                labels = masks.transform(labels, part, scale, (right, down), scheme)
        return labels


@dataclass(frozen=True)
class Look:
    """A style, with a share `blend` of a second one, in a domain. None is the photo's own, in each case."""

    style: Style = None
    second: Style = None
    blend: float = 0.0
    domain: int | None = None

    def __post_init__(self) -> None:
        _check("The blend", self.blend, (0, 1))
        for style in (self.style, self.second):
            if isinstance(style, int):
                _check("The seed", style, (0, MAX_SEED))

    @property
    def shares(self) -> list[tuple[Style, float]]:
        return [(style, share) for style, share in ((self.style, 1 - self.blend), (self.second, self.blend)) if share]


@dataclass(frozen=True, eq=False)
class Edit:
    portrait: Portrait
    look: Look = field(default_factory=Look)
    reshape: Reshape = field(default_factory=Reshape)
    painted: Labels | None = None  # what `reshape` applies to, in place of the portrait's own labels

    @cached_property
    def target(self) -> Labels:
        return self.reshape.apply(self.portrait.labels if self.painted is None else self.painted, self.portrait.scheme)

    @cached_property
    def area(self) -> masks.Shape:
        return masks.edited_area(self.portrait.labels, self.target, self.portrait.scheme)

    @property
    def domain(self) -> int:
        return self.portrait.domain if self.look.domain is None else self.look.domain

    @property
    def restyles(self) -> bool:
        return any(style is not None for style, _ in self.look.shares) or self.domain != self.portrait.domain


def _check(what: str, value: float, limits: tuple[float, float]) -> None:
    if not limits[0] <= value <= limits[1]:
        raise InputError(f"{what} is {value}; it must be between {limits[0]} and {limits[1]}.")
