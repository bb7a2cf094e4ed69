import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facialgan.editing.alignment import TEMPLATE, align, framing
from facialgan.editing.detection import Detector, Face
from facialgan.errors import InputError


def posed(scale, degrees, centre):
    points = (TEMPLATE - 0.5) @ (1, 1j) * scale * np.exp(1j * np.radians(degrees)) + complex(*centre)
    return Face((0, 0, 1, 1), np.column_stack([points.real, points.imag]), 1.0)


@given(st.floats(20, 3000), st.floats(-180, 180), st.tuples(st.floats(0, 4000), st.floats(0, 4000)))
def test_framing_takes_any_pose_to_the_template(scale, degrees, centre):
    face = posed(scale, degrees, centre)
    moved = np.column_stack([face.points, np.ones(5)]) @ framing(face, 256).T
    assert moved == pytest.approx(256 * TEMPLATE, abs=1e-6)


def test_a_crop_is_filtered_and_not_shifted():
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(512, 512, 3), dtype=np.uint8))
    crop, _ = align(noise, posed(512, 0, (256, 256)), 64)
    assert np.abs(np.asarray(crop, int) - noise.resize((64, 64), Image.Resampling.LANCZOS)).mean() < 2


def test_celeba_hq_faces_are_framed_as_they_already_are(detector, photos):
    matrices = [framing(detector.detect(face)[0], 256) for face in photos("faces-4000.zip", 40)]
    mean = np.mean(matrices, 0)
    assert mean[:, :2] == pytest.approx(np.eye(2), abs=0.02)
    assert mean @ (128, 128, 1) == pytest.approx((128, 128), abs=2)


@pytest.mark.parametrize(("side", "degrees"), [(90, 0), (1350, 25), (1350, -25), (5000, 0)])
def test_size_and_tilt_do_not_change_the_framing(detector, photos, side, degrees):
    photo = photos("portraits.zip", 1)[0].rotate(degrees).resize((side, side))
    (face,) = detector.detect(photo)
    (again,) = detector.detect(align(photo, face, 256)[0])
    assert again.points / 256 == pytest.approx(TEMPLATE, abs=0.04)


def test_faces_come_largest_first(detector, photos):
    group = Image.new("RGB", (3000, 1400), "grey")
    for photo, side, left in zip(photos("portraits.zip", 3), (400, 1350, 800), (0, 450, 1900), strict=True):
        group.paste(photo.resize((side, side)), (left, 0))
    centres = [face.points[2, 0] for face in detector.detect(group)]
    assert centres == pytest.approx([1125, 2300, 200], abs=40)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (640, 480)])
def test_a_blank_picture_has_no_faces(detector, size):
    assert detector.detect(Image.new("RGB", size, "tan")) == []


def test_a_file_that_is_no_detector_is_named(tmp_path):
    (file := tmp_path / "weights.onnx").write_text("not a network")
    with pytest.raises(InputError, match=r"weights\.onnx is not a YuNet"):
        Detector(str(file))
