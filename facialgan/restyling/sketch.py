"""A sketch is a style with no pixels: a coarse layout, smooth colours and the hair's flow. A seed gives one."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.restyling import strands, tones
from facialgan.restyling.collage import FACE, MIDDLE, NONE, REGIONS, WORN, Collage, Frame
from facialgan.restyling.planes import Plane, mixed

SIDE = 32
# Each region of the layout, with those that it stands for. The first SURFACES have colours of their own.
LAYOUT = {
    "background": ("background",),
    "skin": FACE,
    "clothes": WORN,
    "hair": ("hair",),
    "neck": ("neck",),
    "ears": ("ears",),
}
SURFACES, SKIN, HAIR = 4, 1, 3
COLOURED_AS = (0, 1, 2, 3, 1, 1)
PARTS = (len(LAYOUT), SURFACES, 2)  # of the maps: the layout, each surface's light and shade, and the flow
MAPS, PALETTE = sum(PARTS), 3 * (SURFACES + tones.ZONES)
# From logarithms of red, green and blue to a brightness and two hues, scaled to vary about equally among people.
AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [2, 0, -2], [-4, 8, -4]], np.float32)
MIDDLE_GREY = 0.35
RAGGED = 1.2  # units by which strands push the hair's outline in and out


@dataclass(frozen=True)
class Sketch:
    maps: Plane  # (MAPS, SIDE, SIDE). The layout is each region's share of a cell, or a logit of that
    palette: Plane  # (PALETTE,): along AXES, the colour of each surface, then the make-up

    @classmethod
    def of(cls, person: Collage) -> "Sketch":
        """Of an aligned face."""

        def small(values: np.ndarray) -> np.ndarray:
            return cv2.resize(values, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

        shares = np.dstack([small(person.shape(*names).astype(np.float32)) for names in LAYOUT.values()])
        logs, weights = np.log((small(person.picture) + tones.FLOOR) / MIDDLE_GREY), shares[..., :SURFACES] ** 8
        colours = np.einsum("hws,hwc->sc", weights, logs) / (weights.sum((0, 1))[:, None] + 1e-3)
        light = (logs.mean(2, keepdims=True) - colours.mean(1)) * weights
        flow = small(strands.flow_of(person.picture, 4 * person.frame.unit))
        makeup = tones.makeup_of(person)
        makeup = np.zeros((tones.ZONES, 3)) if makeup is None else np.nan_to_num(makeup)
        palette = np.concatenate([colours, makeup]) @ AXES.T
        return cls(np.dstack([shares, light, 2 * flow]).transpose(2, 0, 1), palette.ravel().astype(np.float32))

    @property
    def logs(self) -> Plane:
        return self.palette.reshape(-1, 3) @ np.linalg.inv(AXES).T

    def flow(self, frame: Frame) -> Plane:
        return self._enlarged(np.s_[-2:], frame)

    def drawn(self, frame: Frame, random: Generator) -> Collage:
        """In a frame without margins. All of it is left for the generator to paint over."""
        flow, logits = self.flow(frame), frame.blurred(self._enlarged(np.s_[: PARTS[0]], frame), 2)
        hair = logits.argmax(2) == HAIR
        # Training crops cut hair off. This ends within its frame, but for what hangs down.
        room = 122 * (
            1 - (np.abs((frame.x - MIDDLE) / 122) ** 2.5 + (np.maximum(130 - frame.y, 0) / 127) ** 2.5) ** 0.4
        )
        depth = frame.blurred(np.minimum(frame.distance_to(~hair) - frame.distance_to(hair), room), 3)
        logits[..., HAIR] = np.where(depth > RAGGED * strands.streaks(flow, 1.5 * frame.unit, 7, random), 99, -99)
        layout, light = logits.argmax(2), np.exp(self._enlarged(np.s_[PARTS[0] : -2], frame))
        picture, total = np.zeros((*frame.shape, 3), np.float32), np.zeros(frame.shape, np.float32)
        for n, colour in enumerate(MIDDLE_GREY * np.exp(self.logs[:SURFACES])):
            total += (weight := frame.blurred(np.take(COLOURED_AS, layout) == n, 1) + np.float32(1e-9))
            colours = light[..., n, None] * colour * min(0.85 / colour.max(), 1) - tones.FLOOR
            picture = mixed(picture, colours.clip(0.02, 1), weight / total)
        picture = strands.combed(picture, frame.blurred(layout == HAIR, 1), flow, frame.unit, random)
        person = Collage.of(255 * picture, np.array([REGIONS[name] for name in LAYOUT], np.uint8).take(layout), frame)
        person.detail[..., NONE] = 1
        return person

    def _enlarged(self, maps: slice, frame: Frame) -> Plane:
        return np.dstack([cv2.resize(one, frame.shape, interpolation=cv2.INTER_CUBIC) for one in self.maps[maps]])
