"""A collage as the generator is given it."""

import numpy as np
from numpy.random import Generator

from facialgan.restyling.collage import MIDDLE, NONE, Collage, shape_of
from facialgan.restyling.planes import Plane

LAYERS = (("background",), ("skin", "nose"), ("hair",), ("neck",), ("ears",), ("clothes", "hat"), ("brows", "lips"))
HOLE, TURN = 0, 1  # of the guides; noise, the two coordinates and the LAYERS follow
GUIDES = 5 + len(LAYERS)
STRIDE = 16  # the sides of what the generator is given are multiples of it
TURNING = ("skin", "nose", "brows", "lips")  # the eyes and the teeth are the person's in any domain

Window = tuple[slice, slice]


def inputs(person: Collage, turns: bool, random: Generator, window: Window = np.s_[:, :]) -> tuple[Plane, Plane]:
    """The draft (3, H, W) and its guides (GUIDES, H, W). A face that `turns` is free to take another domain."""
    frame, regions, hole = person.frame, np.ascontiguousarray(person.regions[window]), hole_of(person)[window]
    guides = np.zeros((GUIDES, *regions.shape), np.float32)
    guides[HOLE] = hole
    if turns:
        guides[TURN] = np.clip(2 * frame.blurred(shape_of(regions, *TURNING), 1) - 1, 0, 1)
    guides[2] = np.maximum(hole, guides[TURN]) * random.standard_normal(regions.shape, np.float32)
    guides[3] = np.clip(frame.x[:, window[1]] / MIDDLE - 1, -1, 1)
    guides[4] = np.clip(frame.y[window[0]] / MIDDLE - 1, -1, 1)
    guides[5:] = [shape_of(regions, *names) for names in LAYERS]
    return signal(person.picture[window]), guides


def hole_of(person: Collage) -> Plane:
    return np.clip(person.detail[..., NONE], 0, 1)


def signal(picture: Plane) -> Plane:
    return np.clip(2 * picture - 1, -1, 1).transpose(2, 0, 1)
