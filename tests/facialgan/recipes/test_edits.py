import numpy as np
import pytest
import torch

from data_prep.drawn import draw_face
from facialgan.labels import FIVE, SKIN
from facialgan.recipes.published.batch import published_edit
from facialgan.recipes.published.losses import segmentation_loss

FACES = [draw_face(seed, 64)[1] for seed in range(8)]


def test_an_absent_part_is_never_edited():
    blank = np.full((64, 64), SKIN, np.uint8)
    for random in map(np.random.default_rng, range(20)):
        assert np.array_equal(published_edit(blank, FACES[0], random, FIVE)[0], blank)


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
