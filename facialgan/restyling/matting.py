"""Lifting a region off its picture, wisps and all, and laying it on another."""

from dataclasses import dataclass, replace

import numpy as np

from facialgan.labels import Labels
from facialgan.masks import Shape
from facialgan.restyling.collage import FACE, FEATURES, NONE, REGIONS, SURFACES, WORN, Collage, shape_of
from facialgan.restyling.planes import Plane, dot, mixed, times
from facialgan.warping.field import ease

INNER, OUTER = 5, 9  # how far inside and outside its labels a region's edge may really lie
FAINT = 0.06  # of opacity; any less is the backdrop's own unevenness


@dataclass(frozen=True)
class Matte:
    """Near the edge, a pixel is `opacity` times `front` and the rest `behind`, give or take its own detail."""

    opacity: Plane
    front: Plane
    behind: Plane


def matte(person: Collage, shape: Shape) -> Matte:
    """Colour decides where the two sides differ by more than what is behind varies. Elsewhere the labels do."""
    frame, picture = person.frame, person.picture
    outside, inside = frame.distance_to(shape), frame.distance_to(~shape)
    front = frame.spread(picture, np.clip(inside / INNER, 0, 1) ** 3 + 1e-6 * shape)
    clear = outside > np.where(person.shape("background"), OUTER * 0.7, 2)
    behind = person.colours(beneath := continued(person.regions, ~shape, person), clear & ~shape)
    contrast, off = front - behind, picture - behind
    strength = dot(contrast, contrast)
    unevenness = frame.spread(np.minimum(dot(off, off), 0.05), clear & ~person.shape(*FEATURES), 12)
    doubt = 30 - 22 * frame.blurred(shape_of(beneath, "skin"), 1)  # skin is shaded, but has nothing on it
    trust = ease(1.4 * strength / (strength + doubt * unevenness + 0.01) - 0.2)
    by_colour = np.clip((dot(off, contrast) / (strength + 1e-4) - FAINT) / (0.8 - FAINT), 0, 1)
    reach = np.where(person.shape("background"), np.float32(OUTER), np.float32(3))
    depth = np.minimum(inside, frame.distance_to(person.shape("skin") & ~shape) / 2)  # skin shows deep in a fringe
    by_colour = np.maximum(by_colour * ease(2 - 2 * outside / reach), ease(2 * depth / INNER - 1))
    return Matte(mixed(ease(frame.blurred(shape, 1.2) * 1.3 - 0.3), by_colour, trust), front, behind)


def laid(top: Collage, shape: Shape, under: Collage, cover: np.ndarray | float = 1.0) -> Collage:
    """`shape` of `top` over `under`, as far as `cover` lets it. What showed through it is exchanged for `under`."""
    if not shape.any():
        return under
    opacity, front, behind = vars(matte(top, shape)).values()
    own = ease(2.5 * opacity)
    rest = top.picture - mixed(behind, front, opacity)
    # Against a backdrop of its own colour a wisp does not show, so its detail fades with the contrast.
    before, after = front - behind, front - under.picture
    showing = mixed(np.clip(dot(before, after) / (dot(before, before) + 1e-3), 0, 1), np.ones_like(own), opacity**2)
    picture = mixed(under.picture, front, opacity) + times(rest, own * showing)
    wisps = ease(5 * top.frame.blurred(opacity, 1)) * showing
    detail = times(under.detail, 1 - np.maximum(opacity, wisps / 2)) + times(top.detail, wisps)
    detail[..., NONE] = mixed(under.detail[..., NONE], top.detail[..., NONE], opacity)
    cover = np.broadcast_to(np.asarray(cover, np.float32), shape.shape)
    on_top = np.where(shape, top.regions, np.bincount(top.regions[shape]).argmax())
    regions = np.where(opacity * cover > 0.5, on_top, under.regions)
    return replace(under.covered(picture, detail, cover), regions=regions.astype(np.uint8))


def plain_behind(person: Collage, regions: Labels, clear: Shape) -> tuple[Plane, Plane]:
    """The smooth colours of a layout, from the skin and the `clear` pixels, and how far those typically lie from them.

    Neither is swayed by a few stray locks among the clear pixels.
    """
    skin = person.shape(*FACE, "neck", "ears")
    off = person.picture - person.colours(regions, clear | skin, 32)
    usual = clear & (person.frame.distance_to(clear & (dot(off, off) > 0.02)) > 2)
    behind = person.colours(regions, (usual if usual.sum() > 0.7 * clear.sum() else clear) | skin, 10)
    off = person.picture - behind
    return behind, np.exp(person.frame.spread(np.log(dot(off, off) + 4e-5), clear, 48) / 2)


def continued(regions: Labels, known: Shape, person: Collage) -> Labels:
    """Where they are not `known`, the regions of the nearest surface that is."""
    surfaces = {"background": SURFACES[0], "skin": (*FACE, "ears", "neck"), "clothes": WORN, "hair": SURFACES[3]}
    distances = [person.frame.distance_to(shape_of(regions, *names) & known) for names in surfaces.values()]
    return np.where(known, regions, nearest(dict(zip(surfaces, distances, strict=True))))


def nearest(costs: dict[str, np.ndarray]) -> Labels:
    """At each pixel, the region that costs least."""
    (first, least), *others = costs.items()
    result = np.full(least.shape, REGIONS[first], np.uint8)
    for name, cost in others:
        np.putmask(result, cost < least, REGIONS[name])
        least = np.minimum(least, cost)
    return result
