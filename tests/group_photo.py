"""A photo of two drawn faces, and a stand-in for the detector, which cannot see drawings."""

import numpy as np
from PIL import Image

from data_prep.drawn import draw_face
from facialgan.editing.alignment import TEMPLATE
from facialgan.editing.detection import Face

SIZE = (520, 280)
PLACES = [(10, 20, 240), (290, 40, 220)]  # left, top, side
HALVES = np.s_[:, :270], np.s_[:, 270:]


def group_photo():
    photo = Image.new("RGB", SIZE, "grey")
    for seed, (left, top, side) in enumerate(PLACES):
        photo.paste(draw_face(seed, side)[0], (left, top))
    return photo


class GroupDetector:
    """In a changed photo it numbers them the other way, as the real one does when an edit swaps their sizes."""

    def __init__(self, name=None):
        self.original = group_photo().tobytes()

    def detect(self, image):
        faces = [
            Face((x + 0.25 * side, y + 0.25 * side, x + 0.75 * side, y + 0.9 * side), TEMPLATE * side + (x, y), 0.95)
            for x, y, side in PLACES * (image.size == SIZE)
        ]
        return faces if image.tobytes() == self.original else faces[::-1]
