import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from evaluation.edits import borrowed
from evaluation.metrics.segmentation import iou
from facialgan.labels import FIVE

maps = arrays(np.uint8, (2, 5, 5), elements=st.integers(0, 4)).map(torch.from_numpy)
parts = st.sampled_from(list(FIVE.features.values()))


@given(maps, maps, parts)
def test_borrowing_changes_one_part_of_a_copy_and_never_adds_one_that_is_absent(labels, donors, part):
    before = labels.clone()
    result = borrowed(labels, part, donors)
    assert torch.equal(labels, before)
    for other in set(FIVE.features.values()) - {part}:
        assert torch.equal(result == other, labels == other)
    for old, new, donor in zip(labels, result, donors, strict=True):
        if part not in old or part not in donor:
            assert torch.equal(old, new)
        else:
            assert (donor[new == part] == part).all()


@given(maps, maps, parts)
def test_iou_is_that_of_the_sets_of_pixels(a, b, part):
    for value, *pair in zip(iou(a, b, part).tolist(), a, b, strict=True):
        x, y = (set(np.flatnonzero(labels == part)) for labels in pair)
        assert abs(value - len(x & y) / max(len(x | y), 1)) < 1e-6
