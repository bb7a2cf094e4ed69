"""Figures 3 to 5 of the paper, as sheets of faces."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from evaluation.edits import borrowed, scaled
from evaluation.metrics.sweep import SCALES
from evaluation.translation import Sources, Translation
from facialgan.images import overlay
from facialgan.sheets import Row, contact_sheet
from facialgan.tensors import photos

DIRECTIONS, SOURCES, STYLES = 4, 3, 6  # at most


def draw_figures(translations: Sequence[Translation]) -> dict[str, Image.Image]:
    """Of the first faces of each direction: nothing is picked for its looks."""
    if not translations:
        return {}
    shown = [
        (one, one.sources(torch.arange(len(one.direction.sources[:SOURCES])))) for one in translations[:DIRECTIONS]
    ]
    numbers, parts = range(1, STYLES + 1), translations[0].scheme.editable
    edits = [*(f"{name} {what}" for name in parts for what in ("mask", "result")), "smile"]
    sheets = {
        "latent": (_latent, [f"noise {n}" for n in numbers]),
        "reference": (_reference, [f"reference {n}" for n in numbers]),
        "edits": (_edits, ["reference", "restyled", *edits]),
    }
    figures = {
        name: contact_sheet([row for one in shown for row in rows(*one)], ["source", *headings])
        for name, (rows, headings) in sheets.items()
    }
    return figures | {"sweep": contact_sheet(_sweep(translations[0]), [f"x {n:g}" for n in sorted([1.0, *SCALES])])}


def _latent(translation: Translation, sources: Sources) -> list[Row]:
    columns = [translation(sources, translation.looks("latent", sources.places, n)) for n in range(STYLES)]
    return list(zip(*map(photos, [sources.faces.image, *columns]), strict=True))


def _reference(translation: Translation, sources: Sources) -> list[Row]:
    """A row of references, then each source in each of their styles."""
    chosen = torch.arange(min(STYLES, len(translation.direction.references)))
    columns = [translation(sources, [look] * len(sources.places)) for look in translation.looks("reference", chosen)]
    top: Row = [None, *photos(translation.references(chosen).image)]
    return [top, *zip(*map(photos, [sources.faces.image, *columns]), strict=True)]


def _edits(translation: Translation, sources: Sources) -> list[Row]:
    places, faces, _ = sources
    looks, donors = translation.looks("reference", places), translation.direction.donors(places)
    columns = list(map(photos, (faces.image, translation.references(places).image, translation(sources, looks))))
    for part in translation.scheme.editable.values():
        asked = borrowed(faces.labels, part, donors, translation.scheme)
        columns += [_masked(sources, asked), photos(translation(sources, looks, asked))]
    return list(zip(*columns, photos(translation(sources, looks, smile=1)), strict=True))


def _sweep(translation: Translation) -> list[Row]:
    """For each part of one face, a row of masks and a row of results."""
    source = next(translation.batches(1))
    looks, rows = translation.looks("reference", source.places), list[Row]()
    for part in translation.scheme.editable.values():
        asked = [scaled(source.faces.labels, part, scale, translation.scheme) for scale in sorted([1.0, *SCALES])]
        rows.append([_masked(source, labels)[0] for labels in asked])
        rows.append([photos(translation(source, looks, labels))[0] for labels in asked])
    return rows


def _masked(sources: Sources, labels: Tensor) -> list[Image.Image]:
    return list(map(overlay, photos(sources.faces.image), labels.numpy()))
