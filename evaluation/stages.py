"""The evaluation stage."""

import json
from dataclasses import replace
from pathlib import Path

from evaluation.judges.panel import Panel
from evaluation.measurement import measure
from evaluation.report import SAMPLES, Report
from evaluation.report.card import model_card
from evaluation.report.charts import draw_charts
from evaluation.report.figures import draw_figures
from evaluation.report.samples import draw_samples
from evaluation.translation import Translation, directions, require_domains
from facialgan.bundle import Bundle, describe
from facialgan.data.lineage import seen_by
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.editing.face_editor import FaceEditor
from facialgan.training import SUMMARY
from facialgan.training.tracking import Tracker


def held_out(dataset: Dataset, *models: Path | None) -> FaceSet:
    """The validation faces of people whom none of these models, nor any of their ancestors, has seen."""
    return FaceSet(dataset, "val", without=seen_by(*(describe(model)["provenance"] for model in models if model)))


def evaluate(
    bundle: Path, dataset: Dataset, panel: Panel, out: Path, cache: Path, tracker: Tracker, rival: Path | None = None
) -> Report:
    """Score a bundle on faces that are new to it and its `rival`, and write the scores and figures into `out`.

    A pretrained network that cannot be loaded costs its metrics, which are listed with the reason, and no others.
    """
    model, config = Bundle.load(bundle), panel.config
    require_domains(model, dataset.domains)
    faces = held_out(dataset, bundle, rival)
    editor = FaceEditor(model, compute=panel.compute)
    translations = [Translation(editor, direction, config) for direction in directions(faces, config)]
    report = measure(translations, faces, panel, cache, tracker)
    report = replace(report, model=model_card(bundle, model, editor, dataset, panel))
    (out / SAMPLES).mkdir(parents=True, exist_ok=True)
    curves = json.loads((bundle / SUMMARY).read_bytes())["curves"] if (bundle / SUMMARY).exists() else {}
    for name, figure in (draw_figures(translations) | draw_charts(report.sweep, curves)).items():
        figure.save(out / f"{name}.png", compress_level=3)
    for name, sheet in draw_samples(translations).items():
        sheet.save(out / SAMPLES / f"{name}.png", compress_level=3)
    report.save(out)
    return report
