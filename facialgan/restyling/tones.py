"""Changes of colour that leave every pixel where it is: the hair's colour, the skin's tone and make-up."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from facialgan.data.snapshots import LUMA
from facialgan.masks import Shape
from facialgan.restyling.collage import BARE, Collage
from facialgan.restyling.matting import matte
from facialgan.restyling.planes import Plane, mixed, times
from facialgan.warping.field import ease

CEILING = 1.25
FLOOR = 0.04  # added before a logarithm, so that noise in the shadows does not count as contrast
LEAST = 150  # square units; less of a region says nothing of its colour
BANDS = 9
ZONES = 4  # of make-up
STEEPEST = 3.0  # of a tone curve; a steeper one shows the grain and the blocks of a JPEG


def scaled(person: Collage, gain: Plane) -> Collage:
    detail = person.detail * cv2.merge([gain, gain, np.ones_like(gain)])
    return replace(person, picture=times(person.picture, gain), detail=detail)


def matched(person: Collage, model: Collage, where: Shape, units: float, cover: Plane | None = None) -> Collage:
    """In the broad tones that `model` has in `where`, and in the nearest of those elsewhere."""
    change = person.frame.spread(_log(model.picture) - _log(person.picture), where, units)
    return _shifted(person, change if cover is None else times(change, cover))


def skin_cover(person: Collage) -> Plane:
    """Lips and brows lie in the skin, and take part of its change."""
    return person.frame.blurred(person.shape(*BARE, "brows") + 0.8 * person.shape("lips") + _lenses(person), 1)


def skin_tone(person: Collage) -> np.ndarray | None:
    """Of the cheeks and the nose, where hair and beards are rare, on the scale of `_log`."""
    frame = person.frame
    return _typical(person, person.shape("skin", "nose") & (frame.y > 95) & (frame.y < 175))


def with_skin(person: Collage, tone: np.ndarray, share: float) -> Collage:
    if (own := skin_tone(person)) is None:
        return person
    return _shifted(person, skin_cover(person)[..., None] * (share * (tone - own)).astype(np.float32))


def tinted(person: Collage, model: Collage, names: Sequence[str], share: Plane) -> Collage:
    """These regions take the colour that they have in `model`."""
    own, goal = (_typical(one, one.shape(*names)) for one in (person, model))
    if own is None or goal is None:
        return person
    cover = matte(person, person.shape(*names)).opacity
    return _shifted(person, ((share * cover)[..., None] * (goal - own)).astype(np.float32))


def makeup_of(person: Collage) -> np.ndarray | None:
    """(zones, 3): how each zone differs from the skin, so that a dark and a light face can exchange make-up."""
    if (skin := skin_tone(person)) is None:
        return None
    found = [_typical(person, zone > 0.5, 20) for zone in _zones(person)]
    return np.array([np.full(3, np.nan) if colour is None else colour - skin for colour in found])


def with_makeup(person: Collage, makeup: np.ndarray, share: float) -> Collage:
    if (own := makeup_of(person)) is None:
        return person
    changes = share * np.nan_to_num(makeup - own).clip(-0.8, 0.5).astype(np.float32)
    changes[-1] -= changes[-1] @ LUMA  # the light on a cheek is the room's; only its hue is rouge
    return _shifted(person, np.dstack(_zones(person)) @ changes)


def dye_of(person: Collage) -> np.ndarray | None:
    """(BANDS, 3): the colours of the hair, from its shadows to its highlights."""
    hair = (person.frame.distance_to(~person.shape("hair")) > 2) & person.seen
    if hair.sum() < max(LEAST * person.frame.unit**2, 4 * BANDS):
        return None
    on_head = hair & (person.frame.y < 130)  # what hangs lower is in shadow, or bleached
    pixels = person.picture[on_head if on_head.sum() > hair.sum() / 4 else hair]
    return np.array([band.mean(0) for band in np.array_split(pixels[np.argsort(pixels @ LUMA)], BANDS)])


def dyed(person: Collage, dye: np.ndarray, share: float) -> Collage:
    """The hair takes the dye's brightness and contrast, and at each brightness its hue."""
    if (own := dye_of(person)) is None:
        return person
    before, after = own @ LUMA, dye @ LUMA
    middle, spread = before.mean(), before.std() + 1e-4
    # A dye with no detail of its own, as a seed's, leaves the hair its contrast.
    slope = np.clip(after.std() / spread, 0.8 * np.sqrt((after.mean() + FLOOR) / (middle + FLOOR)), None)
    slope = min(slope, STEEPEST)
    opacity, front, behind = vars(matte(person, person.shape("hair"))).values()
    hair = front + times(person.picture - mixed(behind, front, opacity), opacity)
    change = slope * (hair @ LUMA - middle)
    room = np.where(change > 0, np.float32(min(1.02 - after.mean(), 4 * slope * spread)), np.float32(after.mean()))
    light = after.mean() + room * np.tanh(change / (room + 1e-4))
    ranks = after + 1e-5 * np.arange(len(after))
    tint = cv2.merge(
        [np.interp(light, ranks, column / (after + FLOOR)).astype(np.float32) for column in (dye - after[:, None]).T]
    )
    new = times(tint, light + FLOOR) + light[..., None]
    # At an edge against what is behind, the detail is the contrast between the two.
    old_edge, new_edge = (front - behind) @ LUMA, (front + new - hair - behind) @ LUMA
    edge = np.clip(new_edge * old_edge / (old_edge**2 + 1e-3), 0, 1.5)
    inside = slope * (1 - np.tanh(change / (room + 1e-4)) ** 2)
    gain = 1 + share * ease(4 * opacity) * (mixed(edge, inside, person.frame.blurred(opacity, 1) ** 4) - 1)
    detail = person.detail * cv2.merge([gain.astype(np.float32)] * 2 + [np.ones_like(opacity)])
    return replace(
        person, picture=person.picture + times((new - hair).astype(np.float32), share * opacity), detail=detail
    )


def _zones(person: Collage) -> list[Plane]:
    """Covers of the lips, the lash lines, the lids and the cheeks."""
    frame, skin = person.frame, person.frame.blurred(person.shape("skin"), 0.8)
    eyes, from_eyes = person.shape("eyes"), frame.distance_to(person.shape("eyes"))
    over_eyes = frame.blurred(np.roll(eyes, -round(5 * frame.unit), 0), 4)
    lashes = ease(2 - from_eyes / 1.5) * ease(from_eyes)
    cheeks = np.exp(-(((np.abs(frame.x - 128) - 44) / 18) ** 2) - ((frame.y - 158) / 16) ** 2)
    return [
        frame.blurred(person.shape("lips"), 0.8),
        lashes,
        ease(2.5 * over_eyes) * skin * (1 - lashes),
        cheeks * skin,
    ]


def _lenses(person: Collage) -> Plane:
    """The skin that shows through clear glasses."""
    if not (glasses := person.shape("glasses")).any() or (tone := skin_tone(person)) is None:
        return np.zeros(glasses.shape, np.float32)
    return glasses * ease(2 - 2 * np.abs(_log(person.picture) - tone).max(2))


def _typical(person: Collage, shape: Shape, least: float = LEAST) -> np.ndarray | None:
    if shape.sum() < max(least * person.frame.unit**2, 1):
        return None
    return np.median(_log(person.picture[shape]), 0)


def _log(colours: Plane) -> Plane:
    """Like a logarithm in the shadows. But white is far off too, so that no change of it burns out a highlight."""
    colours = np.clip(colours, 0, 1)
    return np.log((colours + np.float32(FLOOR)) / (np.float32(CEILING) - colours))


def _shifted(person: Collage, change: Plane) -> Collage:
    """By a change of `_log`."""
    odds, gain = person.picture.clip(0, 1) + np.float32(FLOOR), np.exp(change)
    ratio = (CEILING + FLOOR) / (CEILING + FLOOR + odds * (gain - 1))
    result = scaled(person, (gain * ratio**2) @ LUMA)
    return replace(result, picture=person.picture + odds * (gain * ratio - 1))
