"""Would a person keep a restyled photo? Is the hair the reference's, and all the rest their own?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from evaluation.judges.panel import Panel
from evaluation.metrics.reshaping import detail
from evaluation.scores import Scores
from evaluation.survey import TONES, Sitter, Survey, colour
from evaluation.translation import Advance, Translation, opened
from facialgan.editing.changes import Look
from facialgan.editing.face_editor import FaceEditor
from facialgan.editing.locate import Pixels
from facialgan.editing.request import EditRequest
from facialgan.labels import BACKGROUND
from facialgan.masks import Shape
from facialgan.tensors import stacked
from facialgan.warping.anatomy import distance_to

MEANS = ("identity", "skin_shift", "face_detail", "hair_detail", "backdrop_spoiled")
SHARES = ("hair_colour_followed", "hair_shape_followed")
RESTYLE = (*(f"restyle_{name}" for name in (*MEANS, *SHARES)), "restyle_worst_identity", "restyle_worst_skin_shift")
HAIR_COLOUR = ("hair_colour_followed", "hair_colour_crossed")
MARGIN, CLEARANCE = 0.01, 0.04  # of the frame: inside any region, and between the backdrop and both people
SPOILED = 10  # levels
LEAST_AREA = 0.004  # of the frame
LACKING = "It needs held-out faces whose masks have the hair; identity, a recogniser."

Row = dict[str, float | tuple[float, float]]  # of one face: a value, or what is left of a gap and the whole gap


def chosen_by_tone(survey: Survey, count: int | None, seed: int) -> dict[str, list[int]]:
    """As many of each tone as there are up to `count`, so that a rare tone is measured as well as a common one."""
    order = np.random.default_rng(seed).permutation(len(survey.tones)).tolist()
    groups = {tone: [index for index in order if survey.tones[index] == tone][:count] for tone in TONES}
    return {tone: members for tone, members in groups.items() if members}


def default_restyle(editor: FaceEditor, survey: Survey, indices: Tensor) -> tuple[list[Sitter], list[Sitter], Tensor]:
    """The sources, their references, and what a user gets who gives a reference and no other option."""
    sources, references = survey.faces.take(indices), survey.contrasting(indices, survey.faces.domain[indices])
    portraits, styles = (opened(editor, faces, survey.faces) for faces in (sources, references))
    requests = [editor.prepare(EditRequest(reference=style)) for style in styles]
    results = editor.apply(list(map(editor.plan, portraits, requests)))
    return survey.sitters(sources), survey.sitters(references), stacked(results)


def measure_restyling(
    editor: FaceEditor, survey: Survey, groups: dict[str, list[int]], panel: Panel, advance: Advance
) -> tuple[Scores, dict[str, Scores]]:
    """Over all the faces, and for each skin tone."""
    rows = defaultdict[str, list[Row]](list)
    for tone, members in groups.items():
        for indices in torch.tensor(members).split(panel.config.batch):
            rows[tone] += _rows(*default_restyle(editor, survey, indices), panel)
            advance(len(indices))
    overall, each = _scores([row for some in rows.values() for row in some]), {t: _scores(r) for t, r in rows.items()}
    for name, worst in (("identity", min), ("skin_shift", max)):
        key = f"restyle_{name}"
        if found := [(one.metrics[key], one.errors.get(key)) for one in each.values() if key in one.metrics]:
            overall.put(f"restyle_worst_{name}", *worst(found, key=lambda pair: pair[0]))
        else:
            overall.skip([f"restyle_worst_{name}"], LACKING)
    return overall, each


def measure_hair_colour(translation: Translation, survey: Survey, advance: Advance) -> Scores:
    """With `all` taken, from a reference of the target domain, and from one of the source's that is read as that."""
    direction, editor = translation.direction, translation.editor
    gaps = defaultdict[str, list[tuple[float, float]]](list)
    for sources in translation.batches(translation.config.edit_sources):
        indices = direction.sources[sources.places]
        sitters = survey.sitters(survey.faces.take(indices))
        for name, domain in zip(HAIR_COLOUR, (direction.target, direction.source), strict=True):
            references = survey.contrasting(indices, torch.full_like(indices, domain))
            looks = [Look(one, domain=translation.domain) for one in opened(editor, references, survey.faces)]
            for three in zip(sitters, survey.sitters(references), _pictures(translation(sources, looks)), strict=True):
                gaps[name] += _colour_gap(*three)
        advance(len(indices))
    scores = Scores()
    for name, pairs in gaps.items():
        scores.put_share(name, pairs, LACKING)
    return scores


def worst_hair_colour(directions: Sequence[Scores]) -> Scores:
    """Of every case in every direction."""
    scores = Scores()
    cases = [(one.metrics[n], one.errors.get(n)) for one in directions for n in HAIR_COLOUR if n in one.metrics]
    if cases:
        scores.put("hair_colour_worst", *min(cases, key=lambda case: case[0]))
    else:
        scores.skip([*HAIR_COLOUR, "hair_colour_worst"], LACKING)
    return scores


def _rows(sources: list[Sitter], references: list[Sitter], results: Tensor, panel: Panel) -> list[Row]:
    rows = list(map(_photo_measures, sources, references, _pictures(results)))
    before, styles = (stacked(one.pixels for one in some) for some in (sources, references))
    if panel.recogniser:
        embed, _ = panel.recogniser(before)
        for row, cosine in zip(rows, (embed(before) * embed(results)).sum(1).tolist(), strict=True):
            row["identity"] = cosine
    if panel.judges.knows_hair:  # no label map says where a result's hair is
        for row, own, wanted, got in zip(rows, *map(panel.judges.hair, (before, styles, results)), strict=True):
            row["hair_shape_followed"] = float((got ^ wanted).sum()), float((own ^ wanted).sum())
    return rows


def _photo_measures(source: Sitter, reference: Sitter, result: Pixels) -> Row:
    row: Row = {}
    uncovered = _inside(~reference.hair, MARGIN)
    if _enough(cheeks := source.cheeks & uncovered):
        row["skin_shift"] = float(np.linalg.norm(colour(result, cheeks) - colour(source.pixels, cheeks)))
    if _enough(face := _inside(source.face, CLEARANCE) & uncovered):
        row["face_detail"] = detail(result, face) / detail(source.pixels, face)
    if _enough(hair := _inside(source.hair & reference.hair, MARGIN)):
        row["hair_detail"] = 2 * detail(result, hair) / (detail(source.pixels, hair) + detail(reference.pixels, hair))
    for gap in _colour_gap(source, reference, result):
        row["hair_colour_followed"] = gap
    wall = _inside((source.labels == BACKGROUND) & (reference.labels == BACKGROUND), CLEARANCE)
    if "hair" in source.scheme.present and _enough(wall):
        change = np.abs(result[wall].astype(int) - source.pixels[wall]).max(1)
        row["backdrop_spoiled"] = float((change > SPOILED).mean())
    return row


def _colour_gap(source: Sitter, reference: Sitter, result: Pixels) -> Iterator[tuple[float, float]]:
    """Where both have hair. The goal is the reference's colour there or that of all its hair, whichever is nearer."""
    if _enough(area := _inside(source.hair & reference.hair, MARGIN)):
        goals = np.stack([colour(reference.pixels, area), colour(reference.pixels, reference.hair)])
        left, gap = (float(np.linalg.norm(goals - colour(one, area), axis=1).min()) for one in (result, source.pixels))
        yield left, gap


def _scores(rows: Sequence[Row]) -> Scores:
    scores = Scores()
    for name in MEANS:
        scores.put_mean(f"restyle_{name}", [torch.tensor([row[name] for row in rows if name in row])], LACKING)
    for name in SHARES:
        scores.put_share(f"restyle_{name}", [gap for row in rows if isinstance(gap := row.get(name), tuple)], LACKING)
    return scores


def _pictures(pixels: Tensor) -> list[Pixels]:
    return list(pixels.permute(0, 2, 3, 1).contiguous().numpy())


def _inside(area: Shape, margin: float) -> Shape:
    return area if area.all() else distance_to(~area) > margin * len(area)


def _enough(area: Shape) -> bool:
    return bool(area.mean() >= LEAST_AREA)
