"""Finding faces and their five landmarks, with YuNet."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan.errors import InputError
from facialgan.hub import fetch_model

DEFAULT_DETECTOR = "opencv/face_detection_yunet:face_detection_yunet_2023mar.onnx"
REMEDY = "Set FACIALGAN_DETECTOR to a YuNet ONNX file."

# YuNet finds faces of about 10 to 300 pixels, so it looks twice: for close-ups, and for the small faces of a group.
NEAR, FAR = 192, 960  # the photo's longer side in each pass
MARGIN = 0.25  # around the near pass, because a face that fills the frame is missed
CLOSE_UPS = (96, 160)  # the sides of the views in which a face's landmarks are found again
CONFIDENCE = 0.7


@dataclass(frozen=True, eq=False)
class Face:
    """Coordinates are x and y in the photo, with (0, 0) at the outer corner of its first pixel."""

    box: tuple[float, float, float, float]  # left, top, right, bottom
    points: NDArray[np.float64]  # (5, 2): the eyes, the tip of the nose, the corners of the mouth; left of image first
    score: float

    @property
    def area(self) -> float:
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)

    @property
    def turn(self) -> float:
        """How far the nose is from the midline, in eye distances: 0 when frontal, over 0.5 once it passes an eye."""
        across = self.points[1] - self.points[0]
        middle = self.points[[0, 1, 3, 4]].mean(0)
        return float(abs((self.points[2] - middle) @ across) / max(across @ across, 1e-9))


class Detector:
    def __init__(self, name: str | None = None) -> None:
        """`name` is a file or a hub name."""
        file = fetch_model(name or DEFAULT_DETECTOR, REMEDY)
        self._lock = threading.Lock()  # the network keeps its input size between calls
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns about its own defaults
        try:
            self._network = cv2.FaceDetectorYN.create(str(file), "", (NEAR, NEAR), CONFIDENCE)
            self._scan(np.zeros((NEAR, NEAR, 3), np.uint8))
        except cv2.error as error:
            raise InputError(f"{file} is not a YuNet face detector. {REMEDY}") from error

    def detect(self, image: Image.Image) -> list[Face]:
        """The faces in an upright RGB photo, largest first."""
        far = _fit(image, min(FAR, max(*image.size, NEAR)))
        passes = [self._search(_fit(far, NEAR), round(NEAR * MARGIN), image), self._search(far, 0, image)]
        rows = np.concatenate(passes)
        distinct = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), 0.0, 0.3)
        return sorted((self._refine(image, rows[i]) for i in distinct), key=lambda face: -face.area)

    def _scan(self, pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
        """A row per face: x, y, width, height, five points, score."""
        with self._lock:
            self._network.setInputSize((pixels.shape[1], pixels.shape[0]))
            _, rows = self._network.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        return np.empty((0, 15)) if rows is None else rows.astype(np.float64)

    def _search(self, view: Image.Image, margin: int, photo: Image.Image) -> NDArray[np.float64]:
        rows = self._scan(np.pad(np.asarray(view), ((margin, margin), (margin, margin), (0, 0))))
        rows[:, :2] -= margin
        rows[:, 4:14] -= margin
        rows[:, :14] *= np.tile(np.divide(photo.size, view.size), 7)
        return rows

    def _refine(self, image: Image.Image, row: NDArray[np.float64]) -> Face:
        """YuNet's landmarks are noisy and understate a tilt, so they are averaged over views turned upright."""
        left, top, width, height = row[:4].tolist()
        side = max(round(1.6 * max(width, height)), 1)
        corner = np.round(row[:2] + row[2:4] / 2 - side / 2).astype(int)
        close_up = _fit(image.crop((*corner.tolist(), *(corner + side).tolist())), max(CLOSE_UPS))
        shares = (row[4:14].reshape(5, 2) - corner) / side - 0.5
        for _ in range(2):
            across = shares[[1, 4]].sum(0) - shares[[0, 3]].sum(0)
            tilt = np.arctan2(across[1], across[0])
            upright = close_up.rotate(np.degrees(tilt), Image.Resampling.BILINEAR)
            if found := [points for size in CLOSE_UPS for points in self._central(_fit(upright, size))]:
                shares = np.mean(found, 0) @ np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
        return Face((left, top, left + width, top + height), corner + (shares + 0.5) * side, float(row[14]))

    def _central(self, view: Image.Image) -> Iterator[NDArray[np.float64]]:
        """The landmarks of the face at the centre, in shares from there: as it is, then as seen in a mirror."""
        for direction, order in ((1, [0, 1, 2, 3, 4]), (-1, [1, 0, 2, 4, 3])):
            rows = self._scan(np.asarray(view)[:, ::direction]) / view.width
            offsets = np.linalg.norm(rows[:, :2] + rows[:, 2:4] / 2 - 0.5, axis=1)
            if len(rows) and offsets.min() < 0.125:
                yield (rows[offsets.argmin(), 4:14].reshape(5, 2)[order] - 0.5) * (direction, 1)


def _fit(image: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2.0)
