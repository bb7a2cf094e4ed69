"""Between a photo and the square crop, framed as in CelebA-HQ, that the networks work on."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.editing.detection import Face

Matrix = NDArray[np.float64]  # (2, 3): a similarity, in the coordinates of `Face`
Box = tuple[int, int, int, int]  # left, top, right, bottom

# Where the detector finds its five points on CelebA-HQ faces, on average, as shares of the frame.
TEMPLATE = np.array([[0.377, 0.478], [0.623, 0.478], [0.5, 0.623], [0.396, 0.73], [0.604, 0.73]])
ANCHORS = [0, 1, 3, 4]  # CelebA-HQ is framed by the eyes and the mouth; the nose swings as the head turns


def align(image: Image.Image, face: Face, size: int) -> tuple[Image.Image, Matrix]:
    """The crop, and the matrix that takes the photo to it."""
    matrix = framing(face, size)
    return crop(image, matrix, size), matrix


def framing(face: Face, size: int) -> Matrix:
    return similarity(face.points[ANCHORS], size * TEMPLATE[ANCHORS])


def similarity(points: NDArray[np.float64], goals: NDArray[np.float64]) -> Matrix:
    """The least-squares fit, as a line through complex numbers."""
    source, target = points @ (1, 1j), goals @ (1, 1j)
    spread = source - source.mean()
    turn = np.vdot(spread, target) / np.vdot(spread, spread)
    move = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, move.real], [turn.imag, turn.real, move.imag]])


def crop(image: Image.Image, matrix: Matrix, size: int | tuple[int, int]) -> Image.Image:
    """Where the frame reaches beyond the photo, the photo is mirrored, as it is in CelebA-HQ."""
    extent = (size, size) if isinstance(size, int) else size
    left, top, right, bottom = footprint(matrix, (0, 0, *extent), image.size)
    shrink = min(scale_of(matrix), 1.0)  # first, with a filter: a warp alone would alias
    width, height = max(round((right - left) * shrink), 1), max(round((bottom - top) * shrink), 1)
    patch = image.resize((width, height), Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=3.0)
    patch_to_photo = np.array([[(right - left) / width, 0, left], [0, (bottom - top) / height, top], [0, 0, 1]])
    return Image.fromarray(warp(np.asarray(patch), matrix @ patch_to_photo, extent))


def footprint(matrix: Matrix, box: Box, photo: tuple[int, int]) -> Box:
    """The box of the photo, never empty, that holds what it has of a box of the crop."""
    corners = np.array([[x, y, 1] for x in box[::2] for y in box[1::2]]) @ invert(matrix).T
    left, top = np.clip(np.floor(corners.min(0)), 0, np.subtract(photo, 1)).astype(int).tolist()
    right, bottom = np.clip(np.ceil(corners.max(0)), (left + 1, top + 1), photo).astype(int).tolist()
    return left, top, right, bottom


def footprint_of(values: np.ndarray, matrix: Matrix, photo: tuple[int, int]) -> Box | None:
    """The box of the photo that holds all of a map of the crop that is not zero."""
    x, y, width, height = cv2.boundingRect((values != 0).view(np.uint8))
    return footprint(matrix, (x - 2, y - 2, x + width + 2, y + height + 2), photo) if width else None


def over(
    box: Box, values: np.ndarray, matrix: Matrix, interpolation: int = cv2.INTER_CUBIC, border: int = cv2.BORDER_REFLECT
) -> np.ndarray:
    """A map of the crop, laid over a box of the photo."""
    back = invert(matrix) - np.array([[0, 0, box[0]], [0, 0, box[1]]])
    return warp(np.ascontiguousarray(values), back, (box[2] - box[0], box[3] - box[1]), interpolation, border)


def scale_of(matrix: Matrix) -> float:
    """Pixels of the crop to one of the photo."""
    return float(np.hypot(*matrix[0, :2]))


def invert(matrix: Matrix) -> Matrix:
    return np.asarray(cv2.invertAffineTransform(matrix), np.float64)


def warp(
    pixels: np.ndarray,
    matrix: Matrix,
    size: tuple[int, int],
    interpolation: int = cv2.INTER_CUBIC,
    border: int = cv2.BORDER_REFLECT,
) -> np.ndarray:
    """OpenCV's warp, in our coordinates: its own put (0, 0) at the centre of the first pixel."""
    centred = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5])
    return cv2.warpAffine(pixels, centred, size, flags=interpolation, borderMode=border)
