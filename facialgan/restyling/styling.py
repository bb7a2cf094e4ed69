"""From what is to be taken of a style to the collage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facialgan.restyling import dyeing, hair, tones
from facialgan.restyling.collage import FACE, FEATURES, NONE, Collage
from facialgan.restyling.fitting import Fit, fitted
from facialgan.restyling.matting import laid
from facialgan.restyling.planes import Plane
from facialgan.warping.field import ease

EDGE = 40  # over which a new backdrop fades into the photo's, where the photo goes on beyond the frame


@dataclass(frozen=True)
class Donor:
    """A reference, or a seed's sketch. What does not show in it is None."""

    person: Collage
    skin: np.ndarray | None
    makeup: np.ndarray | None
    dye: np.ndarray | None

    @classmethod
    def of(cls, person: Collage) -> "Donor":
        return cls(person, tones.skin_tone(person), tones.makeup_of(person), dyeing.dye_of(person))


def styled(
    wearer: Collage, donors: Sequence[tuple[Donor, float]], take: Collection[str], whole: bool
) -> tuple[Collage, Fit | None]:
    """Colours are blended by the donors' shares; what those leave of 1 is the wearer's. The first lends the shapes.

    `all` takes everything around the face if the frame is the `whole` photo, or if only the face is labelled. Otherwise
    the clothes stay, since they go on beyond the frame.
    """
    everything, total, result = "all" in take, sum(share for _, share in donors), wearer
    skin, makeup, dye = (
        _blend([(getattr(donor, name), share) for donor, share in donors]) for name in ("skin", "makeup", "dye")
    )
    if skin is not None and (everything or "skin" in take):
        result = tones.with_skin(result, skin, total)
    if makeup is not None and (everything or "makeup" in take):
        result = tones.with_makeup(result, makeup, total)
    new_hair, partly = everything or "hair" in take, total < 0.999
    if dye is not None and (partly if new_hair else "hair_colour" in take):
        result = dyeing.dyed(result, dye, total)
    if not donors or not (new_hair or "backdrop" in take):
        return result, None
    fit = fitted(donors[0][0].person, wearer)
    lender = fit.lender
    if new_hair:
        if (partly or len(donors) > 1) and (goal := dyeing.dye_of(result) if partly else dye) is not None:
            lender = dyeing.dyed(lender, goal, 1)
        result = hair.with_hair(result, lender, total if partly else 1)
    cover = total * (
        np.ones(wearer.frame.shape, np.float32) if whole else ease(wearer.frame.distance_to(wearer.rim) / EDGE)
    )
    unlabelled = not wearer.shape("hair", "neck", "clothes").any()
    if everything and not unlabelled and lender.detail[..., NONE].min() > 0.99:  # a sketch
        result = tones.with_tinted_backdrop(result, lender, cover)
    elif everything and (whole or unlabelled):
        result = _amid(_in_light_of(result, lender, total), lender, cover)
    elif everything or "backdrop" in take:
        result = _before(result, lender, cover)
    return result, fit


def _in_light_of(person: Collage, lender: Collage, share: float) -> Collage:
    """A face looks pasted unless it is lit as the neck and the hair around it are."""
    frame, both = person.frame, person.shape("skin") & lender.shape("skin")
    cover = np.maximum(tones.skin_cover(person), 0.5 * frame.blurred(person.shape(*FACE), 1))
    return tones.matched(person, lender, frame.distance_to(~both) > 3, 40, share * cover)


def _amid(person: Collage, lender: Collage, share: Plane) -> Collage:
    """The person's face, with all else the lender's."""
    frame, face = person.frame, person.shape(*FACE)
    beyond = lender.shape(*FEATURES) & ~face  # the lender's own never show
    around = (
        lender.filled(lender.colours(lender.regions, ~beyond), frame.blurred(beyond, 1)) if beyond.any() else lender
    )
    depth = frame.distance_to(~face)
    onto_skin = frame.blurred(lender.shape("skin"), 2)
    cover = np.maximum(ease(depth / (1.5 + 9 * onto_skin)), ease(2 - frame.distance_to(person.shape(*FEATURES)) / 2))
    result = person.covered(around.picture, around.detail, share * (1 - cover))
    regions = np.where(face | (share < 0.5), person.regions, lender.regions)
    return replace(result, regions=regions)


def _before(person: Collage, lender: Collage, cover: Plane) -> Collage:
    """The person, in front of the lender's backdrop."""
    frame = person.frame
    hidden = ease(2.5 - frame.distance_to(~lender.shape("background") | ~lender.seen) / 4)
    backdrop = replace(lender, regions=np.zeros_like(lender.regions))
    backdrop = backdrop.filled(backdrop.colours(backdrop.regions, (hidden < 0.5) | (hidden >= 0.5).all()), hidden)
    result = laid(person, ~person.shape("background"), backdrop)
    return person.covered(result.picture, result.detail, cover)


def _blend(values: Sequence[tuple[np.ndarray | None, float]]) -> np.ndarray | None:
    """Of the styles that have a value."""
    if not (known := [(value, share) for value, share in values if value is not None]):
        return None
    return np.average([value for value, _ in known], 0, [share for _, share in known])
