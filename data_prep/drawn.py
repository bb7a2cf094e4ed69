"""Drawn faces with exact masks, so that the demo and the tests need no real ones.

Every shape is a function of the position that is negative inside it and about the distance to its edge, in shares of
the frame. So one drawing serves every size, with smooth edges in the picture and sharp ones in the mask.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from facialgan.images import labels_image
from facialgan.labels import CELEBAMASK, EYES, MOUTH, NOSE, SKIN, Labels

Field = NDArray[np.floating]

BROWS, LIPS, HAIR, EARS, NECK, CLOTHING = (
    CELEBAMASK.numbers[name] for name in ("brows", "lips", "hair", "ears", "neck", "clothes")
)
PICTURES_PER_PERSON = 6
EYE_LINE, MOUTH_LINE = 0.475, 0.745

SKIN_TONES = np.array([(255, 226, 204), (244, 200, 164), (222, 168, 124), (188, 132, 92), (158, 108, 74)])
HAIR_COLOURS = np.array(
    [(36, 30, 36), (78, 50, 36), (126, 78, 44), (190, 84, 36), (226, 182, 84), (168, 168, 178), (120, 40, 60)]
)
EYE_COLOURS = np.array([(70, 40, 22), (30, 100, 200), (30, 130, 70), (24, 24, 34), (150, 96, 20), (96, 70, 170)])
BACKDROPS = np.array(
    [
        (150, 205, 235),
        (160, 220, 190),
        (250, 232, 160),
        (205, 185, 235),
        (228, 234, 242),
        (96, 160, 176),
        (110, 140, 205),
    ]
)
CLOTHES = np.array([(40, 70, 130), (30, 120, 110), (240, 240, 236), (60, 60, 72), (226, 160, 50), (120, 80, 160)])


@dataclass(frozen=True)
class Person:
    """What stays the same in all pictures of someone. Lengths are half-widths and half-heights."""

    male: bool
    width: float
    chin: float
    jaw: float  # 2 is an oval, more is squarer
    tone: float  # a position along SKIN_TONES
    eye_colour: NDArray[np.float64]
    eye_spacing: float
    eye_width: float
    eye_height: float
    brow_slope: float
    nose_width: float
    nose_length: float

    @classmethod
    def from_seed(cls, *seed: int) -> "Person":
        """Odd and even seeds are of different domains."""
        random = np.random.default_rng([0, *seed])
        return cls(
            male=bool(seed[-1] % 2),
            width=random.uniform(0.245, 0.315),
            chin=random.uniform(0.885, 0.945),
            jaw=random.uniform(1.9, 2.9),
            tone=random.uniform(0, len(SKIN_TONES) - 1),
            eye_colour=random.choice(EYE_COLOURS) + random.uniform(-14, 14, 3),
            eye_spacing=random.uniform(0.108, 0.145),
            eye_width=random.uniform(0.056, 0.076),
            eye_height=random.uniform(0.032, 0.048),
            brow_slope=random.uniform(-0.18, 0.22),
            nose_width=random.uniform(0.04, 0.074),
            nose_length=random.uniform(0.046, 0.072),
        )


class _Canvas:
    def __init__(self, size: int, shift: ArrayLike) -> None:
        """x runs from the face's midline, and y from the top of the frame."""
        self.size = size
        centres = (np.arange(size, dtype=np.float32) + 0.5) / size
        right, down = np.asarray(shift).tolist()
        self.x, self.y = centres[None] - 0.5 - right, centres[:, None] - down
        self.pixels = np.zeros((3, size, size), np.float32)
        self.labels = np.zeros((size, size), np.uint8)

    def paint(self, shape: Field, colour: ArrayLike, label: int | None = None, opacity: float | Field = 1.0) -> None:
        cover = np.minimum(np.maximum(0.5 - shape * self.size, 0), 1) * opacity
        self.pixels += cover * (np.asarray(colour, np.float32)[:, None, None] - self.pixels)
        if label is not None:
            self.labels[shape < 0] = label


def draw_face(seed: int, size: int, merged: bool = True) -> tuple[Image.Image, Labels]:
    """A picture and its label map. Each seed is another person, of domain male if it is odd.

    Unless `merged`, the map tells brows, lips, hair, ears, neck and clothes apart too.
    """
    random = np.random.default_rng([1, seed])
    return draw_person(Person.from_seed(seed), bool(random.random() < 0.5), random, size, merged)


def write_drawn_faces(folder: Path, count: int, size: int, seed: int = 0, merged: bool = True) -> None:
    """`images/`, `labels/` and `attributes.csv`, as a user's own data might lie."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    each = min(PICTURES_PER_PERSON, max(count // 8, 1))  # a handful of faces still shows several people
    with (folder / "attributes.csv").open("w", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["file", "Male", "Smiling", "identity"])
        for n in range(count):
            person, smiling = Person.from_seed(seed, n // each), (n + n // each // 2 * (each % 2)) % 2
            image, labels = draw_person(person, bool(smiling), np.random.default_rng([2, seed, n]), size, merged)
            image.save(folder / "images" / f"{n:05d}.png", compress_level=1)
            labels_image(labels).save(folder / "labels" / f"{n:05d}.png")
            table.writerow([f"{n:05d}.png", int(person.male), smiling, f"person-{seed}-{n // each}"])


def draw_person(
    person: Person, smiling: bool, random: np.random.Generator, size: int, merged: bool = True
) -> tuple[Image.Image, Labels]:
    """`random` chooses what differs between pictures of one person: hair, clothes, backdrop, light and expression."""
    canvas = _Canvas(size, random.uniform(-0.01, 0.01, 2))
    x, y, side = canvas.x, canvas.y, np.abs(canvas.x)
    tone = person.tone + random.uniform(-0.25, 0.25)
    skin = np.array([np.interp(tone, range(len(SKIN_TONES)), channel) for channel in SKIN_TONES.T])
    hair, backdrop, clothes = (
        random.choice(colours) + random.uniform(-12, 12, 3) for colours in (HAIR_COLOURS, BACKDROPS, CLOTHES)
    )
    canvas.pixels[:] = backdrop[:, None, None] * (1.04 - 0.14 * y)
    behind, fringe = (_short_hair if person.male else _long_hair)(x, y, person.width, random)
    canvas.paint(behind, hair * 0.82, HAIR)
    canvas.paint(_oval(x, y - 1.1, 0.46 if person.male else 0.36, 0.19), clothes, CLOTHING)
    canvas.paint(_oval(x, y - 0.84, 0.135 if person.male else 0.11, 0.16, 4), skin * (0.86, 0.8, 0.78), NECK)
    if person.male:
        canvas.paint(_oval(side - person.width, y - 0.545, 0.042, 0.064), skin * (0.95, 0.88, 0.86), EARS)

    lower = _oval(x, y - 0.54, person.width, person.chin - 0.54, person.jaw)
    canvas.paint(face := np.where(y > 0.54, lower, _oval(x, y - 0.54, person.width, 0.38, 2.6)), skin, SKIN)
    canvas.paint(face, skin * (0.86, 0.78, 0.74), opacity=0.55 * np.exp(np.minimum(face, 0) / 0.04))
    canvas.paint(face, (240, 110, 110), opacity=0.2 * np.exp(-((side - 0.175) ** 2 + (y - 0.625) ** 2) / 0.003))
    canvas.paint(fringe, hair, HAIR)
    canvas.paint(
        fringe,
        np.minimum(hair * 1.25 + 22, 255),
        opacity=0.7 * np.exp(-((x + 0.1) ** 2 / 0.03 + (y - 0.15) ** 2 / 0.003)),
    )

    _draw_eyes(canvas, person, hair, random)
    _draw_nose(canvas, person, skin)
    _draw_mouth(canvas, smiling, skin, random)
    picture = Image.fromarray(canvas.pixels.transpose(1, 2, 0).round().clip(0, 255).astype(np.uint8))
    return picture, CELEBAMASK.merge(canvas.labels) if merged else canvas.labels


def _oval(x: Field, y: Field, width: float | Field, height: float | Field, power: float = 2.0) -> Field:
    across, down = np.abs(x / width) + 1e-4, np.abs(y / height) + 1e-4
    radius = (across**power + down**power) ** (1 / power)
    slope = np.sqrt(((across / radius) ** (power - 1) / width) ** 2 + ((down / radius) ** (power - 1) / height) ** 2)
    return (radius - 1) / slope


def _long_hair(x: Field, y: Field, width: float, random: np.random.Generator) -> tuple[Field, Field]:
    """The hair behind the head, and that in front of the forehead."""
    volume, end, parting = random.uniform((0.085, 0.88, -0.1), (0.125, 1.15, 0.1)).tolist()
    wave = random.uniform(0, 0.014) * np.sin(y * 26 + random.uniform(0, 6))
    crown = _oval(x, y - 0.46, width + volume, 0.42, 2.2)
    behind = np.where(
        y < 0.46, crown, _oval(x, y - 0.46, width + volume + wave * np.minimum(y * 5 - 2.3, 1).clip(0), end - 0.46, 4)
    )
    hairline = 0.205 + 0.42 * np.abs(x - parting) * (1 - np.sign(x - parting) * -parting * 2.5) + 9 * np.abs(x) ** 3.4
    return behind, np.maximum(np.maximum(crown, (y - hairline) * 0.75), y - 0.62)


def _short_hair(x: Field, y: Field, width: float, random: np.random.Generator) -> tuple[Field, Field]:
    top, line, sweep = random.uniform((0.075, 0.235, -0.12), (0.125, 0.28, 0.12)).tolist()
    tufts = random.uniform(0, 0.009) * np.sin(x * 55 + random.uniform(0, 6))
    crown = _oval(x, y - 0.4 + tufts, width + 0.028, 0.4 - top, 2.7)
    temples = 0.24 / (1 + np.exp((width - 0.025 - np.abs(x)) / 0.012))
    hairline = line + sweep * x + 0.4 * x**2 + temples
    return crown, np.maximum(crown, (y - hairline) / (1 + 80 * temples * (0.24 - temples)))


def _draw_eyes(canvas: _Canvas, person: Person, hair: NDArray[np.float64], random: np.random.Generator) -> None:
    outward, y = np.abs(canvas.x) - person.eye_spacing, canvas.y - EYE_LINE
    width, height = person.eye_width, person.eye_height * random.uniform(0.92, 1.08)
    lift, thickness, gaze = random.uniform((0.036, 0.016, -0.008), (0.05, 0.021, 0.008)).tolist()
    arch = y + height + lift + person.brow_slope * outward - 2.6 * outward**2
    canvas.paint(_oval(outward, arch, width * 1.1, thickness, 3), hair * 0.3 + 14, BROWS)
    eye = _oval(outward, y, width, height)
    canvas.paint(eye, (44, 30, 34), EYES)
    white = _oval(outward, y - 0.004, width - 0.005, height - 0.005)
    canvas.paint(white, (252, 252, 250))
    across = outward * np.sign(canvas.x) - gaze
    iris = np.hypot(across, y)
    canvas.paint(np.maximum(iris - 0.036, white), person.eye_colour)
    canvas.paint(iris - 0.015, (16, 14, 20))
    canvas.paint(np.hypot(across + 0.012, y + 0.011) - 0.007, (255, 255, 255), opacity=min(canvas.size / 128, 1))


def _draw_nose(canvas: _Canvas, person: Person, skin: NDArray[np.float64]) -> None:
    x, y, length = canvas.x, canvas.y - 0.585, person.nose_length
    nose = _oval(x, y, person.nose_width * (0.8 + 0.36 * np.clip(y / length, -1, 0.6)), length, 2.4)
    canvas.paint(nose, skin * (0.86, 0.7, 0.64), NOSE)
    canvas.paint(nose, skin * (0.7, 0.5, 0.45), opacity=np.clip(y / length, 0, 1) ** 2 * 0.8)
    canvas.paint(nose, skin, opacity=0.55 * np.exp(-(x**2 + (y - 0.1 * length) ** 2 / 3) / 0.0003))


def _draw_mouth(canvas: _Canvas, smiling: bool, skin: NDArray[np.float64], random: np.random.Generator) -> None:
    """A smile stretches and bends the mouth as `facialgan.masks.smile` does."""
    amount = random.uniform(0.8, 1.25) if smiling else random.uniform(-0.15, 0.1)
    width, height = random.uniform(0.085, 0.13) * 1.25**amount, random.uniform(0.034, 0.052) * 1.2**amount
    x = canvas.x
    y = canvas.y - MOUTH_LINE - random.uniform(-0.006, 0.012) + 0.3 * amount * width * ((x / width) ** 2 - 0.25)
    lips = np.array([206, random.uniform(36, 66), random.uniform(52, 84)]) * (0.55 + 0.45 * skin[0] / 255)
    mouth = _oval(x, y, width, height)
    canvas.paint(mouth, lips, LIPS)
    if smiling:
        canvas.paint(_oval(x, y + 0.1 * height, 0.78 * width, 0.42 * height), (255, 250, 244), MOUTH)
    else:
        canvas.paint(np.maximum(_oval(x, y + 0.08 * height, 0.92 * width, 0.007), mouth), lips * 0.5, opacity=0.8)
