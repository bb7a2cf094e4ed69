"""The light and shade of a smile."""

import numpy as np

from facialgan.painting import folds, teeth
from tests.retouched import drawn_anatomy, drawn_seed

FACE = drawn_anatomy(drawn_seed(smiling=True))


def test_the_folds_run_outside_the_corners_of_the_mouth_and_spare_the_forehead():
    change, lips = folds.of_a_smile(FACE), FACE.lips
    row = change[round(lips.upper[0])]
    left, right = row[:128].argmin(), 128 + row[128:].argmin()
    assert lips.columns[0] - 12 < left < lips.columns[0] and lips.columns[-1] < right < lips.columns[-1] + 12
    assert max(row[left], row[right]) < -0.05
    assert not change[:110].any()


def test_new_teeth_take_warmth_from_the_face_and_recede_but_own_teeth_keep_their_light():
    window, lips = teeth.window(FACE.lips), FACE.lips
    brown = np.full((*teeth.SIZE[::-1], 3), (0.4, 0.26, 0.18), np.float32)
    grey, canvas = np.full_like(brown, 0.6), teeth.canvas(brown, window, lips, lips.upper, 0)
    lit, (rows, columns) = teeth.lit(grey, canvas), np.nonzero(canvas.guides[..., 0] == 1)
    middle, corner = lit[int(np.median(rows)), int(np.median(columns))], lit[rows, columns][columns.argmin()]
    assert middle[0] > 1.2 * middle[2] and corner.sum() < 0.9 * middle.sum()
    assert np.array_equal(lit[0], grey[0])
    assert np.array_equal(teeth.lit(grey, teeth.canvas(brown, window, lips, lips.lower - 1, 0)), grey)
