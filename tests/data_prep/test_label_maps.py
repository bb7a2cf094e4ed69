import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from data_prep.drawn import draw_face
from data_prep.shapes import MISALIGNED, doubts, resize_labels
from data_prep.sources.celebamask import PAINTING_ORDER, merge_parts
from facialgan.errors import InputError
from facialgan.labels import CELEBAMASK, EYES, FIVE, MOUTH, NOSE, SKIN


def png(pixels, mode="RGB"):
    stream = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(stream, "PNG")
    return stream.getvalue()


def test_a_damaged_part_file_is_named():
    with pytest.raises(InputError, match=r"1_nose\.png cannot be read"):
        merge_parts([("1_nose.png", png(np.eye(64, dtype=bool))[:60])])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "1", "P"])
def test_parts_are_merged_in_one_order(mode):
    widths = {"u_lip": 1, "nose": 2, "l_eye": 3, "skin": 4, "hair": 5, "cloth": 6}
    files = [(f"1_{part}.png", png(np.uint8([[255] * n + [0] * (7 - n)]), mode)) for part, n in widths.items()]
    assert [CELEBAMASK.classes[number] for number in merge_parts(files)[0]] == [*widths, "background"]
    assert CELEBAMASK.merged.group(merge_parts(files)).tolist() == [[MOUTH, NOSE, EYES, SKIN, 0, 0, 0]]


@given(arrays(bool, (18, 4, 4)))
def test_what_surrounds_a_face_changes_none_of_its_five_parts(shapes):
    assert sorted(PAINTING_ORDER) == sorted(CELEBAMASK.classes[1:])
    shapes = dict(zip(CELEBAMASK.classes[1:], shapes, strict=True))
    shapes["eye_g"] = shapes["eye_g"] & shapes["skin"]
    expected = np.zeros((4, 4), np.uint8)
    for part, names in {
        SKIN: "skin",
        EYES: "l_brow r_brow l_eye r_eye",
        NOSE: "nose",
        MOUTH: "mouth u_lip l_lip",
    }.items():
        expected[np.any([shapes[name] for name in names.split()], 0)] = part
    merged = merge_parts([(f"1_{name}.png", png(shape)) for name, shape in shapes.items()])
    assert np.array_equal(CELEBAMASK.merged.group(merged), expected)


@given(st.lists(st.integers(0, 255), min_size=5, max_size=5, unique=True), st.integers(0, 99))
def test_resizing_does_not_depend_on_how_classes_are_numbered(numbers, seed):
    labels, numbers = draw_face(seed, 128)[1], np.uint8(numbers)
    assert np.array_equal(resize_labels(numbers[labels], 32), numbers[resize_labels(labels, 32)])


@given(st.lists(st.integers(2, 5), min_size=18, max_size=18), st.integers(0, 7))
def test_many_thin_classes_each_keep_their_area(widths, shift):
    labels, distance = np.zeros((512, 512), np.uint8), np.hypot(*np.indices((512, 512)) + shift)
    for label, width in enumerate(widths, 1):
        labels[(distance >= 100 + 24 * label) & (distance < 100 + 24 * label + width)] = label
    areas = np.bincount(resize_labels(labels, 64).ravel())
    assert areas[1:] == pytest.approx(np.bincount(labels.ravel())[1:] / 64, rel=0.15, abs=3)  # ties go in together


@pytest.mark.parametrize("row", range(96, 104))
def test_a_thin_brow_survives_shrinking_wherever_it_lies(row):
    labels = np.full((256, 256), SKIN, np.uint8)
    labels[row : row + 3, 60:120] = EYES
    assert 2 <= (resize_labels(labels, 32) == EYES).sum() <= 7


@given(st.integers(0, 99), st.sampled_from([32, 64, 256]), st.sampled_from([128, 150]))
def test_resizing_keeps_areas_and_favours_no_side(seed, size, side):
    labels = draw_face(seed, side)[1]
    resized = resize_labels(labels, size)
    for part in range(len(FIVE.parts)):
        assert (resized == part).mean() == pytest.approx((labels == part).mean(), rel=0.15, abs=1 / size**2)
    if side == 128:
        assert np.array_equal(resize_labels(labels[:, ::-1], size), resized[:, ::-1])


def test_odd_masks_are_doubted():
    labels = draw_face(0, 64)[1]
    assert doubts(np.where(labels == MOUTH, SKIN, labels), FIVE) == ()  # that is judged among all faces
    assert "to the nose" in doubts(np.where(labels == SKIN, NOSE, labels), FIVE)[0]
    assert MISALIGNED in doubts(np.roll(labels, -12, 0), FIVE)
