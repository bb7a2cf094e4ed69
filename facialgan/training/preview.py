"""The sample grid: the same held-out faces at every step, restyled and reshaped."""

import torch
from PIL import Image

from facialgan.bundle import Bundle
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.editing.changes import Edit, Look
from facialgan.editing.face_editor import FaceEditor
from facialgan.images import overlay
from facialgan.sheets import Row, contact_sheet
from facialgan.tensors import photos
from facialgan.warping.reshape import Reshape

SOURCES, REFERENCES, SEEDS = 6, 4, 2
SCALES = {"eyes": 1.35, "nose": 0.7}


def preview(model: Bundle, faces: FaceSet, compute: Compute) -> Image.Image:
    """A row per source, as the editor would give it. One is computed at a time, to stay within training's memory."""
    by_domain = [torch.where(faces.domain == domain)[0].tolist() for domain in range(len(model.domains))]
    by_domain = [group for group in by_domain if group]

    def pick(count: int, direction: int) -> list[int]:
        groups = [by_domain[place % len(by_domain)][::direction] for place in range(count)]
        return [group[place // len(by_domain) % len(group)] for place, group in enumerate(groups)]

    editor, references = FaceEditor(model, compute=compute), faces.take(pick(REFERENCES, -1))
    domains = references.domain.tolist()
    looks = [Look(one, domain=domain) for one, domain in zip(editor.open_crops(references.image), domains, strict=True)]
    looks += [Look(seed, domain=domains[seed]) for seed in range(SEEDS)]
    scales = {part: scale for part, scale in SCALES.items() if part in editor.scheme.editable}

    rows: list[Row] = [[None, *photos(references.image)]]
    for index in pick(SOURCES, 1):
        (portrait,) = editor.open_crops(faces.take([index]).image)
        row = [portrait.photo, *(editor.apply([Edit(portrait, look)])[0] for look in looks)]
        for edit in (Edit(portrait, reshape=Reshape(smile=1)), Edit(portrait, reshape=Reshape(scales))):
            row += [overlay(portrait.photo, edit.target), *editor.apply([edit])]
        rows.append(row)
    styles = [*(f"reference {n + 1}" for n in range(REFERENCES)), *(f"seed {n}" for n in range(SEEDS))]
    return contact_sheet(rows, ["source", *styles, "smile mask", "result", "scaled mask", "result"])
