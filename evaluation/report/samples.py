"""Faces that the page sets side by side for two models. A sheet has a row for each, with the model's result last."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from evaluation.metrics.restyling import chosen_by_tone, default_restyle
from evaluation.survey import Survey
from evaluation.translation import Translation
from facialgan.tensors import photos, stacked

PER_TONE, PER_DIRECTION, DIRECTIONS = 2, 2, 4  # at most


def draw_samples(translations: Sequence[Translation]) -> dict[str, Image.Image]:
    """The first faces of each kind: nothing is picked for its looks."""
    rows: dict[str, list[Tensor]] = {"reference": [], "latent": [], "restyle": []}
    for one in translations[:DIRECTIONS]:
        sources = one.sources(places := torch.arange(len(one.direction.sources[:PER_DIRECTION])))
        for guide, inputs in (("reference", [one.references(places).image]), ("latent", [])):
            rows[guide] += torch.cat([sources.faces.image, *inputs, one(sources, one.looks(guide, places))], 3)
    for one in translations[:1]:
        survey = Survey(one.direction.faces)
        for members in chosen_by_tone(survey, PER_TONE, one.config.seed).values():
            *sitters, results = default_restyle(one.editor, survey, torch.tensor(members))
            rows["restyle"] += torch.cat([*(stacked(face.pixels for face in some) for some in sitters), results], 3)
    return {name: photos(torch.cat(some, 1)[None])[0] for name, some in rows.items() if some}
