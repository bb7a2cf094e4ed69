"""The label scheme. Shards number a source's *classes*; masks, and the networks, number the *parts* that group them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.uint8]  # (H, W)

BACKGROUND, EYES, MOUTH, NOSE, SKIN = range(5)  # every scheme's first parts, so that a mask of these five suits all


@dataclass(frozen=True)
class Part:
    name: str
    classes: tuple[str, ...]
    layer: int = 0  # it grows over the parts of lower layers, and over no others
    fill: str = "background"  # the part that takes a pixel which this one leaves
    within: str = ""  # the part that stands for it in a mask of the first five


@dataclass(frozen=True)
class Scheme:
    classes: tuple[str, ...]
    parts: tuple[Part, ...]
    lacking: tuple[str, ...] = ()  # parts that no face of the data has

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Scheme":
        """The inverse of `dataclasses.asdict`."""
        parts = (Part(**part | {"classes": tuple(part["classes"])}) for part in stored["parts"])
        return cls(tuple(stored["classes"]), tuple(parts), tuple(stored["lacking"]))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {part.name: number for number, part in enumerate(self.parts)}

    @cached_property
    def features(self) -> dict[str, int]:
        """The parts that lie on the skin, in the order of every per-part axis."""
        return {part.name: number for number, part in enumerate(self.parts) if part.fill == "skin"}

    @cached_property
    def present(self) -> frozenset[str]:
        return frozenset(self.numbers).difference(self.lacking)

    @cached_property
    def editable(self) -> dict[str, int]:
        return {name: number for name, number in self.features.items() if name not in self.lacking}

    @cached_property
    def merged(self) -> "Scheme":
        """With each part that lies `within` another joined to that one: the scheme that generators paint in."""
        parts, lacking = [], []
        for part in (part for part in self.parts if not part.within):
            members = [other for other in self.parts if part.name in (other.name, other.within)]
            parts.append(replace(part, classes=tuple(name for member in members for name in member.classes)))
            if all(member.name in self.lacking for member in members):
                lacking.append(part.name)
        return Scheme(self.classes, tuple(parts), tuple(lacking))

    @cached_property
    def of_masks(self) -> "Scheme":
        """For label maps that number the parts themselves, as a model's do."""
        parts = tuple(replace(part, classes=(part.name,)) for part in self.parts)
        return Scheme(tuple(self.numbers), parts, self.lacking)

    def seen_in(self, classes: Iterable[int]) -> "Scheme":
        """For data that holds only these classes."""
        names = {self.classes[number] for number in classes}
        return replace(self, lacking=tuple(part.name for part in self.parts if names.isdisjoint(part.classes)))

    def group(self, classes: Labels) -> Labels:
        """Classes to parts. No part has a side, so the result may be mirrored."""
        owners = {name: number for number, part in enumerate(self.parts) for name in part.classes}
        return np.array([owners[name] for name in self.classes], np.uint8).take(classes)

    def merge(self, labels: Labels) -> Labels:
        """Parts to those of `merged`."""
        return np.array([self.merged.numbers[part.within or part.name] for part in self.parts], np.uint8).take(labels)

    def under(self, part: int) -> NDArray[np.bool_]:
        """For each part, whether this one grows over it."""
        return np.array([other.layer < self.parts[part].layer for other in self.parts])

    def fill(self, part: int) -> int:
        return self.numbers[self.parts[part].fill]


CELEBAMASK = Scheme(
    (
        *("background", "skin", "nose", "eye_g", "l_eye", "r_eye", "l_brow", "r_brow", "l_ear", "r_ear"),
        *("mouth", "u_lip", "l_lip", "hair", "hat", "ear_r", "neck_l", "neck", "cloth"),
    ),
    (
        Part("background", ("background",)),
        Part("eyes", ("l_eye", "r_eye"), 4, "skin"),
        Part("mouth", ("mouth",), 4, "skin"),
        Part("nose", ("nose",), 4, "skin"),
        Part("skin", ("skin",), 3),
        Part("brows", ("l_brow", "r_brow"), 4, "skin", within="eyes"),
        Part("lips", ("u_lip", "l_lip"), 4, "skin", within="mouth"),
        Part("hair", ("hair",), 6, within="background"),
        Part("glasses", ("eye_g",), 5, "skin", within="skin"),
        Part("ears", ("l_ear", "r_ear"), 2, within="background"),
        Part("neck", ("neck",), 1, within="background"),
        Part("clothes", ("cloth",), 2, within="background"),
        Part("hat", ("hat",), 7, within="background"),
        Part("jewellery", ("ear_r", "neck_l"), 7, within="background"),
    ),
)
FIVE = CELEBAMASK.merged.of_masks  # that of shards and bundles which record none

# How each number is shown.
PALETTE = (
    *((0, 0, 0), (66, 135, 245), (230, 57, 70), (46, 196, 134), (240, 200, 160), (150, 90, 220), (255, 130, 190)),
    *((150, 95, 40), (250, 220, 50), (255, 150, 60), (190, 160, 120), (90, 110, 130), (20, 130, 140), (130, 235, 245)),
    *((130, 140, 30), (130, 30, 80), (180, 230, 120), (200, 200, 215), (40, 50, 140)),
)
