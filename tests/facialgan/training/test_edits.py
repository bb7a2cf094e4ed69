import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from data_prep.drawn import draw_face
from facialgan.labels import PARTS, SKIN
from facialgan.losses import segmentation_loss
from facialgan.training.edits import free_edit, published_edit

FACES = [draw_face(seed, 64)[1] for seed in range(8)]


@given(st.sampled_from(FACES), st.sampled_from(FACES), st.integers(0, 10**6))
def test_a_free_edit_flags_what_it_changed_and_looks_at_both_shapes(labels, donor, seed):
    edit = free_edit(labels, donor, np.random.default_rng(seed))
    for part, flag, (top, bottom, left, right) in zip(PARTS.values(), edit.edited, edit.windows[0], strict=True):
        both = (labels == part) | (edit.target == part)
        assert flag == ((labels == part) != (edit.target == part)).any()
        assert both[max(top, 0) : bottom, max(left, 0) : right].sum() == both.sum()


def test_free_edits_cover_none_to_three_parts():
    counts = {free_edit(FACES[0], FACES[1], np.random.default_rng(seed)).edited.sum() for seed in range(60)}
    assert counts == {0, 1, 2, 3}


def test_an_absent_part_is_never_edited():
    blank = np.full((64, 64), SKIN, np.uint8)
    for seed in range(20):
        for edit in (free_edit, published_edit):
            assert np.array_equal(edit(blank, FACES[0], np.random.default_rng(seed)).target, blank)


@pytest.mark.parametrize(("shift", "borrowed"), [(1, True), (20, False)])
def test_the_published_edit_borrows_one_part_if_it_lies_near(shift, borrowed):
    labels = np.full((64, 64), SKIN, np.uint8)
    for part in PARTS.values():
        labels[15 * part : 15 * part + 5, 10:30] = part
    for seed in range(6):
        edit = published_edit(labels, np.roll(labels, shift, 1), np.random.default_rng(seed))
        changed = [((labels == part) != (edit.target == part)).any() for part in PARTS.values()]
        assert edit.edited.sum() == 1
        assert changed == list(edit.edited & borrowed)
        assert list(edit.windows[0].any(1)) == list(edit.edited)


def test_the_segmentation_loss_looks_only_inside_its_windows():
    logits = torch.zeros(1, 4, 8, 8, requires_grad=True)
    windows = torch.tensor([[[1, 3, 2, 6], [0, 0, 0, 0], [-2, 1, 0, 99]]])
    loss = segmentation_loss(logits, torch.ones(1, 4, 8, 8), windows)
    loss.backward()
    expected = torch.zeros(1, 4, 8, 8, dtype=torch.bool)
    expected[0, 0, 1:3, 2:6] = expected[0, 2, :1] = True
    assert torch.equal(logits.grad != 0, expected)
    assert loss.item() == pytest.approx(np.log(2))
