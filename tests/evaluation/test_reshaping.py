import cv2
import numpy as np
import pytest

from evaluation.metrics.reshaping import detail, followed

PICTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8), (0, 0), 1)
PIECE = np.pad(np.ones((20, 48), bool), ((54, 54), (40, 40)))


@pytest.mark.parametrize(("done", "expected"), [(1.0, 0), (1.1, 0.5), (1.2, 1)])
def test_followed_is_the_share_of_the_widening_that_was_done(done, expected):
    wider = cv2.warpAffine(PICTURE, np.array([[done, 0, 64 * (1 - done)], [0, 1, 0]]), (128, 128))
    assert followed(PICTURE, wider, PIECE, 1.2) == pytest.approx(expected, abs=0.1)


def test_a_part_that_was_painted_small_and_enlarged_has_lost_its_detail():
    enlarged = cv2.resize(cv2.resize(PICTURE, (32, 32), interpolation=cv2.INTER_AREA), (128, 128))
    assert detail(enlarged, PIECE) < 0.5 * detail(PICTURE, PIECE)
