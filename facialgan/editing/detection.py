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
DOUBTFUL = 0.85  # an animal scores less, and so do some people who are blurred or half hidden
UPRIGHT = 0.925  # most upright faces score more; those that are upside down up to 0.91, with landmarks as if upright
HANDICAP = 0.01  # by which a face must score better turned than as it is
TILTS = range(0, 360, 30)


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

    def reach(self, points: np.ndarray) -> np.ndarray:
        """How far out points (..., 2) are: 0 at the middle of the face, and 1 on the oval in its box."""
        corner, opposite = np.reshape(self.box, (2, 2))
        return np.linalg.norm((2 * points - corner - opposite) / (opposite - corner), axis=-1)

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
        """The faces in an RGB photo, at whatever angle they lie, largest first."""
        far = _fit(image, min(FAR, max(*image.size, NEAR)))
        near, margin = _fit(far, NEAR), round(NEAR * MARGIN)
        rows = [self._search(far, 0, image, 0), *(self._search(near, margin, image, quarters) for quarters in range(4))]
        faces = self._distinct(image, rows)
        if not any(face.score >= DOUBTFUL and abs(_tilt(face.points)) < 45 for face in faces):
            # The far pass is the slow one, so only a photo that may be on its side has it in all four ways.
            faces = self._distinct(image, [*rows, *(self._search(far, 0, image, quarters) for quarters in (1, 2, 3))])
        return sorted(faces, key=lambda face: -face.area)

    def _distinct(self, image: Image.Image, passes: list[NDArray[np.float64]]) -> list[Face]:
        rows = np.concatenate(passes)
        # A face that is found upright is kept as it was found so, unless it is clearly better found turned.
        ranks = rows[:, 14] - HANDICAP * (rows[:, 15] > 0)
        return [self._refine(image, rows[i]) for i in cv2.dnn.NMSBoxes(rows[:, :4].tolist(), ranks.tolist(), 0.0, 0.3)]

    def _scan(self, pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
        """A row per face: x, y, width, height, five points, score."""
        with self._lock:
            self._network.setInputSize((pixels.shape[1], pixels.shape[0]))
            _, rows = self._network.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        return np.empty((0, 15)) if rows is None else rows.astype(np.float64)

    def _search(self, view: Image.Image, margin: int, photo: Image.Image, quarters: int) -> NDArray[np.float64]:
        """The rows of `_scan` and `quarters`, in the photo's coordinates, for the view turned so far anticlockwise."""
        pixels = np.pad(np.rot90(np.asarray(view), quarters), ((margin, margin), (margin, margin), (0, 0)))
        rows = self._scan(pixels)
        rows = rows[rows[:, 14] >= (DOUBTFUL if quarters else 0)]  # or each turn would add its own false faces
        rows[:, 2:4] += rows[:, :2]
        points = (rows[:, :14:2] - pixels.shape[1] / 2 + 1j * (rows[:, 1:14:2] - pixels.shape[0] / 2)) * 1j**quarters
        points = (np.dstack([points.real, points.imag]) / view.size + 0.5) * photo.size
        corners = np.sort(points[:, :2], 1)
        box = corners[:, 0], corners[:, 1] - corners[:, 0]
        return np.column_stack([*box, points[:, 2:].reshape(-1, 10), rows[:, 14], np.full(len(rows), quarters)])

    def _refine(self, image: Image.Image, row: NDArray[np.float64]) -> Face:
        """YuNet's landmarks are noisy and understate a tilt, so they are averaged over views turned upright."""
        left, top, width, height = row[:4].tolist()
        side = max(round(1.6 * max(width, height)), 1)
        corner = np.round(row[:2] + row[2:4] / 2 - side / 2).astype(int)
        close_up = _fit(image.crop((*corner.tolist(), *(corner + side).tolist())), max(CLOSE_UPS))
        shares = (row[4:14].reshape(5, 2) - corner) / side - 0.5
        score, tilt = float(row[14]), _tilt(shares)
        if score < UPRIGHT:
            small = _fit(close_up, min(CLOSE_UPS))
            scores = [self._score(small.rotate(angle, Image.Resampling.BILINEAR)) for angle in TILTS]
            if max(scores) >= DOUBTFUL and max(scores) > scores[0] + HANDICAP:
                score, tilt = max(score, *scores), TILTS[int(np.argmax(scores))]
        for _ in range(2):
            upright = close_up.rotate(tilt, Image.Resampling.BILINEAR)
            if found := [points for size in CLOSE_UPS for points in self._landmarks(_fit(upright, size))]:
                cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
                shares = np.mean(found, 0) @ np.array([[cos, sin], [-sin, cos]])
            tilt = _tilt(shares)
        return Face((left, top, left + width, top + height), corner + (shares + 0.5) * side, score)

    def _landmarks(self, view: Image.Image) -> Iterator[NDArray[np.float64]]:
        """Those of the face at the centre, in shares from there: as it is, then as seen in a mirror."""
        for direction, order in ((1, [0, 1, 2, 3, 4]), (-1, [1, 0, 2, 4, 3])):
            if (row := self._central(np.asarray(view)[:, ::direction])) is not None:
                yield (row[4:14].reshape(5, 2)[order] / view.width - 0.5) * (direction, 1)

    def _score(self, view: Image.Image) -> float:
        row = self._central(np.asarray(view))
        return 0.0 if row is None else float(row[14])

    def _central(self, pixels: NDArray[np.uint8]) -> NDArray[np.float64] | None:
        rows = self._scan(pixels)
        offsets = np.linalg.norm((rows[:, :2] + rows[:, 2:4] / 2) / len(pixels) - 0.5, axis=1)
        return rows[offsets.argmin()] if len(rows) and offsets.min() < 0.125 else None


def _tilt(points: NDArray[np.float64]) -> float:
    """In degrees, clockwise."""
    across = points[[1, 4]].sum(0) - points[[0, 3]].sum(0)
    return float(np.degrees(np.arctan2(across[1], across[0])))


def _fit(image: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2.0)
