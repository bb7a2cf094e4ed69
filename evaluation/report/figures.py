"""Figures 3 to 5 of the paper, as sheets of faces."""

from collections.abc import Sequence

import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from evaluation.edits import borrowed, scaled, smiling
from evaluation.metrics.sweep import SCALES
from evaluation.pictures import photos
from evaluation.translation import Translation
from facialgan.data.batch import Faces
from facialgan.images import overlay
from facialgan.labels import PARTS

DIRECTIONS, SOURCES, STYLES = 4, 3, 6  # at most
TILE, GAP, HEADING = 128, 2, 22  # pixels

Row = Sequence[Image.Image | None]


def draw_figures(translations: Sequence[Translation]) -> dict[str, Image.Image]:
    """Of the first faces of each direction: nothing is picked for its looks."""
    shown = [(one, *next(one.direction.batches(SOURCES, SOURCES))) for one in translations[:DIRECTIONS]]
    if not shown:
        return {}
    numbers = range(1, STYLES + 1)
    edits = [f"{name} {what}" for name in (*PARTS, "smile") for what in ("mask", "result")]
    return {
        "latent": _sheet(["source", *(f"noise {n}" for n in numbers)], [row for one in shown for row in _latent(*one)]),
        "reference": _sheet(
            ["source", *(f"reference {n}" for n in numbers)], [row for one in shown for row in _reference(*one)]
        ),
        "edits": _sheet(["source", "reference", "restyled", *edits], [row for one in shown for row in _edits(*one)]),
        "sweep": _sheet([f"x {scale:g}" for scale in sorted([1.0, *SCALES])], _sweep(shown[0][0])),
    }


def _latent(translation: Translation, places: Tensor, faces: Faces) -> list[Row]:
    content = translation.content(faces)
    columns = [translation.render(content, translation.style("latent", places, n)) for n in range(STYLES)]
    return list(zip(*map(photos, [faces.image, *columns]), strict=True))


def _reference(translation: Translation, places: Tensor, faces: Faces) -> list[Row]:
    """A row of references, then each source in each of their styles."""
    content, chosen = translation.content(faces), torch.arange(min(STYLES, len(translation.direction.references)))
    columns = [translation.render(content, translation.style("reference", n.expand(len(places)))) for n in chosen]
    return [[None, *_references(translation, chosen)], *zip(*map(photos, [faces.image, *columns]), strict=True)]


def _edits(translation: Translation, places: Tensor, faces: Faces) -> list[Row]:
    style, donors = translation.style("reference", places), translation.direction.donors(places)
    columns = [photos(faces.image), _references(translation, places), photos(translation(faces, style))]
    for asked in (*(borrowed(faces.labels, part, donors) for part in PARTS.values()), smiling(faces.labels)):
        columns += [_masked(faces, asked), photos(translation(faces, style, asked))]
    return list(zip(*columns, strict=True))


def _sweep(translation: Translation) -> list[Row]:
    """For each part of one face, a row of masks and a row of results."""
    places, face = next(translation.batches(1))
    style, rows = translation.style("reference", places), list[Row]()
    for part in PARTS.values():
        asked = [scaled(face.labels, part, scale) for scale in sorted([1.0, *SCALES])]
        rows.append([_masked(face, labels)[0] for labels in asked])
        rows.append([photos(translation(face, style, labels))[0] for labels in asked])
    return rows


def _references(translation: Translation, places: Tensor) -> list[Image.Image]:
    direction = translation.direction
    return photos(direction.faces.take(direction.references[direction.reference_places(places)]).image)


def _masked(faces: Faces, labels: Tensor) -> list[Image.Image]:
    return list(map(overlay, photos(faces.image), labels.numpy()))


def _sheet(headings: Sequence[str], rows: Sequence[Row]) -> Image.Image:
    tile = max(TILE, *(picture.width for picture in rows[0] if picture))
    step = tile + GAP
    sheet = Image.new("RGB", (step * max(map(len, rows)) - GAP, HEADING + step * len(rows) - GAP), "white")
    font = ImageFont.load_default(HEADING - 7)
    for x, heading in enumerate(headings):
        ImageDraw.Draw(sheet).text((x * step + tile / 2, HEADING / 2), heading, "black", font, anchor="mm")
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            if picture:
                sheet.paste(picture.resize((tile, tile), Image.Resampling.BICUBIC), (x * step, HEADING + y * step))
    return sheet
