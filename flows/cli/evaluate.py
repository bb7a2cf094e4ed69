"""`facialgan evaluate` and `compare`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facialgan.errors import InputError
from flows.cli.output import JsonOption, emit
from flows.cli.train import HEADLINE, SetOption
from infra.settings import Settings

if TYPE_CHECKING:
    from evaluation.report import Report
    from evaluation.verdict import Verdict
    from facialgan.bundle import Bundle
    from facialgan.config import Config


def evaluate(
    model: Annotated[str | None, typer.Option(help="A bundle or an MLflow URI. Default: the champion.")] = None,
    data: Annotated[str | None, typer.Option(help="A folder, zip or shard directory of faces with masks.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The folder for the report.")] = None,
    images: Annotated[Path | None, typer.Option(help="Score this folder of any system's outputs instead.")] = None,
    against: Annotated[Path | None, typer.Option(help="The folder of real images for --images.")] = None,
    size: Annotated[int | None, typer.Option(min=8, max=2048, help="Resize both folders' images to this.")] = None,
    preset: Annotated[str | None, typer.Option(help="Whose protocol to use. Default: the model's own.")] = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model on held-out faces and write a report, or give the FID and KID of a folder of images."""
    settings, page = Settings.from_environment(), None
    if data and not (images or against or size):
        verdict, page = _score_models([model], data, out, preset, overrides or [], settings)
        (report,) = verdict.scored.reports
    elif images and against and not (model or data or out):
        report = _score_images(images, against, size, preset, overrides or [], settings)
    else:
        raise InputError(
            "Give either --data SRC [--model MODEL] [--out DIR], or --images DIR --against DIR [--size N]."
        )
    emit(_summary(report) | {"report": page}, as_json, _text(report, page))


def compare(
    model: Annotated[str, typer.Argument(help="A bundle or an MLflow URI.")],
    other: Annotated[str, typer.Argument(help="The model that it would replace.")],
    data: Annotated[str, typer.Option(help="A folder, zip or shard directory of faces.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The folder for the report.")] = None,
    preset: Annotated[str | None, typer.Option(help="Whose protocol to use. Default: the first model's own.")] = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score two models on the same faces, in one report, and say what the gate would do. Nothing is promoted."""
    verdict, page = _score_models([model, other], data, out, preset, overrides or [], Settings.from_environment())
    first, second = reports = verdict.scored.reports
    result = {
        "models": [{"model": name, **_summary(one)} for name, one in zip((model, other), reports, strict=True)],
        "would_promote": verdict.decision.promote,
        "reasons": verdict.decision.reasons,
        "report": page,
    }
    lines = [
        f"{'':34}{'A':>10}{'B':>10}",
        *(
            f"{name:<34}{value:10.4f}{second.metrics[name]:10.4f}"
            for name, value in first.metrics.items()
            if name in second.metrics and HEADLINE.fullmatch(name)
        ),
        *(f"Note: {note}" for note in first.notes),
        f"\n{model} would {'' if verdict.decision.promote else 'not '}replace {other} as the champion.",
        *(f"  {reason}" for reason in verdict.decision.reasons),
        f"Report: {page}",
    ]
    emit(result, as_json, "\n".join(lines))


def _summary(report: "Report") -> dict[str, Any]:
    return {key: getattr(report, key) for key in ("metrics", "errors", "not_measured", "protocol", "findings", "notes")}


def _score_models(
    models: list[str | None], data: str, out: Path | None, preset: str | None, overrides: list[str], settings: Settings
) -> tuple["Verdict", Path]:
    """One or two, at the size of the larger. The first sets the protocol, and labels photos that have no masks."""
    from evaluation.report import PAGE
    from evaluation.translation import require_domains
    from evaluation.verdict import Scored, weigh
    from facialgan.bundle import Bundle
    from facialgan.progress import TerminalTracker
    from facialgan.storage import replacing
    from flows.cache import CHECKSUMS
    from flows.models import resolve_model
    from flows.stages import Stages

    folders = [resolve_model(model, settings) for model in models]
    bundles = [*map(Bundle.load, folders)]
    config = _config_for(bundles[0], max(bundle.config.size for bundle in bundles), preset, overrides)
    stages = Stages(config, settings, TerminalTracker())
    dataset = stages.shard(data, folders[0] if bundles[0].segmenter else None)
    for bundle in bundles:
        require_domains(bundle, dataset.domains)
    registered = any(folder.is_relative_to(settings.cache) for folder in folders)
    judges = stages.judges(dataset, folders[0], inherit=registered)
    if len(folders) == 1:
        verdict = weigh(Scored(stages.evaluate(folders[0], dataset, judges)), config.promotion)
    else:
        verdict = weigh(stages.side_by_side(folders[0], folders[1], dataset, judges), config.promotion)
        verdict = replace(verdict, name="model A", rival="model B", given=tuple(map(str, models)))
    report = stages.report(verdict := replace(verdict, binding=False))
    for file in report.iterdir():
        if out and file.name != CHECKSUMS:
            with replacing(out / file.name) as partial:
                shutil.copyfile(file, partial)
    return verdict, (out or report).absolute() / PAGE


def _config_for(model: "Bundle", size: int, preset: str | None, overrides: list[str]) -> "Config":
    """A model is read on the splits, and by default under the protocol and the floors, of the run that trained it."""
    from facialgan.config.loading import load_config

    stored = model.provenance.get("config", {})
    sections = [name for name in (("data",) if preset else ("data", "evaluation", "promotion")) if name in stored]
    inherited = [f"model.size={size}", *(f"{name}={json.dumps(stored[name])}" for name in sections)]
    preset = preset or model.provenance.get("preset") or ("small" if size <= 64 else "full")
    return load_config(preset, overrides=[*inherited, *overrides])


def _score_images(
    images: Path, against: Path, size: int | None, preset: str | None, overrides: list[str], settings: Settings
) -> "Report":
    from evaluation.folders import compare_folders
    from facialgan.config.loading import load_config
    from facialgan.progress import TerminalTracker

    only_the_papers = [] if preset else ["evaluation.metrics.fid_dinov2=false"]
    config = load_config(preset or "full", overrides=[*only_the_papers, *overrides]).evaluation
    return compare_folders(images, against, config, size=size, cache=settings.cache, tracker=TerminalTracker())


def _text(report: "Report", page: Path | None) -> str:
    lines = [
        f"{name:<34}{value:10.4f}" + (f" +/- {report.errors[name]:.4f}" if name in report.errors else "")
        for name, value in report.metrics.items()
    ]
    for reason in dict.fromkeys(report.not_measured.values()):
        names = [name for name, why in report.not_measured.items() if why == reason]
        lines.append(f"Not measured: {', '.join(names)}. {reason}")
    lines += [*(f"Note: {note}" for note in report.notes), *(f"Finding: {finding}" for finding in report.findings)]
    return "\n".join([*lines, f"Protocol: {report.protocol['id']}", *([f"Report: {page}"] if page else [])])
