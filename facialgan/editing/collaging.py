"""A restyle by a regional recipe: a collage of the photo and the style, finished by the generator."""

from collections.abc import Sequence

import cv2
import numpy as np

from facialgan.editing.changes import Edit, Style
from facialgan.editing.generators import Finisher
from facialgan.editing.lifting import Lender, Lifted
from facialgan.restyling import draft, dyeing, hair, tones
from facialgan.restyling.collage import CHEEKS, FACE, OWN, Collage, Frame, detail_from
from facialgan.restyling.sketch import SKIN
from facialgan.restyling.styling import Donor, styled
from facialgan.warping.anatomy import sparing
from facialgan.warping.field import ease

KEPT = 2  # restyles of a portrait, since sliders move many times on one
CONTEXT = 48  # units around the holes that the generator is shown
TURN_MARGIN = 6  # units, over which a change of domain fades out inside the jaw, along which it would draw a line


def collaged(generator: Finisher, edits: Sequence[Edit]) -> list[Lifted]:
    found = []
    for edit in edits:
        key, latest = (edit.look, *(np.packbits(shape).tobytes() for shape in edit.painted_hair)), edit.portrait.latest
        found.append(latest.pop(key, None) or _restyle(generator, edit))
        edit.portrait.latest = dict([*latest.items(), (key, found[-1])][-KEPT:])
    return found


def _restyle(generator: Finisher, edit: Edit) -> Lifted:
    look, around = edit.look, edit.portrait.surroundings
    shares = [(style, share * look.strength) for style, share in look.shares if style is not None and look.strength]
    shares.sort(key=lambda pair: -pair[1])
    donors = [(_donor(generator, style, edit), share) for style, share in shares]
    person, fit = styled(around.person, donors, look.take, edit.portrait.aligned)
    added, removed = map(around.placed, edit.painted_hair)
    person = hair.repainted(person, added & ~person.shape("hair"), removed & person.shape("hair"))
    person = _finished(generator, person, look.domain, look.strength)
    if around.fixed.any():
        kept = sparing(person.frame.distance_to(around.fixed))
        person = person.covered(around.person.picture, detail_from(OWN, kept.shape), kept)
    lender = None
    if fit and not isinstance(first := shares[0][0], int):
        lender = Lender(first.surroundings, fit)
    return Lifted.of(person, around, lender)


def _donor(generator: Finisher, style: Style, edit: Edit) -> Donor:
    """Without a domain, a seed's hair is such as people of the photo's apparent one wear. That alters no face."""
    assert style is not None
    if not isinstance(style, int):
        return Donor.of(style.surroundings.person)
    sketch = generator.sketch(style, edit.domain)
    person = sketch.drawn(Frame(len(edit.portrait.crop)), np.random.default_rng(style))
    # Its skin differs from the photo's as it does from the training faces', or every seed would lighten dark skin.
    if (skin := tones.skin_tone(edit.portrait.surroundings.person)) is not None:
        skin = np.minimum(skin * np.exp((sketch.logs - generator.sketch(None, edit.domain).logs)[SKIN] / 2), 0.97)
    return Donor(person, skin, sketch.logs[-tones.ZONES :], dyeing.dye_of(person))


def _finished(generator: Finisher, person: Collage, domain: int | None, strength: float) -> Collage:
    """With its holes painted, and its face turned to the `domain`, if one was asked for."""
    frame, turns = person.frame, domain is not None and strength > 0
    picture, guides = draft.inputs(person, turns, np.random.default_rng(0))
    free = np.maximum(guides[draft.HOLE], guides[draft.TURN])
    left, top, width, height = cv2.boundingRect((free > 0.01).view(np.uint8))
    if not width:
        return person
    reach = round(CONTEXT * frame.unit)
    box = np.s_[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]
    change, gain = np.zeros_like(person.picture), np.ones_like(free)
    painted, gain[box] = generator.finish(picture[:, *box], guides[:, *box], domain or 0)
    change[box] = (painted - picture[:, *box]).transpose(1, 2, 0) / 2
    result = person.toned(person.picture + change, gain)
    if not turns:
        return result
    turn = guides[draft.TURN]
    cheeks = person.shape("skin") & (frame.y < CHEEKS)
    result = tones.matched(result, person, cheeks, 96, turn)  # a domain has no skin tone
    turned = strength * ease(frame.distance_to(~person.shape(*FACE, "hair")) / TURN_MARGIN - 0.2)
    return result.covered(person.picture, person.detail, (1 - turned) * (turn > 0) * (1 - guides[draft.HOLE]))
