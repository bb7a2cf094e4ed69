"""A parser takes a highlight on the lower lip for teeth, most often on dark skin. The lips then seem parted."""

import numpy as np

from facialgan.labels import MOUTH, Labels, Scheme
from facialgan.warping.anatomy import whole

NARROW, WIDE = 0.33, 0.6  # of the mouth's width: a narrower opening is never believed, and a wider one always
SUNK = 1.2  # times as much lip above it as below. Of real lips the lower is the thicker


def without_glints(labels: Labels, scheme: Scheme) -> Labels:
    if "lips" not in scheme.numbers or not (inside := labels == MOUTH).any():
        return labels
    mouth = whole(inside | (labels == scheme.numbers["lips"]))[0]
    lips, columns = mouth & ~inside, (mouth & inside).any(0)
    share = columns.sum() / mouth.any(0).sum()
    passed = np.logical_or.accumulate(inside[:, columns])
    above, below = (lips[:, columns] & ~passed).sum(), (lips[:, columns] & passed).sum()
    if share < NARROW or (share < WIDE and above > SUNK * below):
        return np.where(inside, np.uint8(scheme.numbers["lips"]), labels)
    return labels
