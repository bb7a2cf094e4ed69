import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from data_prep.drawn import draw_face
from facialgan.data.manifest import UNKNOWN
from facialgan.labels import FIVE, MOUTH, SKIN
from facialgan.recipes.inpainting.batch import free_edit
from facialgan.recipes.published.batch import published_edit
from facialgan.recipes.published.losses import segmentation_loss

FACES = [draw_face(seed, 64)[1] for seed in range(8)]
EVEN = [0.25] * 4


@given(st.sampled_from(FACES), st.sampled_from(FACES), st.integers(0, 10**6))
def test_a_free_edit_flags_what_it_changed(labels, donor, seed):
    target, edited, _ = free_edit(labels, donor, 0, EVEN, np.random.default_rng(seed), FIVE)
    assert list(edited) == [((labels == part) != (target == part)).any() for part in FIVE.features.values()]


def edits(smiles, donor=FACES[1]):
    return [free_edit(FACES[0], donor, smiles, EVEN, np.random.default_rng(seed), FIVE) for seed in range(80)]


def test_free_edits_cover_none_to_three_parts():
    assert {edited.sum() for _, edited, _ in edits(0)} == {0, 1, 2, 3}


@pytest.mark.parametrize("own", [0, 1])
def test_a_smile_follows_the_mouth(own):
    def width(labels):
        return (labels == MOUTH).any(0).sum()

    turned = [width(target) - width(FACES[0]) for target, _, smile in edits(own) if smile == 1 - own]
    assert turned
    assert all(change < 0 if own else change > 0 for change in turned)
    assert {smile for *_, smile in edits(own)} == {UNKNOWN, 1 - own}


def test_an_absent_part_is_never_edited():
    blank = np.full((64, 64), SKIN, np.uint8)
    for random in map(np.random.default_rng, range(20)):
        for target, *_ in (
            free_edit(blank, FACES[0], 0, EVEN, random, FIVE),
            published_edit(blank, FACES[0], random, FIVE),
        ):
            assert np.array_equal(target, blank)


@pytest.mark.parametrize(("shift", "borrowed"), [(1, True), (20, False)])
def test_the_published_edit_borrows_one_part_if_it_lies_near(shift, borrowed):
    labels = np.full((64, 64), SKIN, np.uint8)
    for part in FIVE.features.values():
        labels[15 * part : 15 * part + 5, 10:30] = part
    for seed in range(6):
        target, edited, windows = published_edit(labels, np.roll(labels, shift, 1), np.random.default_rng(seed), FIVE)
        changed = [((labels == part) != (target == part)).any() for part in FIVE.features.values()]
        assert edited.sum() == 1
        assert changed == list(edited & borrowed)
        assert list(windows[0].any(1)) == list(edited)


def test_the_segmentation_loss_looks_only_inside_its_windows():
    logits = torch.zeros(1, 4, 8, 8, requires_grad=True)
    windows = torch.tensor([[[1, 3, 2, 6], [0, 0, 0, 0], [-2, 1, 0, 99]]])
    loss = segmentation_loss(logits, torch.ones(1, 4, 8, 8), windows)
    loss.backward()
    expected = torch.zeros(1, 4, 8, 8, dtype=torch.bool)
    expected[0, 0, 1:3, 2:6] = expected[0, 2, :1] = True
    assert torch.equal(logits.grad != 0, expected)
    assert loss.item() == pytest.approx(np.log(2))
