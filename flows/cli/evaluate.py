"""`facialgan evaluate`."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facialgan.errors import InputError
from flows.cli.output import JsonOption, emit
from flows.cli.train import SetOption
from infra.settings import Settings

if TYPE_CHECKING:
    from evaluation.report import Report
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
        report, page = _score_model(model, data, out, preset, overrides or [], settings)
    elif images and against and not (model or data or out):
        report = _score_images(images, against, size, preset, overrides or [], settings)
    else:
        raise InputError(
            "Give either --data SRC [--model MODEL] [--out DIR], or --images DIR --against DIR [--size N]."
        )
    keys = ("metrics", "errors", "not_measured", "protocol", "findings", "notes")
    emit({key: getattr(report, key) for key in keys} | {"report": page}, as_json, _text(report, page))


def _score_model(
    model: str | None, data: str, out: Path | None, preset: str | None, overrides: list[str], settings: Settings
) -> tuple["Report", Path]:
    from evaluation.report import PAGE, Report
    from evaluation.translation import require_domains
    from facialgan.bundle import Bundle
    from facialgan.progress import TerminalTracker
    from facialgan.storage import replacing
    from flows.cache import CHECKSUMS
    from flows.models import resolve_model
    from flows.stages import Stages

    bundle = Bundle.load(folder := resolve_model(model, settings))
    stages = Stages(_config_for(bundle.provenance, bundle.config.size, preset, overrides), settings, TerminalTracker())
    dataset = stages.shard(data, folder if bundle.segmenter else None)
    require_domains(bundle, dataset.domains)
    report = stages.evaluate(folder, dataset, stages.judges(dataset))
    for file in report.iterdir():
        if out and file.name != CHECKSUMS:
            with replacing(out / file.name) as partial:
                shutil.copyfile(file, partial)
    return Report.load(report), (out or report).absolute() / PAGE


def _config_for(provenance: Mapping[str, Any], size: int, preset: str | None, overrides: list[str]) -> "Config":
    """A model is read on the splits, and by default under the protocol, of the run that trained it."""
    from facialgan.config.loading import load_config

    stored = provenance.get("config", {})
    sections = [name for name in (("data",) if preset else ("data", "evaluation")) if name in stored]
    inherited = [f"model.size={size}", *(f"{name}={json.dumps(stored[name])}" for name in sections)]
    preset = preset or provenance.get("preset") or ("small" if size <= 64 else "full")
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
