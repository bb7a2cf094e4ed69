"""Mending a parser's labels by what is known of heads, and by the photo's own colours."""

from dataclasses import replace

import numpy as np

from facialgan.data.snapshots import LUMA
from facialgan.labels import Labels
from facialgan.masks import Shape
from facialgan.restyling.collage import CHIN, EYES, FACE, REGIONS, Collage
from facialgan.restyling.matting import nearest, plain_behind
from facialgan.restyling.planes import adjoining, dot

LEAST_HAT = 2500  # square units
TOP_OF_EARS, LOBES = 105, 185
REACH = 16  # how far from the labels' edge colour may overrule them
PASSES = 2
SEAM = 4
INVISIBLE = 3e-4  # a squared difference of colour
CLEARLY, ALIKE = 4, 0.02  # times nearer to one colour than to another, and at the farthest, as squares
HUE_FIRST = (2.5 * np.eye(3) - 1.9 / 3).astype(np.float32)  # weighs a difference of hue above one of shading
BUSY = 0.025  # the unevenness of a backdrop in which anything might pass for hair


def tidied(person: Collage, others: Shape) -> Collage:
    """Hair and hats are on this head, and ears are beside it."""
    frame, regions = person.frame, person.regions.copy()
    by_face = frame.distance_to(person.shape(*FACE)) < 8
    hat = adjoining(person.shape("hat"), by_face & (frame.y < TOP_OF_EARS))
    hat &= hat.sum() >= LEAST_HAT * frame.unit**2
    doubtful = person.shape("hat") & ~hat | person.shape("jewellery", "clothes", "neck") & (frame.y < TOP_OF_EARS - 20)
    plaits = person.shape("ears") & ~adjoining(person.shape("ears"), np.broadcast_to(frame.y < LOBES, frame.shape))
    regions[plaits] = REGIONS["hair"]
    hair = person.shape("hair") | plaits
    by_neck = (frame.distance_to(person.shape("ears", "neck")) < 4) & (frame.y < CHIN + 18)
    hair &= adjoining(frame.distance_to(hair) < 5, by_face | by_neck | hat)
    regions[doubtful | (regions == REGIONS["hair"]) & ~hair] = REGIONS["background"]
    person = _with_shoulders(replace(person, regions=regions), others)
    fair = person.picture @ LUMA > 0.35  # dark skin and cropped hair are too alike
    for name, rival, where in (
        ("neck", "clothes", frame.y > CHIN),
        ("neck", "background", frame.y > CHIN + 20),
        ("background", "clothes", frame.y < CHIN + 30),
        ("skin", "hair", fair & (frame.y < EYES) & (frame.distance_to(person.shape("skin")) < REACH)),
        ("neck", "hair", fair & (frame.y > CHIN) & (frame.distance_to(person.shape("neck")) < 2 * REACH)),
    ):
        person = _claimed(person, name, person.shape(rival) & ~others, where)
    person = _with_whole_chest(person, others)
    for _ in range(PASSES if hair.any() else 0):
        person = _by_colour(person, others)
    return person


def _with_shoulders(person: Collage, others: Shape) -> Collage:
    """Training crops end at the neck, so the parser loses shoulders. Their colour is that of the clothes."""
    frame, clothes, backdrop = person.frame, person.shape("clothes"), person.shape("background") & ~others
    if not clothes.any() or not (low := backdrop & (frame.y > CHIN)).any():
        return person
    away = [
        dot(off := person.picture - frame.spread(person.picture, known, 24), off)
        for known in (frame.distance_to(~clothes) > 4, backdrop & ~low & person.seen)
    ]
    worn = adjoining(clothes | low & (frame.blurred(6 * away[0] - away[1], 1) < -0.003), clothes)
    return replace(person, regions=np.where(worn, np.uint8(REGIONS["clothes"]), person.regions))


def _with_whole_chest(person: Collage, others: Shape) -> Collage:
    """No backdrop shows through the chest or the clothes, or along the seam between them."""
    frame, backdrop = person.frame, person.shape("background")
    seam = np.maximum(*(frame.distance_to(person.shape(name)) for name in ("neck", "clothes"))) < SEAM
    open_air = adjoining(backdrop & ~seam, np.broadcast_to(frame.y < CHIN, frame.shape))
    if not (islands := backdrop & ~open_air & ~others & (frame.y >= CHIN)).any():
        return person
    return replace(person, regions=np.where(islands, _nearest_of(person, "clothes", "neck"), person.regions))


def _claimed(person: Collage, name: str, rival: Shape, where: Shape) -> Collage:
    """A region goes on into its `rival` as far as pixels plainly have its colour, and not the rival's usual one."""
    frame, own = person.frame, person.shape(name) & person.seen
    if not (inner := frame.distance_to(~own) > 4).any() or not (rival & where).any():
        return person
    usual = np.median(person.picture[rival][::16], 0)
    ours, theirs = (
        dot(off := (person.picture - colour) @ HUE_FIRST, off)
        for colour in (frame.spread(person.picture, inner, 24), usual)
    )
    alike = rival & where & (frame.blurred(np.maximum(CLEARLY * ours - theirs, ours - ALIKE) < 0, 1) > 0.5)
    return replace(person, regions=np.where(alike & adjoining(alike | own, own), REGIONS[name], person.regions))


def _by_colour(person: Collage, others: Shape) -> Collage:
    """Between hair and an even backdrop or garment, a pixel belongs to the one whose colour it clearly has."""
    frame, hair = person.frame, person.shape("hair")
    outside, inside = frame.distance_to(hair), frame.distance_to(~hair)
    plain = person.shape("background", "clothes", "jewellery") & ~others
    clear = plain & (outside > REACH) & person.seen
    if not clear.any():
        return person
    regions = np.where(hair, _nearest_of(person, "background", "clothes"), person.regions)
    behind, unevenness = plain_behind(person, regions, clear)
    off = person.picture - behind
    contrast = frame.spread(person.picture, np.clip(inside / 12, 0, 1) ** 3, 24) - behind
    strength = dot(contrast, contrast)
    share, sure = frame.blurred(dot(off, contrast) / (strength + 1e-4), 0.8), strength > 0.03 + 50 * unevenness**2
    gained = sure & (unevenness < BUSY) & plain & ~person.shape("jewellery") & (outside < REACH) & (share > 0.5)
    lost = sure & (frame.blurred(dot(off, off), 0.8) < 0.04 * strength) & (frame.distance_to(plain) < REACH)
    lost = hair & (lost | (frame.blurred(dot(off, off), 2) < INVISIBLE))
    lost &= adjoining(lost | plain, plain)
    gained &= adjoining((frame.distance_to(gained) < 2) | hair, hair)
    return replace(person, regions=np.where(gained | hair & ~lost, np.uint8(REGIONS["hair"]), regions))


def _nearest_of(person: Collage, *names: str) -> Labels:
    return nearest({name: person.frame.distance_to(person.shape(name)) for name in names})
