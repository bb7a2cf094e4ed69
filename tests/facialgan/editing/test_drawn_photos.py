"""Unaligned photos, with no real face and no pretrained detector: only YuNet's network is stood in for."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editing.alignment import TEMPLATE
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import NOSE
from tests.tiny_model import tiny_model

SIDE, PHOTO, CORNER = 400, (900, 700), (380, 140)
DOTS = [(255, 0, 255), (0, 255, 0), (0, 0, 255), (0, 255, 255), (255, 0, 0)]  # one on each landmark


def find_dots(bgr):
    found = [np.argwhere(np.abs(bgr[..., ::-1] - np.array(dot)).max(2) < 60)[:, ::-1] for dot in DOTS]
    if not all(map(len, found)):
        return 0, None
    points = np.array([pixels.mean(0) + 0.5 for pixels in found])
    down = (points[3:] - points[:2]).mean(0)
    if down[1] < abs(down[0]):  # like YuNet, it needs a face that is about upright
        return 0, None
    points = points if points[0, 0] < points[1, 0] else points[[1, 0, 2, 4, 3]]
    side = 2.4 * np.hypot(*down)
    return 1, np.array([[*(points.mean(0) - side / 2), side, side, *points.ravel(), 0.95]], np.float32)


@pytest.fixture
def dot_editor(monkeypatch):
    network = SimpleNamespace(setInputSize=lambda size: None, detect=find_dots)
    monkeypatch.setattr(cv2, "FaceDetectorYN", SimpleNamespace(create=lambda *arguments: network))
    return FaceEditor.load(tiny_model(), detector=__file__)


def placed(picture, angle, backdrop):
    photo = Image.new(picture.mode, PHOTO, backdrop)
    photo.paste(picture, CORNER)
    return photo.rotate(angle, center=tuple(np.add(CORNER, SIDE / 2)), fillcolor=backdrop)


def drawn_photo(angle):
    face, labels = draw_face(0, SIDE)
    for (x, y), dot in zip(TEMPLATE * SIDE, DOTS, strict=True):
        ImageDraw.Draw(face).circle((x, y), 14, dot)
    return face, placed(face, angle, (120, 120, 120)), np.asarray(placed(Image.fromarray(labels), angle, 0))


@pytest.mark.parametrize("angle", [0, 25, -30])
def test_the_face_is_cropped_as_it_was_drawn(dot_editor, angle):
    face, photo, _ = drawn_photo(angle)
    crop = dot_editor.open(photo).crop
    assert np.abs(crop - np.asarray(face.resize(crop.shape[:2], Image.Resampling.LANCZOS), float)).mean() < 5


@pytest.mark.parametrize("angle", [0, 25])
def test_an_edit_changes_the_photo_where_the_part_is_and_nowhere_else(dot_editor, angle):
    _, photo, mask = drawn_photo(angle)
    result = dot_editor.edit(photo, source_mask=labels_image(mask), scale={"nose": 1.4}).image
    changed = np.argwhere((np.asarray(result) != np.asarray(photo)).any(2))
    assert len(changed) > 200
    assert np.linalg.norm(changed - np.argwhere(mask == NOSE).mean(0), axis=1).max() < 0.4 * SIDE


def test_a_restyle_stays_in_the_frame_and_a_mask_has_the_photos_size(dot_editor):
    _, photo, _ = drawn_photo(0)
    result = dot_editor.edit(photo, reference=drawn_photo(25)[1]).image
    rows, columns = np.nonzero((np.asarray(result) != np.asarray(photo)).any(2))
    assert (columns.min(), rows.min()) == pytest.approx(CORNER, abs=15)
    assert (columns.max(), rows.max()) == pytest.approx(tuple(np.add(CORNER, SIDE)), abs=15)
    assert dot_editor.segment(photo).size == PHOTO


def test_a_photo_with_no_face_is_refused(dot_editor):
    with pytest.raises(InputError, match="no face was found"):
        dot_editor.edit(Image.new("RGB", PHOTO), seed=1)
