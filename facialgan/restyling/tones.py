"""Changes of colour that leave every pixel where it is: the skin's tone, make-up and tints."""

import numpy as np

from facialgan.data.snapshots import LUMA
from facialgan.masks import Shape
from facialgan.restyling.collage import BARE, CHEEKS, MIDDLE, Collage
from facialgan.restyling.matting import matte
from facialgan.restyling.planes import Plane, times
from facialgan.warping.field import ease

CEILING = 1.5  # of `_log`
FLOOR = 0.04  # added before a logarithm, so that noise in the shadows does not count as contrast
LEAST = 150  # square units; less of a region says nothing of its colour
TINT = 1.5  # the most that a tint changes the brightness, or the person would seem lit from another room
LIGHTEST = 7  # the gain in the shadows, beyond which they are all noise
ZONES = 4  # of make-up


def scaled(person: Collage, gain: Plane) -> Collage:
    return person.toned(times(person.picture, gain), gain)


def matched(person: Collage, model: Collage, where: Shape, units: float, cover: Plane | None = None) -> Collage:
    """In the broad tones that `model` has in `where`, and in the nearest of those elsewhere."""
    change = person.frame.spread(_log(model.picture) - _log(person.picture), where, units)
    return _shifted(person, change if cover is None else times(change, cover))


def skin_cover(person: Collage) -> Plane:
    """The features lie in the skin, and take part of its change."""
    features = 0.8 * person.shape("lips") + 0.3 * person.shape("eyes", "mouth") + _lenses(person)
    return person.frame.blurred(person.shape(*BARE, "brows") + features, 1)


def skin_tone(person: Collage) -> np.ndarray | None:
    """Of the cheeks and the nose, where hair and beards are rare."""
    frame = person.frame
    return _typical(person, person.shape("skin", "nose") & (frame.y > 95) & (frame.y < CHEEKS))


def with_skin(person: Collage, tone: np.ndarray, share: float) -> Collage:
    if (own := skin_tone(person)) is None:
        return person
    return _towards(person, own, tone, share * skin_cover(person))


def with_tinted_backdrop(person: Collage, model: Collage, share: Plane) -> Collage:
    """It takes the hue that it has in `model`."""
    own, goal = (_typical(one, one.shape("background")) for one in (person, model))
    if own is None or goal is None:
        return person
    light = goal @ LUMA + 1e-3
    goal = goal / light * np.clip(light, own @ LUMA / TINT, own @ LUMA * TINT)
    return _towards(person, own, goal, share * matte(person, person.shape("background")).opacity)


def makeup_of(person: Collage) -> np.ndarray | None:
    """(zones, 3): how each zone differs from the skin, so that a dark and a light face can exchange make-up."""
    if (skin := skin_tone(person)) is None:
        return None
    found = [_typical(person, zone > 0.5, 20) for zone in _zones(person)]
    return np.array([np.full(3, np.nan) if colour is None else _log(colour) - _log(skin) for colour in found])


def with_makeup(person: Collage, makeup: np.ndarray, share: float) -> Collage:
    if (own := makeup_of(person)) is None:
        return person
    changes = share * np.nan_to_num(makeup - own).clip(-0.8, 0.5).astype(np.float32)
    changes[-1] -= changes[-1] @ LUMA  # the light on a cheek is the room's; only its hue is rouge
    changes[-1] = changes[-1].clip(-0.12, 0.12)
    return _shifted(person, np.dstack(_zones(person)) @ changes)


def _zones(person: Collage) -> list[Plane]:
    """Covers of the lips, the lash lines, the lids and the cheeks."""
    frame, skin = person.frame, person.frame.blurred(person.shape("skin"), 0.8)
    eyes, from_eyes = person.shape("eyes"), frame.distance_to(person.shape("eyes"))
    over_eyes = frame.blurred(np.roll(eyes, -round(5 * frame.unit), 0), 4)
    lashes = ease(2 - from_eyes / 1.5) * ease(from_eyes)
    cheeks = np.exp(-(((np.abs(frame.x - MIDDLE) - 44) / 18) ** 2) - ((frame.y - 158) / 16) ** 2)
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
    return glasses * ease(2 - 2 * np.abs(_log(person.picture) - _log(tone)).max(2))


def _typical(person: Collage, shape: Shape, least: float = LEAST) -> np.ndarray | None:
    if shape.sum() < max(least * person.frame.unit**2, 1):
        return None
    return np.median(person.picture[shape], 0)


def _towards(person: Collage, own: np.ndarray, goal: np.ndarray, cover: Plane) -> Collage:
    """From one typical colour to another: the brightness first, then the hue.

    A gain for each channel would burn highlights out, and turn a pale one on ruddy skin blue.
    """
    (before, after), light = np.clip([own @ LUMA, goal @ LUMA], 0.03, 0.95), (person.picture @ LUMA).clip(0.01, 0.99)
    if after < before:
        gain = slope = np.full_like(light, after / before)
    else:
        power = np.float32(min(np.log(1 - after) / np.log(1 - before), LIGHTEST))
        gain, slope = (1 - (1 - light) ** power) / light, power * (1 - light) ** (power - 1)
    old_hue, new_hue = (own - own @ LUMA) * after / before, goal - goal @ LUMA
    kept = np.float32(min(np.linalg.norm(new_hue) / (np.linalg.norm(old_hue) + 1e-4), 1))
    grey = (person.picture @ LUMA * gain)[..., None]
    added = np.minimum(grey / np.float32(after), 1) * (new_hue - kept * old_hue).astype(np.float32)
    picture = grey + kept * (times(person.picture, gain) - grey) + added
    return person.covered(picture, person.toned(picture, slope).detail, cover)


def _log(colours: Plane) -> Plane:
    """Like a logarithm in the shadows. But white is far off too, so that no change of it burns out a highlight."""
    colours = np.clip(colours, 0, 1)
    return np.log((colours + np.float32(FLOOR)) / (np.float32(CEILING) - colours))


def _shifted(person: Collage, change: Plane) -> Collage:
    """By a change of `_log`."""
    odds, gain = person.picture.clip(0, 1) + np.float32(FLOOR), np.exp(change)
    ratio = (CEILING + FLOOR) / (CEILING + FLOOR + odds * (gain - 1))
    return person.toned(person.picture + odds * (gain * ratio - 1), (gain * ratio**2) @ LUMA)
