from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facialgan import masks
from facialgan.labels import BACKGROUND, MOUTH, NOSE, SKIN
from facialgan.warping.anatomy import SIDE, Anatomy, distance_to
from facialgan.warping.deformation import Deformation
from facialgan.warping.field import carried, places
from facialgan.warping.reshape import Reshape, parts_of
from tests.retouched import SCHEME, drawn_anatomy, drawn_seed

quick = settings(max_examples=20, deadline=None, derandomize=True)
scales, shifts = (st.tuples(*[st.floats(*limits)] * 2) for limits in (masks.SCALE_RANGE, masks.SHIFT_RANGE))
per_part = st.sampled_from(parts_of(SCHEME))
sliders = st.builds(Reshape, st.dictionaries(per_part, scales), st.dictionaries(per_part, shifts), st.floats(-1, 1))

NEUTRAL, SMILING = (drawn_anatomy(drawn_seed(smiling)) for smiling in (False, True))


def slid(anatomy, parts_lips=True, **options):
    return Deformation(anatomy).slid(Reshape(**options), parts_lips)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@quick
@given(st.integers(0, 5), st.booleans(), sliders)
def test_no_slider_folds_the_picture(seed, merged, reshape):
    field = Deformation(drawn_anatomy(seed, merged)).slid(reshape, parts_lips=False).field
    if field is not None:
        (xy, xx), (yy, yx) = (np.gradient(axis) for axis in np.moveaxis(places(SIDE) + field, 2, 0))
        assert (xx * yy - xy * yx)[8:-8, 8:-8].min() > 0


@quick
@given(sliders, st.floats(-1, 1), st.integers(100, 156))
def test_a_straw_and_a_neighbour_stay_whatever_is_asked(reshape, opening, column):
    labels, neighbour = NEUTRAL.labels.copy(), np.zeros((SIDE, SIDE), bool)
    labels[195:, column : column + 5], neighbour[90:, 205:] = BACKGROUND, True
    anatomy = Anatomy.among(neighbour, NEUTRAL.crop, labels, SCHEME)
    field = Deformation(anatomy).slid(replace(reshape, open_mouth=opening), parts_lips=True).field
    assert anatomy.in_front[195:235, column : column + 5].all()
    assert field is None or not field[anatomy.in_front | neighbour].any()


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("part", ["eyes", "nose", "mouth"])
@pytest.mark.parametrize("scale", [(1.2, 1.0), (1.0, 0.8), (0.8, 0.8)])
def test_a_part_takes_the_width_and_the_height_that_were_asked(merged, part, scale):
    before = drawn_anatomy(drawn_seed(False), merged)
    field = slid(before, scale={part: scale}).field
    for piece in before.pieces[part]:
        points = np.argwhere(piece)[:, ::-1]
        points = points[len(points) // 2 :] if part == "nose" else points  # its root stays
        assert carried(points, field).std(0) / points.std(0) == pytest.approx(scale, abs=0.06)


@pytest.mark.parametrize("merged", [False, True])
def test_the_eyes_leave_the_brows(merged):
    moves = np.linalg.norm(slid(drawn_anatomy(drawn_seed(False), merged), scale={"eyes": 1.15}).field, axis=2)
    assert moves[NEUTRAL.shape("eyes")].max() > 2
    assert moves[NEUTRAL.shape("brows")].mean() < 0.15


def test_the_jaw_narrows_around_a_mouth_that_stays():
    after = slid(NEUTRAL, scale={"jaw": (0.85, 1)}).result
    assert after.face[200].sum() / NEUTRAL.face[200].sum() == pytest.approx(0.85, abs=0.04)
    assert iou(after.shape("lips"), NEUTRAL.shape("lips")) > 0.95


def test_lips_thicken_around_teeth_that_keep_their_size():
    after = slid(SMILING, scale={"lips": (1, 1.4)}).result
    assert after.shape("lips").sum() > 1.2 * SMILING.shape("lips").sum()
    assert iou(after.shape("mouth"), SMILING.shape("mouth")) > 0.9


@pytest.mark.parametrize("slider", ["smile", "open_mouth"])
def test_every_step_of_a_slider_has_its_small_effect(slider):
    corners = np.array([[NEUTRAL.lips.columns[0], NEUTRAL.lips.upper[0]], [128, NEUTRAL.lips.lower.max() + 6]])
    path = [corners, *(carried(corners, slid(NEUTRAL, **{slider: n / 20}).field) for n in range(1, 21))]
    steps = np.abs(np.diff(path, axis=0)).max((1, 2))
    assert 0.1 < steps.min() <= steps.max() < 1.5


def test_a_mouth_opens_and_closes():
    assert slid(NEUTRAL, open_mouth=1).result.lips.gap == pytest.approx(0.3 * NEUTRAL.lips.width, abs=2)
    assert slid(SMILING, open_mouth=-0.5).result.lips.gap == pytest.approx(SMILING.lips.gap / 2, abs=1.5)
    assert not slid(SMILING, open_mouth=-1).result.shape("mouth").any()
    assert slid(NEUTRAL, smile=1).opening
    assert not slid(NEUTRAL, smile=1, parts_lips=False).opening


@settings(quick, max_examples=10)
@given(st.integers(0, 5), st.integers(0, 5), st.sampled_from([MOUTH, NOSE]))
def test_a_part_takes_a_painted_shape_and_distant_pixels_stay(seed, donor, part):
    before = drawn_anatomy(seed, merged=True)
    painted = masks.redraw(before.labels, part, drawn_anatomy(donor, merged=True).labels == part)
    deformation = Deformation(before).following(replace(before, labels=painted), parts_lips=False)
    assert iou(deformation.result.labels == part, painted == part) > 0.88
    assert deformation.field is None or not deformation.field[:80].any()


def test_a_painted_outline_moves_the_jaw_on_that_side_alone():
    trimmed = (distance_to(~NEUTRAL.face) < 7) & NEUTRAL.shape("skin")
    trimmed[:170] = trimmed[:, 110:] = False
    target = replace(NEUTRAL, labels=np.where(trimmed, np.uint8(BACKGROUND), NEUTRAL.labels))
    deformation = Deformation(NEUTRAL).following(target, parts_lips=True)
    assert (deformation.result.labels[trimmed] == SKIN).mean() < 0.2
    assert np.abs(deformation.field[:, 170:]).max() < 0.1


def test_an_opening_that_is_painted_between_the_lips_parts_them():
    labels, row = NEUTRAL.labels.copy(), round(NEUTRAL.lips.upper.mean())
    labels[row - 3 : row + 4, 112:144] = MOUTH
    opening = Deformation(NEUTRAL).following(replace(NEUTRAL, labels=labels), parts_lips=True).opening
    assert 4 < opening.lips.gap < 9


@quick
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 4, 32]), sliders)
def test_labels_of_no_face_at_all_give_a_finite_field(seed, cells, reshape):
    noise = np.random.default_rng(seed).integers(len(SCHEME.parts), size=(2, cells, cells), dtype=np.uint8)
    before, target = (replace(NEUTRAL, labels=masks.resized(labels, SIDE)) for labels in noise)
    start = Deformation(before).following(target, True) if cells < 32 else Deformation(before)
    field = start.slid(reshape, parts_lips=True).field
    assert field is None or np.isfinite(field).all()
