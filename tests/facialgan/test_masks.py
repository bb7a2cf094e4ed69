import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.drawn import draw_face
from facialgan import masks
from facialgan.labels import EYES, FIVE, MOUTH, NOSE, SKIN

faces = st.integers(0, 20).map(lambda seed: draw_face(seed, 64)[1])
parts = st.sampled_from(list(FIVE.features.values()))
shifts = st.tuples(st.floats(-1, 1), st.floats(-1, 1))


def boxes():
    labels = np.full((128, 128), SKIN, np.uint8)
    labels[30:38, 30:46] = labels[30:38, 82:98] = EYES
    labels[50:70, 58:70] = NOSE
    labels[92:100, 48:80] = MOUTH
    return labels


def centre(shape):
    return np.argwhere(shape).mean(0)


@given(faces, parts)
def test_an_edit_of_nothing_changes_nothing(labels, part):
    assert np.array_equal(masks.transform(labels, part), labels)
    assert np.array_equal(masks.smile(labels, 0), labels)


@given(faces, parts, st.floats(0, 4), shifts, st.floats(-1, 1))
def test_an_edit_touches_neither_its_input_nor_another_part(labels, part, scale, shift, amount):
    before = labels.copy()
    for edited, result in ((part, masks.transform(labels, part, scale, shift)), (MOUTH, masks.smile(labels, amount))):
        changed = result != labels
        assert ((labels == edited) | (result == edited))[changed].all()
        assert all(
            np.array_equal(result == other, labels == other) for other in FIVE.features.values() if other != edited
        )
        assert (result[changed & (labels == edited)] == SKIN).all()
    assert np.array_equal(labels, before)


@pytest.mark.parametrize("scale", [0.5, 1.5])
@pytest.mark.parametrize("part", [MOUTH, NOSE])
def test_a_part_scales_about_its_own_centre(part, scale):
    old, new = boxes() == part, masks.transform(boxes(), part, scale) == part
    assert new.sum() == old.sum() * scale**2
    assert centre(new) == pytest.approx(centre(old))


def test_each_eye_scales_where_it_is():
    old, new = boxes() == EYES, masks.transform(boxes(), EYES, 1.5) == EYES
    for side in (slice(0, 64), slice(64, 128)):
        assert centre(new[:, side]) == pytest.approx(centre(old[:, side]))


def test_a_shift_goes_right_and_down():
    moved = masks.transform(boxes(), NOSE, shift=(4 / 128, 2 / 128)) == NOSE
    assert centre(moved) - centre(boxes() == NOSE) == pytest.approx([2, 4])


@pytest.mark.parametrize("amount", [-1, 1])
def test_a_smile_widens_the_mouth_and_lifts_its_corners(amount):
    rows, columns = np.nonzero(masks.smile(boxes(), amount) == MOUTH)
    assert np.sign(np.ptp(columns) - 31) == amount
    assert np.sign(rows[columns == 64].mean() - rows[columns == columns.min()].mean()) == amount


def test_a_part_that_is_absent_stays_absent():
    labels = np.full((32, 32), SKIN, np.uint8)
    assert np.array_equal(masks.smile(masks.transform(labels, EYES, 1.5), 1), labels)
