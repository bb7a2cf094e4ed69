"""The way that hair runs, and strands that follow it.

A *flow* (H, W, 2) holds the cosine and the sine of twice the strands' angle, so that opposite directions are one.
"""

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.data.snapshots import LUMA
from facialgan.restyling.planes import Plane, blurred, times

LOCKS = ((1.0, 7, 0.13), (3.0, 6, 0.14))  # each kind's width in units, half its length in widths, and its contrast


def flow_of(picture: Plane, sigma: float) -> Plane:
    """It is shorter than 1 where no direction prevails within `sigma` pixels."""
    light = np.log(np.maximum(picture @ LUMA, 0) + np.float32(0.05))
    across, down = (cv2.Scharr(light, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    strength = across**2 + down**2 + 0.05
    return blurred(cv2.merge([(down**2 - across**2) / strength, -2 * across * down / strength]), sigma)


def combed(colours: Plane, hair: Plane, flow: Plane, unit: float, random: Generator) -> Plane:
    """Smooth `colours`, with locks where there is `hair`."""
    pattern = sum(contrast * streaks(flow, width * unit, steps, random) for width, steps, contrast in LOCKS)
    return times(colours, np.exp(hair * pattern))


def streaks(flow: Plane, width: float, steps: int, random: Generator) -> Plane:
    """Noise of unit spread, smeared along the flow (Cabral and Leedom 1993), in streaks of so many pixels' width."""
    full = flow.shape[1::-1]
    small = cv2.resize(flow, [max(round(side / max(width, 1)), 1) for side in full], interpolation=cv2.INTER_LINEAR)
    angle = np.arctan2(small[..., 1], small[..., 0]) / 2
    step = 1.5 * cv2.merge([np.cos(angle), np.sin(angle)])
    start = np.ascontiguousarray(np.indices(angle.shape, np.float32)[::-1].transpose(1, 2, 0))
    noise = random.standard_normal(angle.shape, np.float32)
    total = noise.copy()
    for n in (*range(-steps, 0), *range(1, steps + 1)):
        total += cv2.remap(noise, cv2.scaleAdd(step, n, start), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return np.asarray(cv2.resize(total / (total.std() + 1e-6), full, interpolation=cv2.INTER_CUBIC), np.float32)
