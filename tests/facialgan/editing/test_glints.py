import numpy as np
import pytest

from facialgan.editing.glints import without_glints
from facialgan.labels import MOUTH
from tests.retouched import SCHEME


@pytest.mark.parametrize(
    ("top", "width", "believed"),
    [(5, 40, True), (5, 20, True), (12, 40, True), (12, 20, False), (5, 8, False)],
    ids=["teeth", "a pout", "a thick upper lip", "a glint on the lower lip", "a speck"],
)
def test_an_opening_that_is_narrow_and_low_is_a_highlight(top, width, believed):
    closed = np.zeros((64, 64), np.uint8)
    closed[20:40, 7:57] = SCHEME.numbers["lips"]
    labels = closed.copy()
    labels[20 + top : 24 + top, 32 - width // 2 : 32 + width // 2] = MOUTH
    assert np.array_equal(without_glints(labels, SCHEME), labels if believed else closed)
