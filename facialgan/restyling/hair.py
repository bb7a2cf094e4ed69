"""Putting other hair on a person."""

from dataclasses import replace

import cv2
import numpy as np

from facialgan.masks import Shape
from facialgan.restyling import strands, tones
from facialgan.restyling.baring import sides_with, without
from facialgan.restyling.collage import BARE, BROWS, CHIN, EYES, MIDDLE, REGIONS, Collage
from facialgan.restyling.matting import laid
from facialgan.restyling.planes import Plane, dot, times
from facialgan.warping.field import ease

GAP = 9  # half the widest gap between new hair and the head or the neck that is filled with hair
SHADOW = 0.22  # of the skin's light, right beside hair


def with_hair(wearer: Collage, lender: Collage, share: float = 1.0) -> Collage:
    """`lender` is fitted to the head. Short of a `share` of 1, the outline lies between the two."""
    frame, old = wearer.frame, wearer.shape("hair")
    lender = _bareheaded(lender)
    new, cover = lender.shape("hair"), _uncovered(wearer, lender)
    staying = np.zeros_like(old)
    if share < 1:
        old_depth, new_depth = (np.clip(frame.distance_to(~s) - frame.distance_to(s), -60, 60) for s in (old, new))
        depth = old_depth + share * (new_depth - old_depth)
        staying = old & (depth > 0)
        cover = cover * ease(depth / 4 + 4 * share**4) * (1 - (1 - share) * frame.blurred(old, 2))
    dome = wearer.shape("skin") & (frame.y < BROWS) & lender.shape("background") & lender.shape("skin").any()
    bare = without(wearer, (old | dome) & ~staying, lender, staying)
    lender = _without_gaps(lender, bare)
    new = lender.shape("hair")
    shade = SHADOW * ease(2 * frame.blurred(new * cover, 3.5)) * frame.blurred(bare.shape(*BARE), 1)
    shade *= 1 - ease(3 * frame.blurred(old, 5))  # the old hair left its own
    return laid(lender, new, tones.scaled(bare, 1 - shade), cover)


def repainted(wearer: Collage, added: Shape, removed: Shape) -> Collage:
    """With hair where a brush put it, in the colours of the hair beside it, and none where a brush took it."""
    old, frame = wearer.shape("hair"), wearer.frame
    result = without(wearer, removed, None, old & ~removed) if removed.any() else wearer
    if added.any():
        colours = frame.spread(wearer.picture, old if old.any() else wearer.shape("brows", "eyes"), 8)
        outline = strands.flow_of(cv2.merge([frame.blurred(added | old, 6)] * 3), 8 * frame.unit)
        flow = frame.spread(outline, dot(outline, outline), 8)
        flow += strands.flow_of(times(wearer.picture, old), 12 * frame.unit)
        colours = strands.combed(colours, np.ones(frame.shape, np.float32), flow, frame.unit, np.random.default_rng(0))
        regions = np.where(added, np.uint8(REGIONS["hair"]), result.regions)
        join = added | (frame.distance_to(added) < 4) & result.shape("hair")
        result = replace(result.filled(colours, ease(2 * frame.blurred(join, 1.2) - 0.5)), regions=regions)
    return result


def _uncovered(wearer: Collage, lender: Collage) -> Plane:
    """Where hair may lie: not over the features, the neck, an ear that the style leaves free, or a hat."""
    frame, hat = wearer.frame, wearer.shape("hat")
    front = wearer.shape("neck") & (frame.y < CHIN + 10) | wearer.shape("skin") & (frame.y > EYES + 28)
    front |= wearer.shape("glasses") | wearer.shape("ears") & sides_with(lender, "ears", 100)
    cover = ease(frame.distance_to(wearer.shape("eyes", "nose", "lips", "mouth")) / 4 - 0.5)
    cover *= 1 - ease(1.6 * frame.blurred(front, 1.5) - 0.6)
    if hat.any():
        above = np.logical_or.accumulate(hat[::-1])[::-1] | (frame.y < frame.y[np.nonzero(hat)[0], 0].mean())
        cover *= ease(frame.distance_to(above) / 2)
    return cover


def _bareheaded(lender: Collage) -> Collage:
    """A hat is not lent. Under it there is hair, as far as a head goes."""
    if not (hat := lender.shape("hat")).any():
        return lender
    frame = lender.frame
    return _with_painted_hair(lender, hat & (np.hypot((frame.x - MIDDLE) / 80, (frame.y - 115) / 105) < 1))


def _without_gaps(lender: Collage, bare: Collage) -> Collage:
    """Where the lender's ear, neck or shoulder was and the wearer's is not, the backdrop would show through."""
    frame, hair = lender.frame, lender.shape("hair")
    closed = frame.distance_to(frame.distance_to(hair | ~bare.shape("background")) > GAP) > GAP
    gaps = closed & bare.shape("background") & ~lender.shape("background", "hair") & (frame.distance_to(hair) < GAP)
    open_air = frame.blurred(hair | lender.shape("background") | gaps, 10)
    gaps &= frame.blurred(hair, 10) > 0.35 * open_air + 0.15  # wisps have no hair behind them
    return _with_painted_hair(lender, (frame.distance_to(gaps) < 2.5) & ~lender.shape("background"))


def _with_painted_hair(lender: Collage, shape: Shape) -> Collage:
    if not shape.any() or not (hair := lender.shape("hair") & ~shape).any():
        return lender
    frame = lender.frame
    colours = frame.spread(lender.picture, np.minimum(frame.distance_to(~hair) / 5, 1) ** 3, 6)
    painted = lender.filled(colours, ease(2 * frame.blurred(shape, 1.2)))
    return replace(painted, regions=np.where(shape, np.uint8(REGIONS["hair"]), lender.regions))
