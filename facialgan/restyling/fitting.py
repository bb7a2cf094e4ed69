"""Bending the person who lends a style to the head that is to wear it."""

from dataclasses import dataclass

import cv2
import numpy as np

from facialgan.restyling.collage import FACE, LENT, NONE, OWN, REGIONS, Collage
from facialgan.restyling.planes import Plane

CENTRE = np.array([128.0, 140.0])  # of a face in its crop
ANGLES = np.radians(np.arange(-20, 201, 10))  # from one temple, by the chin, to the other
RAYS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
STEPS = np.arange(30.0, 125.0)  # along a ray
FARTHEST = 22  # that an outline is moved
BEND, STIFFNESS = 26, 0.15
BY_HAIR = 0.3  # the weight of an outline that is only the edge of the hair
ROUNDED, HANGING = 10, 120  # how slowly cut hair narrows beyond the edge: on the head, and below it
TURNED = 3  # how far the nose must be off the middle for a head to look one way


@dataclass(frozen=True)
class Fit:
    lender: Collage  # in the frame of the wearer
    places: Plane  # (H, W, 2): where each pixel lies in the lender's own frame


def fitted(lender: Collage, wearer: Collage) -> Fit:
    """The outlines of the two faces come to coincide. A lender who looks the other way is mirrored."""
    (ours, our_trust), (theirs, their_trust) = _outline(wearer), _outline(lender)
    turns = _turn(wearer, ours), _turn(lender, theirs)
    if mirrored := turns[0] * turns[1] < 0 and abs(turns[0] - turns[1]) > 2 * TURNED:
        theirs, their_trust = theirs[::-1], their_trust[::-1]
    points, trust = CENTRE + RAYS * ours[:, None], our_trust * their_trust
    moves = RAYS * np.clip(theirs - ours, -FARTHEST, FARTHEST)[:, None]

    # The whole head is moved sideways and widened; what that leaves is bent locally.
    basis = np.column_stack([np.ones(len(points)), (points[:, 0] - CENTRE[0]) / 64])
    weights = trust * RAYS[:, 0] ** 2
    shift, stretch = np.linalg.solve(basis.T * weights @ basis + np.diag([0.3, 2]), basis.T * weights @ moves[:, 0])
    moves[:, 0] -= basis @ (shift, stretch) * RAYS[:, 0] ** 2
    kernel = np.exp(((points[:, None] - points) ** 2).sum(2) / (-2 * BEND**2))
    pulls = np.linalg.solve(kernel + np.diag(STIFFNESS / (trust**2 + 1e-4)), moves).astype(np.float32)
    frame, own = wearer.frame, lender.frame
    across = np.exp((frame.x.T - points[:, 0]) ** 2 / (-2 * BEND**2)).astype(np.float32)
    down = np.exp((frame.y - points[:, 1]) ** 2 / (-2 * BEND**2)).astype(np.float32)
    x = frame.x + shift + stretch * np.clip((frame.x - CENTRE[0]) / 64, -1.5, 1.5) + down * pulls[:, 0] @ across.T
    x, y = 2 * CENTRE[0] - x if mirrored else x, frame.y + down * pulls[:, 1] @ across.T
    places = cv2.merge([(x * own.unit + own.left - 0.5).astype(np.float32), y * own.unit + own.top - 0.5])
    return Fit(_moved(lender, np.asarray(places, np.float32), wearer), np.asarray(places, np.float32))


def _moved(lender: Collage, places: Plane, wearer: Collage) -> Collage:
    """Hair that the edge of its photo cuts off is rounded off in the mirror image."""

    def at(values: np.ndarray, interpolation: int, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
        return cv2.remap(values, places, None, interpolation, borderMode=border)

    frame, regions = wearer.frame, at(lender.regions, cv2.INTER_NEAREST)
    seen = at(lender.seen.view(np.uint8), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT).view(bool)
    detail = at(lender.detail, cv2.INTER_LINEAR)[..., [LENT, OWN, NONE]].copy()
    if not seen.all():
        beyond, hair = frame.distance_to(seen), regions == REGIONS["hair"]
        _, cut_at = cv2.distanceTransformWithLabels(
            (~seen).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        depth = frame.distance_to(~hair)
        depth = np.minimum(depth, np.concatenate([[0], depth[seen]]).take(cut_at.astype(np.intp)))
        slowness = np.where(frame.y > CENTRE[1] + 60, HANGING, ROUNDED)
        lost = np.where(hair, depth < beyond**2 / slowness, beyond > FARTHEST)
        regions[lost] = REGIONS["background"]
        seen = ~lost & (hair | (beyond <= FARTHEST))
    return Collage(frame, at(lender.picture, cv2.INTER_CUBIC).clip(0, 1), regions, detail, seen)


def _outline(person: Collage) -> tuple[np.ndarray, np.ndarray]:
    """How far each ray runs within the face, and how far that can be taken for the shape of the head."""
    frame = person.frame
    places = (CENTRE + RAYS[:, None] * STEPS[:, None]) * frame.unit + (frame.left, frame.top) - 0.5
    face, hair = (
        cv2.remap(shape.astype(np.float32), places.astype(np.float32), None, cv2.INTER_LINEAR)
        for shape in (person.shape(*FACE), person.shape("hair", "hat"))
    )
    inside = face.sum(1)
    hidden = hair[np.arange(len(RAYS)), np.minimum(inside.astype(int) + 3, len(STEPS) - 1)] > 0.5
    return STEPS[0] + inside, np.where(hidden, np.where(RAYS[:, 1] < 0.1, BY_HAIR / 2, BY_HAIR), 1) * (inside > 5)


def _turn(person: Collage, radii: np.ndarray) -> float:
    """How far the nose is to the right of the middle of the cheeks."""
    if not len(columns := np.nonzero(person.shape("nose"))[1]):
        return 0.0
    cheeks = (RAYS[:, 1] > 0) & (RAYS[:, 1] < 0.6)
    return float(person.frame.x[0, columns].mean() - CENTRE[0] - (RAYS[:, 0] * radii)[cheeks].mean())
