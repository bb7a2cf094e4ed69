"""The face without clear glasses. No set has both pictures of one face, so training draws glasses on bare faces."""

import cv2
import numpy as np
from numpy.random import Generator

from facialgan.data.snapshots import retoned
from facialgan.painting.canvas import Canvas, Cover, Lesson, Picture, Window, hidden
from facialgan.warping.anatomy import Anatomy, Shape, distance_to
from facialgan.warping.field import ease

TEXTURED = True
WINDOW = Window((127.5, 126), 1.0, (176, 80))
MARGIN = 7  # pixels around the labelled glasses in which their frame or its shadow may lie
CLEAR = 0.6
FINE = 3  # glasses are drawn so many times larger, and reduced


def are_clear(anatomy: Anatomy) -> bool:
    """Whether the eyes show, and the skin behind the lenses is nearly as light as that beside them."""
    lenses = (distance_to(~anatomy.glasses) > 4) & anatomy.shape("glasses", "skin")
    beside = anatomy.shape("skin") & ~anatomy.glasses & (distance_to(anatomy.glasses) < 20)
    if not anatomy.shape("eyes").any():
        return False
    green = anatomy.crop[..., 1]
    return not (lenses.any() and beside.any()) or bool(np.median(green[lenses]) > CLEAR * np.median(green[beside]))


def search(picture: Picture, glasses: Cover) -> Canvas:
    """The painter first says where the frame is, so that the eyes behind clear lenses stay the photo's."""
    outside, inside = distance_to(glasses > 0.5), distance_to(glasses <= 0.5)
    guides = np.dstack([glasses, np.minimum(inside / 12, 1), np.minimum(outside / 12, 1), np.zeros_like(glasses)])
    return Canvas(picture, ease((MARGIN - outside) / 3), guides)


def canvas(picture: Picture, found: Shape, anatomy: Anatomy) -> Canvas:
    eyes = distance_to(WINDOW.cut(anatomy.shape("eyes")) > 0.5)
    hole = ease((3 - distance_to(found)) / 2) * ease((eyes - 1.5) / 2)
    return Canvas(hidden(picture, hole), hole, np.dstack([*np.zeros((3, *hole.shape), np.float32), np.ones_like(hole)]))


def suits(anatomy: Anatomy) -> float:
    has_glasses = "glasses" in anatomy.scheme.editable
    return float(has_glasses and not anatomy.shape("glasses").any() and len(anatomy.pieces["eyes"]) == 2)


def lesson(image: np.ndarray, anatomy: Anatomy, random: Generator) -> Lesson:
    answer = retoned(WINDOW.cut(image), WINDOW.cut(anatomy.shape("skin", "nose", "brows", "ears")), random)
    eyes = np.array([np.argwhere(eye).mean(0)[::-1] for eye in anatomy.pieces["eyes"]])
    frame, lenses = _drawn(eyes @ WINDOW.matrix[:, :2].T + WINDOW.matrix[:, 2], WINDOW.cut(anatomy.face), random)
    shadow = np.roll(cv2.GaussianBlur(frame, (0, 0), random.uniform(1, 2.5)), random.integers(0, 5), 0)
    shadow = shadow * random.uniform(0, 0.6)
    glare = random.uniform(0, 0.35) * (random.random() < 0.4) * np.maximum(_mottled(random) - 0.6, 0)
    seen = answer * random.uniform(0.88, 1.03) * random.uniform(0.98, 1.02, 3) + glare + random.uniform(0, 0.03)
    worn = (answer + lenses[..., None] * (seen - answer)) * (1 - shadow[..., None])
    tint = (0.5, 0.35, 0.25) if random.random() < 0.4 else random.uniform(0.1, 1) + random.normal(0, 0.07, 3)
    colour = random.choice([0.15, 0.5, 1.0]) * np.array(tint) * np.exp(random.uniform(0, 0.6) * _mottled(random))
    edge = np.maximum(frame - np.roll(frame, 1, 0), 0)[..., None]
    shine = edge * random.uniform(0, 0.6) * np.maximum(_mottled(random), 0)
    worn = np.clip(worn + frame[..., None] * (colour - worn) + shine, 0, 1).astype(np.float32)
    wrong = (frame > 0.1) | (shadow > 0.08) | ((lenses > 0.5) & (glare[..., 0] > 0.08))
    if random.random() < 0.55:
        return Lesson(canvas(worn, wrong, anatomy), answer)
    # A segmenter's outline is a little off, and it misses thin arms.
    rough = cv2.GaussianBlur(np.maximum(frame, lenses), (0, 0), 2) + 0.1 * _mottled(random)[..., 0]
    labelled = rough > random.uniform(0.35, 0.6)
    return Lesson(search(worn, labelled.astype(np.float32)), answer, wrong.astype(np.float32))


def _drawn(eyes: np.ndarray, face: Cover, random: Generator) -> tuple[Cover, Cover]:
    """The frame, with its bridge and arms, and the lenses, for eyes at these two points of the window."""
    frame, lenses = np.zeros((2, FINE * face.shape[0], FINE * face.shape[1]), np.uint8)
    apart = float(np.linalg.norm(eyes[1] - eyes[0]))
    half = apart * random.uniform((0.36, 0.19), (0.46, 0.38))
    offset = apart * np.array([random.normal(0, 0.03), random.uniform(-0.02, 0.11)])
    turns, squareness = np.linspace(0, 2 * np.pi, 48, endpoint=False), random.uniform(0.45, 1)
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    ring = np.sign(ring) * np.abs(ring) ** squareness
    ring[:, 0] *= 1 - random.uniform(0, 0.18) * ring[:, 1]
    ring[:, 1] *= 1 + random.uniform(0, 0.15) * ring[:, 0]
    thickness = random.uniform(0.7, 2) if random.random() < 0.45 else random.uniform(2, 6)
    lower, arm = thickness * random.uniform(0.3, 1), thickness * random.uniform(0.9, 1.6)

    def stroke(points: np.ndarray, width: float) -> None:
        cv2.polylines(frame, [np.rint(FINE * points).astype(np.int32)], False, 255, max(round(FINE * width), 1))

    columns, bridge = np.flatnonzero(face[len(face) // 2] > 0.5), []
    for eye, outward in zip(eyes, (-1, 1), strict=True):
        outline = eye + offset + (outward * 0.04 * apart, 0) + ring * half * (outward, 1)
        cv2.fillPoly(lenses, [np.rint(FINE * outline).astype(np.int32)], 255)
        stroke(outline[:25], lower)
        stroke(outline[[*range(24, 48), 0]], thickness)
        ear = (columns[0 if outward < 0 else -1] if len(columns) else outline[45, 0]) + 4 * outward
        stroke(np.array([outline[45], (ear, outline[45, 1] + random.normal(0, 4))]), arm)
        stroke(outline[[22, 22]] + [(-2 * outward, 0), (-outward, 5)], 2)  # the pad on the nose
        bridge.append(outline[26])
    stroke(np.array([bridge[0], np.mean(bridge, 0) - (0, random.uniform(0, 3)), bridge[1]]), arm)
    softness = random.uniform(0.3, 0.9)
    reduced = (
        cv2.resize(layer, WINDOW.size, interpolation=cv2.INTER_AREA) / np.float32(255) for layer in (frame, lenses)
    )
    soft_frame, soft_lenses = (np.asarray(cv2.GaussianBlur(layer, (0, 0), softness), np.float32) for layer in reduced)
    return soft_frame, soft_lenses


def _mottled(random: Generator) -> np.ndarray:
    """(H, W, 1) smooth noise of about unit spread."""
    cells = int(random.integers(3, 12))
    noise = random.standard_normal((cells, 2 * cells), np.float32)
    return np.atleast_3d(cv2.resize(noise, WINDOW.size, interpolation=cv2.INTER_CUBIC))
