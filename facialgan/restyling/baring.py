"""Taking hair off a person, and filling in what it hid."""

from dataclasses import replace

import cv2
import numpy as np

from facialgan.data.snapshots import LUMA
from facialgan.labels import Labels
from facialgan.masks import Shape
from facialgan.restyling import tones
from facialgan.restyling.collage import BARE, CHEEKS, CHIN, EYES, FACE, FEATURES, MIDDLE, NONE, Collage, shape_of
from facialgan.restyling.matting import nearest, plain_behind
from facialgan.restyling.planes import Plane, adjoining, dot, mixed, times
from facialgan.warping.field import ease

STRAYS = 48  # how far from the hair its stray wisps are sought
FRINGE = 6  # how much more of a forehead goes with the hair
EVEN = 0.01  # the unevenness of a wall that has nothing on it to paint


def without(wearer: Collage, gone: Shape, lender: Collage | None, staying: Shape) -> Collage:
    """A forehead or an ear that comes to light is the lender's, in the wearer's tone. The rest is left to paint."""
    if not gone.any():
        return wearer
    frame, spared = wearer.frame, wearer.shape("eyes", "nose", "lips", "mouth", "glasses", "hat", "brows") | staying
    strays, wall = _strays(wearer, gone, staying)
    distance, skin = frame.distance_to(gone := gone | strays), wearer.shape(*BARE, *FEATURES)
    # On the forehead, the ends of a fringe and its shadow reach well beyond the labels.
    forehead = ease((EYES - 5 - frame.y) / 25) * ease(frame.distance_to(wearer.shape("brows", "ears")) / 8)
    margin = np.where(skin, 0.8 + FRINGE * forehead, np.float32(3.5))
    cover = ease(1 - (distance - margin) / (0.5 + np.minimum(margin, 5))) * ease(frame.distance_to(spared) / 2)
    known = (cover < 0.5) & ~wearer.shape("hair")
    regions = np.where(gone, _beneath(wearer, ~gone, lender), wearer.regions)
    borrowed = np.zeros_like(gone)
    if lender is not None:
        own_ear = sides_with(wearer, "ears", 150) & (frame.distance_to(wearer.shape("ears")) > 8)
        new_brow = lender.shape("brows") & ~sides_with(wearer, "brows", 120)
        borrowed = lender.shape("skin") & (frame.y < CHEEKS) | lender.shape("ears") & ~own_ear | new_brow
        borrowed &= frame.distance_to(lender.shape("brows") & ~new_brow) > 3
        regions = np.where(gone & borrowed, lender.regions, regions)
    regions = np.where((cover > 0.5) & ~borrowed, cv2.medianBlur(regions, 2 * round(4 * frame.unit) + 1), regions)
    colours, backdrop = wearer.colours(regions, known), shape_of(regions, "background")
    # The finest wisps are too faint to find. On a bare wall they go with all else near the hair.
    near = wall * ease(3 - 4 * distance / STRAYS) * ease(frame.distance_to(~backdrop) / 3 - 1)
    result = replace(wearer.filled(colours, np.maximum(cover, near)), regions=regions)
    result.detail[..., NONE] *= 1 - wall * backdrop
    if lender is None or not borrowed.any():
        return result
    skin_of_lender = _in_tone(lender, wearer, known, colours)
    inside = frame.blurred(borrowed & shape_of(regions, *BARE, "brows"), 0.8)
    return result.covered(skin_of_lender.picture, skin_of_lender.detail, cover * inside)


def sides_with(person: Collage, part: str, least: float) -> Shape:
    """The halves of the frame in which at least so many square units of a part show."""
    frame = person.frame
    left, columns = frame.x < MIDDLE, person.shape(part).sum(0, keepdims=True) / frame.unit**2
    return np.broadcast_to(np.where(left, columns[left].sum(), columns[~left].sum()) >= least, frame.shape)


def _in_tone(lender: Collage, wearer: Collage, known: Shape, colours: Plane) -> Collage:
    """Dark skin has far more contrast than light, so where it is brightened it lends less of its shading."""
    frame, both = wearer.frame, lender.shape("skin") & wearer.shape("skin") & known
    both &= frame.distance_to(lender.shape("hair", "background")) > 3
    matched = tones.matched(lender, wearer, both, 8)
    gain = (matched.picture @ LUMA + tones.FLOOR) / (lender.picture @ LUMA + tones.FLOOR)
    damping = np.maximum(np.clip(1.2 / gain, 0, 1), 0.8 * frame.blurred(lender.shape("ears"), 1))
    shading = (matched.picture @ LUMA + tones.FLOOR) / (colours @ LUMA + tones.FLOOR)
    plain = times(colours, np.maximum(shading, 0) ** damping)
    return matched.toned(mixed(plain, matched.picture, damping**4), damping)


def _strays(wearer: Collage, gone: Shape, staying: Shape) -> tuple[Shape, Plane]:
    """What stands out next to the hair, in the direction of its colour; and a cover of where the backdrop is bare."""
    frame, distance, backdrop = wearer.frame, wearer.frame.distance_to(gone), wearer.shape("background")
    plain = wearer.shape("background", "clothes", "jewellery")
    clear = plain & (distance > STRAYS / 3) & (frame.distance_to(~plain) > 3) & wearer.seen
    if not clear.any():
        return np.zeros_like(gone), np.zeros(gone.shape, np.float32)
    behind, unevenness = plain_behind(wearer, wearer.regions, clear)
    off, towards = wearer.picture - behind, frame.spread(wearer.picture, gone, 16) - behind
    amount, apart = dot(off, towards) / np.sqrt(dot(towards, towards) + 1e-3), np.sqrt(dot(off, off))
    likely = amount > 0.02 + 6 * unevenness + 0.12 * ~backdrop
    reach = STRAYS * np.clip(3 - unevenness / EVEN, 0.1, 1)  # in a busy backdrop, anything might pass for one
    likely &= plain & (distance < np.minimum(reach, frame.distance_to(staying)))
    likely &= adjoining((frame.distance_to(likely) < 4) | gone, gone)
    things = backdrop & (apart > 0.12) & (frame.distance_to(likely | ~backdrop) > 4)
    wall = ease(2 - unevenness / EVEN)
    return likely, wall * ease(frame.distance_to(things) / 4 - 1)


def _beneath(wearer: Collage, known: Shape, lender: Collage | None) -> Labels:
    """What hair hides: the nearest region, unless that would put shoulders in the air or widen the neck."""
    frame = wearer.frame
    columns = np.nonzero(wearer.shape("neck") & (np.abs(frame.y - CHIN) < 15))[1]
    middle, half = (frame.x[0, columns].mean(), 1.6 * frame.x[0, columns].std()) if len(columns) else (MIDDLE, 0)
    half = np.clip(half, 32, 50)
    aside = np.abs(frame.x - middle)
    shoulders = frame.y - (CHIN + 0.5 * aside)
    opposite = np.rint((2 * middle - frame.x[0]) * frame.unit + frame.left - 0.5).astype(int)

    def away(*names: str) -> Plane:
        """One shoulder says where the other is."""
        distance = np.minimum(frame.distance_to(wearer.shape(*names) & known & wearer.seen), 120)
        return np.minimum(distance, distance.take(opposite, 1, mode="clip") + 4)

    skull = np.hypot((frame.x - MIDDLE) / 62, (frame.y - 120) / 85) < 1
    if lender is not None:
        skull = skull & (frame.distance_to(lender.shape("background")) > 8)
    beside_neck = np.minimum(np.maximum(aside - half, 0), np.maximum(-shoulders, 0))
    return nearest(
        {
            "background": away("background") + np.maximum(shoulders, 0) + np.maximum(half - aside, 0),
            "clothes": away("clothes") + np.maximum(-shoulders, 0),
            "neck": away("neck") + 20 * beside_neck + np.maximum(170 - frame.y, 0),
            "skin": np.where(skull, 0, 40 * frame.distance_to(wearer.shape(*FACE) & known) + 1),
        }
    )
