"""The evaluation stage."""

import json
from dataclasses import replace
from pathlib import Path

from evaluation.judges.panel import Panel
from evaluation.measurement import measure
from evaluation.report import Report
from evaluation.report.charts import draw_charts
from evaluation.report.figures import draw_figures
from evaluation.report.page import write_page
from evaluation.translation import Translation, directions, require_match
from facialgan.bundle import Bundle, describe
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.editing.face_editor import FaceEditor
from facialgan.training import SUMMARY
from facialgan.training.tracking import Tracker


def evaluate(bundle: Path, dataset: Dataset, panel: Panel, out: Path, cache: Path, tracker: Tracker) -> Report:
    """Score a bundle on the `val` split, and write `report.json`, `report.html` and the figures into `out`.

    A pretrained network that cannot be loaded costs its metrics, which are listed with the reason, and no others.
    """
    model, config = Bundle.load(bundle), panel.config
    require_match(model, dataset.size, dataset.domains)
    editor = FaceEditor(model, compute=panel.compute)
    translations = [Translation(editor, direction, config) for direction in directions(FaceSet(dataset, "val"), config)]
    report = measure(translations, dataset, panel, cache, tracker)
    card = {
        "sha256": describe(bundle)["sha256"],
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "domains": list(model.domains),
        "provenance": {key: value for key, value in model.provenance.items() if isinstance(value, str | int)},
    }
    report = replace(report, model=card)
    out.mkdir(parents=True, exist_ok=True)
    curves = json.loads((bundle / SUMMARY).read_bytes())["curves"] if (bundle / SUMMARY).exists() else {}
    figures = draw_figures(translations) | draw_charts(report.sweep, curves)
    write_page(report, figures, dataset, panel, out)
    report.save(out)
    return report
