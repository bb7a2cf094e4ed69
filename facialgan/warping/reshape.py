"""What the sliders ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from facialgan import masks
from facialgan.errors import InputError, check_range
from facialgan.labels import Scheme

OPENING_RANGE = (-1.0, 1.0)


@dataclass(frozen=True)
class Reshape:
    scale: Mapping[str, float | Sequence[float]] = field(default_factory=dict)  # a factor, or the width's and height's
    shift: Mapping[str, Sequence[float]] = field(default_factory=dict)  # right and down, as shares of the crop
    smile: float = 0.0
    open_mouth: float = 0.0

    def __post_init__(self) -> None:
        for part, scale in self.scale.items():
            if np.shape(scale) not in ((), (2,)):
                raise InputError(f"The scale of the {part} must be one number, or two: width and height.")
            for factor in np.ravel(scale):
                check_range(f"The scale of the {part}", factor, masks.SCALE_RANGE)
        for part, shift in self.shift.items():
            if np.shape(shift) != (2,):
                raise InputError(f"The shift of the {part} must be two numbers: right and down.")
            for distance in shift:
                check_range(f"The shift of the {part}", distance, masks.SHIFT_RANGE)
        check_range("The smile", self.smile, masks.SMILE_RANGE)
        check_range("The opening of the mouth", self.open_mouth, OPENING_RANGE)

    def of(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """Its scale and its shift, each as x and y."""
        return np.ones(2) * self.scale.get(part, 1.0), np.array(self.shift.get(part, (0, 0)), float)

    @property
    def parts(self) -> list[str]:
        """Those that are asked to change."""
        named = {*self.scale, *self.shift}
        asked = [part for part in named if (self.of(part)[0] != 1).any() or self.of(part)[1].any()]
        return sorted({*asked, *(["mouth"] if self.smile or self.open_mouth else [])})


def parts_of(scheme: Scheme) -> list[str]:
    """Those that have sliders in a model of this scheme. Every face has an outline."""
    return [*(part for part in scheme.editable if part != "glasses"), "jaw"]
