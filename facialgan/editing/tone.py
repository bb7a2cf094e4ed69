"""Monochrome photos, grey or toned, in which colour follows from brightness alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from facialgan.editing.locate import Pixels

STRAY = 5  # levels by which compression moves a pixel off the curve; lips alone are farther off in a colour photo


@dataclass(frozen=True)
class Tone:
    colours: NDArray[np.uint8]  # (256, 3): the photo's for each brightness

    @classmethod
    def of(cls, crop: Pixels) -> "Tone | None":
        """None for a colour photo."""
        small = np.asarray(cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA), np.uint8)
        light = _light(small).ravel()
        tint = small.reshape(-1, 3) - light[:, None].astype(np.float64)
        levels = np.arange(256)
        basis = np.polynomial.chebyshev.chebvander(levels.clip(light.min(), light.max()) / 127.5 - 1, 5)
        curve = basis @ np.linalg.lstsq(basis[light], tint, rcond=1e-6)[0]
        if np.quantile(np.abs(tint - curve[light]).max(1), 0.995) > STRAY:
            return None
        return cls(np.rint(levels[:, None] + curve).clip(0, 255).astype(np.uint8))

    def __call__(self, pixels: Pixels) -> Pixels:
        return self.colours[_light(pixels)]


def _light(pixels: Pixels) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
