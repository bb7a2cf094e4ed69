"""What the data's own label maps say of each held-out face: its skin tone, its hair, and which way it looks."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facialgan.data.manifest import UNKNOWN
from facialgan.data.shards import Faces, FaceSet
from facialgan.editing.locate import Pixels
from facialgan.labels import BACKGROUND, NOSE, SKIN, Labels, Scheme
from facialgan.masks import Shape

TONES = {"light": 41, "medium": 10, "brown": -30, "dark": -math.inf}  # each one's least individual typology angle
LEAST_HAIR = 0.02  # of the frame


@dataclass(frozen=True)
class Sitter:
    pixels: Pixels
    labels: Labels
    scheme: Scheme

    @cached_property
    def face(self) -> Shape:
        return self.scheme.merge(self.labels) != BACKGROUND

    @cached_property
    def hair(self) -> Shape:
        return self.labels == self.scheme.numbers.get("hair", -1)

    @cached_property
    def cheeks(self) -> Shape:
        """The skin below the eyes and above the beard."""
        height = np.linspace(0, 1, len(self.labels))[:, None]
        return (self.labels == SKIN) & (height > 0.5) & (height < 0.66)

    @property
    def tone(self) -> str | None:
        """As the photo shows it, so shade makes it darker (Chardon et al. 1991)."""
        if not self.cheeks.any():
            return None
        lightness, _, yellow = colour(self.pixels, self.cheeks)
        angle = math.degrees(math.atan2(lightness - 50, abs(yellow)))
        return next(name for name, least in TONES.items() if angle >= least)

    @property
    def looks_left(self) -> bool:
        nose = self.labels == NOSE
        return bool(nose.any() and np.nonzero(nose)[1].mean() < np.nonzero(self.face)[1].mean())


def colour(pixels: Pixels, area: Shape) -> NDArray[np.float32]:
    """The mean, in Lab."""
    return cv2.cvtColor(pixels[area][None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0].mean(0)


class Survey:
    def __init__(self, faces: FaceSet) -> None:
        self.faces = copy.copy(faces)
        self.faces.scheme = faces.dataset.scheme  # with the parts that are merged for the generator
        self.tones, self._left, self._hair = list[str | None](), list[bool](), list[float]()
        for index in range(len(faces)):
            (one,) = self.sitters(self.faces.take([index]))
            self.tones.append(one.tone)
            self._left.append(one.looks_left)
            self._hair.append(colour(one.pixels, one.hair)[0] if one.hair.mean() >= LEAST_HAIR else math.nan)

    def sitters(self, faces: Faces) -> list[Sitter]:
        pairs = zip(faces.image.permute(0, 2, 3, 1).contiguous().numpy(), faces.labels.numpy(), strict=True)
        return [Sitter(pixels, labels, self.faces.scheme) for pixels, labels in pairs]

    def contrasting(self, sources: Tensor, domains: Tensor) -> Faces:
        """For each source a face of that domain with far lighter or darker hair, mirrored to look the same way.

        It is another person's: of any domain, if that one has nobody else.
        """
        chosen = []
        for source, domain in zip(sources.tolist(), domains.tolist(), strict=True):
            own, theirs = self._ranked[int(self.faces.domain[source])], self._ranked[domain]
            rank = own.index(source) / len(own) if source in own else source % len(theirs) / len(theirs)
            place = round((rank + 0.5) * len(theirs)) % len(theirs)
            candidates = chain(theirs[place:], theirs[:place], *self._ranked.values())
            chosen.append(next((other for other in candidates if self._differ(source, other)), source))
        flips = [self._left[a] != self._left[b] for a, b in zip(sources.tolist(), chosen, strict=True)]
        return self.faces.take(chosen, flips)

    def _differ(self, a: int, b: int) -> bool:
        people = self.faces.identity
        return a != b and bool(people[a] == UNKNOWN or people[a] != people[b])

    @cached_property
    def _ranked(self) -> dict[int, list[int]]:
        """Each domain's faces that have hair, from the darkest hair to the lightest; all of them if none has."""
        ranked = {}
        for domain in self.faces.domain.unique().tolist():
            members = torch.nonzero(self.faces.domain == domain)[:, 0].tolist()
            haired = [index for index in members if not math.isnan(self._hair[index])]
            ranked[domain] = sorted(haired, key=self._hair.__getitem__) or members
        return ranked
