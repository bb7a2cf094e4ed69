"""The field that takes a face's parts to the shapes of a painted mask."""

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from facialgan.warping import motions
from facialgan.warping.anatomy import SIDE, Anatomy, Shape, distance_to
from facialgan.warping.field import Field, carried, ease, flowed, then

SPREADS = (18, 12, 10, 6, 4, 3)  # pixels; each pass bends the outlines more finely
SMOOTH_JAW = 10  # in finer passes the silhouette holds still, or it would copy each wobble of the brush
POINTS = 48  # of each outline, in each direction
STIFFNESS = 0.3
REACH = 36  # pixels from the paint, beyond which nothing moves


def following(source: Anatomy, target: Anatomy) -> Field:
    """First each changed piece is stretched and moved as a whole, as by sliders. Then its outline is bent."""
    pairs, velocity = [(source.face, target.face)], np.zeros((SIDE, SIDE, 2), np.float32)
    around = [(source.shape(name), target.shape(name)) for name in ("hair", "ears")]
    pairs += [(before, after) for before, after in around if (before != after).any()]  # or they would hold the jaw
    pairs = [(before, after) for before, after in pairs if before.any() and after.any()]
    silhouettes = len(pairs)
    for part, pieces in source.pieces.items():
        for piece, wanted in matched(pieces, target.pieces[part]):
            pairs.append((piece, wanted))
            if (piece != wanted).any():
                before, after = (np.argwhere(shape)[:, ::-1] for shape in (piece, wanted))
                scale = (after.std(0) + 0.3) / (before.std(0) + 0.3)
                velocity += motions.of_piece(source, part, piece, scale, after.mean(0) - before.mean(0))
    field = flowed(velocity)
    if not (painted := np.any([np.zeros((SIDE, SIDE), bool), *(before != after for before, after in pairs)], 0)).any():
        return field
    near = ease(2 - 2 * distance_to(painted) / REACH)[..., None]
    outlines = [(_outline(before), _outline(after)) for before, after in pairs]
    ends = np.cumsum([len(before) for before, _ in outlines])[:-1]
    points = carried(np.concatenate([before for before, _ in outlines]), field)
    for spread in SPREADS:
        pulls = [
            _pulls(now, after if spread >= SMOOTH_JAW or number >= silhouettes else now)
            for number, (now, (_, after)) in enumerate(zip(np.split(points, ends), outlines, strict=True))
        ]
        step = flowed(near * _smooth(np.concatenate(pulls), spread))
        field, points = then(field, step), carried(points, step)
    return field


def matched(pieces: list[Shape], wanted: list[Shape]) -> list[tuple[Shape, Shape]]:
    """A piece that was painted out, or painted where there was none, has no partner."""
    if len(pieces) == len(wanted) or not (pieces and wanted):
        return list(zip(pieces, wanted, strict=False))
    distances = cdist(*([motions.centre_of(shape) for shape in shapes] for shapes in (pieces, wanted)))
    before, after = np.unravel_index(distances.argmin(), distances.shape)
    return [(pieces[before], wanted[after])]


def _outline(shape: Shape) -> np.ndarray:
    contours, _ = cv2.findContours(shape.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.concatenate(contours)[:, 0].astype(np.float64)


def _pulls(now: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Rows of a point and where it should go. Matching both ways reaches into bumps as well as dents."""
    ours, theirs = (points[:: max(min(len(points) // POINTS, 6), 1)] for points in (now, wanted))
    onwards, back = wanted[KDTree(wanted).query(ours)[1]], now[KDTree(now).query(theirs)[1]]
    return np.block([[ours, onwards], [back, theirs]])


def _smooth(pulls: np.ndarray, spread: float) -> Field:
    """Kernel ridge regression, with the pulls pooled in cells so that there are some hundreds at most."""
    _, cells, counts = np.unique(pulls[:, :2] // (0.6 * spread) @ (1, SIDE), return_inverse=True, return_counts=True)
    pooled = np.column_stack([np.bincount(cells, column) / counts for column in pulls.T])
    points, moves = pooled[:, :2], pooled[:, 2:] - pooled[:, :2]
    kernel = np.exp(cdist(points, points, "sqeuclidean") / (-2 * spread**2))
    weights = np.linalg.solve(kernel + STIFFNESS * np.eye(len(points)), moves)
    across, down = (np.exp((np.arange(SIDE)[:, None] - axis) ** 2 / (-2 * spread**2)) for axis in points.T)
    return np.dstack([(down * column) @ across.T for column in weights.T]).astype(np.float32)
