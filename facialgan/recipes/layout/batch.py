"""What one iteration consumes: windows of real faces with regions hidden as a restyle hides them, and sketches."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.labels import Scheme
from facialgan.masks import Shape
from facialgan.restyling import draft, sketch, strands
from facialgan.restyling.collage import FACE, FEATURES, REGIONS, Collage, regions_of
from facialgan.training.batches import Draw, Face, Rows
from facialgan.warping.field import ease

MENDED = 2  # windows of each reference
LEAST_WINDOW = 64  # pixels; a window is half the frame, if that is as large
FACE_WINDOW = 0.5, 0.62  # its centre, as shares of the frame: it holds the brows and the chin
WANDER = 0.05  # of that centre, or the generator would learn marks that belong to the window's edge
# What is hidden: what other hair would have covered; the hair; all around the face.
VACATED, HAIR, AROUND = range(3)
ODDS = (0.25, 0.65, 0.1)


class Batch(NamedTuple):
    """Pictures are (N, 1 + MENDED, channels, H, W): a source's face that is to turn, then windows that have holes."""

    draft: Rows
    guides: Rows
    truth: Rows
    domain: Rows  # of the source
    target_domain: Rows
    maps: Rows  # (N, 2, sketch.MAPS, sketch.SIDE, sketch.SIDE), of the source and the reference
    palette: Rows  # (N, 2, sketch.PALETTE)
    sketch_domains: Rows  # (N, 2)
    noise: Rows  # (N, 2, half the latent)


def draw(face: Draw) -> Batch:
    random, size = face.random, face.config.model.size
    source, reference = (_collage(one, face.scheme) for one in (face.source, face.reference))
    sketches = [sketch.Sketch.of(person) for person in (source, reference)]
    hair = regions_of(face.donor.labels, face.scheme) == REGIONS["hair"]
    holed = _hidden(reference, sketches[1], hair, random)
    side = min(max(size // 2, LEAST_WINDOW), size)
    centres = [size * random.normal(FACE_WINDOW, WANDER), *_spots(draft.hole_of(holed), random)]
    windows = []
    for centre, person, true, turn in zip(
        centres, [source, *[holed] * MENDED], [source, *[reference] * MENDED], [True, *[False] * MENDED], strict=True
    ):
        left, top = np.clip(np.rint(centre - side / 2), 0, size - side).astype(int)
        window = np.s_[top : top + side, left : left + side]
        windows.append((*draft.inputs(person, turn, random, window), draft.signal(true.picture[window])))
    others = [other.domain for other in (face.reference, face.donor) if other.domain != face.source.domain]
    drafts, guides, truths = map(np.stack, zip(*windows, strict=True))
    return Batch(
        drafts,
        guides,
        truths,
        domain=face.source.domain,
        target_domain=[*others, face.source.domain][0],  # a quarter stay in their own, and learn to stay as they are
        maps=np.stack([one.maps for one in sketches]),
        palette=np.stack([one.palette for one in sketches]),
        sketch_domains=np.array([face.source.domain, face.reference.domain]),
        noise=random.standard_normal((2, (face.config.model.latent + 1) // 2), np.float32),
    )


def _collage(face: Face, scheme: Scheme) -> Collage:
    return Collage.of(cv2.merge(list(face.image)), regions_of(face.labels, scheme))


def _hidden(person: Collage, own: sketch.Sketch, other_hair: Shape, random: Generator) -> Collage:
    """Where a restyle knows the colours, they are the truth's, as smooth as a sketch has them."""
    frame, kind, hair = person.frame, random.choice(len(ODDS), p=ODDS), person.shape("hair")
    vacated = other_hair & ~hair & (frame.distance_to(person.shape(*FEATURES)) > 3)
    if kind == VACATED and vacated.mean() > 0.03:
        cover = ease(2 * frame.blurred(vacated, 2))
        return person.filled(person.colours(person.regions, cover < 0.5), cover)
    hidden = hair if kind == HAIR and hair.mean() > 0.03 else ~person.shape(*FACE)
    hidden = (frame.distance_to(hidden) < random.uniform(2, 6)) & ~person.shape(*FEATURES)
    rounded = cv2.medianBlur(person.regions, 2 * round(random.uniform(1, 6) * frame.unit) + 1)
    regions = np.where(hidden, rounded, person.regions)
    colours = person.colours(regions, np.ones_like(hidden), 20 * 4 ** random.random())
    flow = frame.blurred(own.flow(frame), random.uniform(2, 12))
    colours = strands.combed(colours, frame.blurred(regions == REGIONS["hair"], 1), flow, frame.unit, random)
    return replace(person.filled(colours, ease(1.5 * frame.blurred(hidden, 1.2))), regions=regions)


def _spots(hole: np.ndarray, random: Generator) -> np.ndarray:
    """Places (x, y) in the holes."""
    rows, columns = np.nonzero(hole >= min(hole.max(), 0.5))
    return np.column_stack([columns, rows])[random.integers(len(rows), size=MENDED)]
