"""How the face drifts for each slider. Velocities add up, and `flowed` turns their sum into a field."""

from collections.abc import Sequence

import cv2
import numpy as np

from facialgan.warping.anatomy import SIDE, Anatomy, Lips, Shape, distance_to
from facialgan.warping.field import Field, ease, places

Pair = Sequence[float] | np.ndarray  # x and y

# In pixels of the crop: the skin that moves with a part as if it belonged to it, and how far beyond that any moves.
SURROUNDS = {"eyes": (3, 17), "brows": (2, 18), "nose": (2, 22), "mouth": (0, 15), "smile": (3, 28)}
JAW_REACH = 44

# What a smile of 1 does to a neutral face: about the mean of CelebA-HQ's open smiles. Lengths are in half mouths.
WIDENING, CORNER_LIFT, CHEEK_LIFT, NOSE_WIDENING, LID_LIFT = 1.26, 0.32, 0.15, 1.1, 0.1
NEUTRAL_BEND, NEUTRAL_WIDTH = 0.03, 50  # the latter in pixels
STRETCHED_LIPS = 0.85  # of their thickness

X, Y = (np.ascontiguousarray(places(SIDE)[..., axis]) for axis in (0, 1))


def of_piece(anatomy: Anatomy, part: str, piece: Shape, scale: Pair, shift: Pair) -> Field:
    """Stretches `piece` about its centre, and moves it by `shift` pixels."""
    centre, rates, rooted = centre_of(piece), np.log(scale), np.ones(1, np.float32)
    if part == "nose":  # it grows about its tip. Its root is bone between the eyes, and much of who a person is
        _, top, _, height = cv2.boundingRect(piece.view(np.uint8))
        centre, rooted = (centre[0], top + 0.8 * height), ease((Y[:, :1] - top + 2) / (0.65 * height))
    # So that the centre arrives at the shift although the stretch acts on it along the way.
    drift = np.multiply(shift, [rate / np.expm1(rate) if rate else 1 for rate in rates])
    weight = rooted * _weight(anatomy, part, piece, _swept(piece, centre, scale, shift))
    return _velocity(weight, rates[0] * (X - centre[0]) + drift[0], rates[1] * (Y - centre[1]) + drift[1])


def of_lips(anatomy: Anatomy, lips: Lips, thickening: float) -> Field:
    """Each lip grows away from its inner edge, so the teeth keep their size."""
    piece, columns = anatomy.pieces["mouth"][0], np.arange(SIDE)
    upper, lower = (np.interp(columns, lips.columns, edge) for edge in (lips.upper, lips.lower))
    weight = _weight(anatomy, "mouth", piece, _swept(piece, centre_of(piece), (1, thickening), (0, 0)))
    return _velocity(weight, 0, np.log(thickening) * (Y - np.clip(Y, upper, lower)))


def of_jaw(anatomy: Anatomy, scale: Pair, shift: Pair) -> Field:
    """The outline below the cheekbones widens, and the chin lengthens, around features that stay."""
    features = anatomy.area_of("nose", "mouth", "eyes")
    mouth = centre_of(anatomy.pieces["mouth"][0])[1] if anatomy.pieces["mouth"] else 0.73 * SIDE
    lower = anatomy.face & (0.55 * SIDE < Y)
    if not lower.any():
        return np.zeros((SIDE, SIDE, 2), np.float32)
    centre = centre_of(lower)[0], mouth
    outside = distance_to(_swept(lower, centre, scale, shift))
    to_features, to_outline = distance_to(features), distance_to(~anatomy.face)
    weight = ease(1 - outside / JAW_REACH) * ease(to_features / np.maximum(to_features + 0.7 * to_outline, 14))
    weight *= ease((Y - 0.42 * SIDE) / (mouth - 0.34 * SIDE))
    below = np.logaddexp(0, (Y - mouth) / 6) * 6
    velocity = _velocity(weight, np.log(scale[0]) * (X - centre[0]) + shift[0], np.log(scale[1]) * below + shift[1])
    return np.asarray(cv2.GaussianBlur(velocity, (0, 0), 3), np.float32)  # or it would copy each dent of the labels


def of_smile(anatomy: Anatomy, lips: Lips, amount: float) -> Field:
    """The corners go out and up, and take the cheeks, the wings of the nose and the lower lids with them."""
    piece, half = anatomy.pieces["mouth"][0], lips.width / 2
    middle, level = lips.columns[0] + half, float(lips.upper[0] + lips.upper[-1]) / 2
    # On a turned head the nearer corner travels farther.
    axis = middle
    if anatomy.pieces["nose"]:
        axis += float(np.clip(0.5 * (centre_of(anatomy.pieces["nose"][0])[0] - middle), -0.4 * half, 0.4 * half))
    across = np.clip((X[:1] - middle) / half, -1.25, 1.25)
    lift = half * (
        CORNER_LIFT + (amount > 0) * np.clip(NEUTRAL_BEND - lips.bend, 0, 0.1)
    )  # corners that droop have farther to go
    widening = WIDENING * np.clip(NEUTRAL_WIDTH / lips.width, 0.8, 1.2) ** 0.5  # pursed lips have farther to go
    swept = _swept(piece, (axis, level), (widening ** max(amount, 0), 1), (0, -amount * lift))
    outwards = np.log(widening) * (across * half + middle - axis)
    velocity = _velocity(_weight(anatomy, "smile", piece, swept), outwards, -lift * across**2 / 1.2)
    velocity += of_lips(anatomy, lips, STRETCHED_LIPS)
    inside = ease(distance_to(~anatomy.face) / 12) * ease(distance_to(anatomy.area_of("eyes", "mouth")) / 12)
    for side in (-1, 1):
        cheek = inside * _blob((middle + 1.45 * side * half, level - 1.2 * half), (0.7 * half, 0.7 * half))
        velocity += _velocity(cheek, 0.4 * side * CHEEK_LIFT * half, -CHEEK_LIFT * half)
    for nose in anatomy.pieces["nose"]:
        left, top, width, height = cv2.boundingRect(nose.view(np.uint8))
        centre = left + width / 2, top + 0.85 * height
        wings = _blob(centre, (0.65 * width, 0.22 * height)) * 1.3
        velocity += _velocity(wings, np.log(NOSE_WIDENING) * (X - centre[0]), -0.12 * np.abs(X - centre[0]) / 2)
    for eye in anatomy.pieces["eyes"]:
        left, top, width, height = cv2.boundingRect(eye.view(np.uint8))
        lid = _blob((left + width / 2, top + height + 4), (0.45 * width, 4))
        velocity += _velocity(lid, 0, -LID_LIFT * half)
    return velocity * np.float32(amount)


def centre_of(shape: Shape) -> tuple[float, float]:
    moments = cv2.moments(shape.view(np.uint8), True)
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def _velocity(weight: np.ndarray, x: np.ndarray | float, y: np.ndarray | float) -> Field:
    return np.asarray(cv2.merge([(weight * speed).astype(np.float32) for speed in (x, y)]), np.float32)


def _blob(centre: Pair, spread: Pair) -> np.ndarray:
    """Like a Gaussian, but zero from 2.5 spreads on."""
    x, y = (X[:1] - centre[0]) / (2.5 * spread[0]), (Y[:, :1] - centre[1]) / (2.5 * spread[1])
    height = np.maximum((1 - x**2).astype(np.float32) - (y**2).astype(np.float32), 0)
    return height * height * height  # a power takes ten times as long


def _swept(shape: Shape, centre: Pair, scale: Pair, shift: Pair) -> Shape:
    """All that a shape covers on its way."""
    swept = shape.copy()
    for share in (0.5, 1):
        factors = np.power(scale, share)
        matrix = np.column_stack([np.diag(factors), (1 - factors) * centre + share * np.array(shift)])
        swept |= cv2.warpAffine(shape.view(np.uint8), matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST) > 0
    return swept


def _weight(anatomy: Anatomy, part: str, piece: Shape, swept: Shape) -> np.ndarray:
    """1 along the piece's way, falling to 0 at the other parts, beyond the face's outline, and at the part's reach."""
    margin, reach = SURROUNDS.get(part, SURROUNDS["brows"])
    travelled, to_piece = distance_to(swept), distance_to(piece)
    others = [other for pieces in anatomy.pieces.values() for other in pieces if other is not piece]
    fixed = np.logical_or.reduce([*others, (anatomy.beyond_face > 4) & (to_piece > 10)])
    if part in ("eyes", "brows"):
        fixed &= ~(anatomy.shape("nose") & (0.55 * SIDE > Y))  # the bridge is plain skin, and may give
    to_fixed = distance_to(fixed)
    # A part that runs into another stops short of it, and leaves the skin between them some room.
    along = (travelled <= margin) & (to_fixed > 0.8 * to_piece + 1)
    away = distance_to(along | piece)
    weight = ease(1 - away / np.maximum(np.minimum(reach, away + to_fixed - 1), 1))
    return cv2.GaussianBlur(weight, (0, 0), 1.2)
