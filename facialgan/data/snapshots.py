"""A data set's faces as users' photos show them: framed otherwise, lit otherwise, and with things in the way."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from facialgan.labels import Labels

Picture = NDArray[np.float32]  # (H, W, 3) in [0, 1]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
WIDE = 0.4  # of the faces


def reframed(image: NDArray[np.uint8], labels: Labels, size: int, random: Generator) -> tuple[Picture, Labels]:
    """Zoomed, turned and moved, at `size`. Some lie far off centre, as in the wide frame that takes in all the hair."""
    wide, middle = random.random() < WIDE, (size - 1) / 2
    zoom = np.exp(random.uniform(-0.45, 0.05) if wide else random.uniform(-0.3, 0.2))
    matrix = np.asarray(cv2.getRotationMatrix2D((middle, middle), random.normal(0, 7), zoom), np.float64)
    matrix[:, 2] += size * (random.uniform(-0.3, 0.3, 2) if wide else random.normal(0, 0.025, 2))
    border = cv2.BORDER_REPLICATE if wide or random.random() < 0.5 else cv2.BORDER_REFLECT
    image = np.asarray(cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA))
    moved = cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=border)
    ratio = size / len(labels)
    matrix = matrix @ np.array([[ratio, 0, (ratio - 1) / 2], [0, ratio, (ratio - 1) / 2], [0, 0, 1]])
    classes = cv2.warpAffine(labels, matrix, (size, size), flags=cv2.INTER_NEAREST, borderMode=border)
    return np.asarray(moved / np.float32(255), np.float32), np.asarray(classes, np.uint8)


def retoned(image: Picture, skin: NDArray[np.float32], random: Generator) -> Picture:
    """Another exposure, white balance, saturation and contrast; now and then no colour at all.

    Celebrity sets hold few dark faces, so the `skin` of some is darkened: its highlights less than the rest.
    """
    if random.random() < 0.3:
        depth = random.uniform(0.2, 1)
        gain = (1 - depth * np.array([0.5, 0.56, 0.58]) * random.uniform(0.93, 1.07, 3)).astype(np.float32)
        image = image + skin[..., None] * (gain * image ** np.float32(1 + 0.5 * depth) - image)
    grey = (image @ LUMA)[..., None]
    saturation = 0.0 if random.random() < 0.1 else random.uniform(0.55, 1.25)
    gain = np.exp(random.normal(-0.05, 0.15) + random.normal(0, 0.04, 3)).astype(np.float32)
    toned = np.clip((grey + np.float32(saturation) * (image - grey)) * gain, 0, 1)
    return toned ** np.float32(np.exp(random.normal(0, 0.2)))


def degraded(image: Picture, random: Generator) -> Picture:
    """Out of focus or grainy, as small faces and dim rooms come out."""
    if random.random() < 0.25:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), random.uniform(0.2, 0.7) * len(image) / 100))
    if random.random() < 0.2:
        image = image + np.float32(random.uniform(0, 0.04)) * random.standard_normal(image.shape, np.float32)
    return np.clip(image, 0, 1)


def obstructed(image: Picture, random: Generator) -> tuple[Picture, NDArray[np.bool_]]:
    """With a rod or a lump in front of the face, and the pixels that it hides."""
    size = len(image)
    shape = np.zeros((size, size), np.uint8)
    start = size * random.normal((0.5, 0.66), (0.12, 0.13))
    if random.random() < 0.65:
        end = start + size * random.uniform(0.2, 0.7) * _direction(random.uniform(0, 2 * np.pi))
        thickness = max(round(size * np.exp(random.uniform(-4.4, -2.8))), 1)
        cv2.line(shape, start.astype(int).tolist(), end.astype(int).tolist(), 255, thickness, cv2.LINE_AA)
    else:
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(4, 14)))
        corners = start + size * random.uniform(0.04, 0.16, 2) * _direction(angles).T
        cv2.fillPoly(shape, [corners.astype(np.int32)], 255, cv2.LINE_AA)
    cells = int(random.integers(2, size // 4))
    grey = random.choice([0.0, 1.0, random.random()])  # most things are nearer to black or white than to any hue
    colour = grey + random.random() * (random.random(3) - grey)
    pattern = colour + 0.25 * random.random() ** 2 * random.normal(0, 1, (cells, cells, random.choice([1, 3])))
    surface = cv2.resize(np.clip(pattern, 0, 1).astype(np.float32), (size, size))
    covered = image + (shape[..., None] / np.float32(255)) * (surface - image)
    return covered.astype(np.float32), shape > 127


def _direction(angle: float | np.ndarray) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])
