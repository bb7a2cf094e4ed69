"""shard, bench shard and bench load."""

from typing import Annotated

import typer

from flows.cli.output import JsonOption, emit, notice
from flows.cli.train import DATA_HELP, ConfigOption, SetOption
from infra.settings import Settings

OUT_HELP = (
    "A new folder or s3:// URL, or one that holds earlier shards. "
    "CelebAMask-HQ's agreement bars copies outside one site of one organisation."
)
PresetOption = Annotated[str, typer.Option(help="The preset whose size is the default.")]
SizeOption = Annotated[int | None, typer.Option(help="32, 64, 128, 256 or 512 px. Default: the preset's.")]
ProcessesOption = Annotated[int | None, typer.Option(min=1, help="Processes. Default: one per core.")]
BenchDataOption = Annotated[str | None, typer.Option(help="A source with masks. Default: drawn faces.")]


def shard(
    source: Annotated[str, typer.Argument(metavar="SRC", help=DATA_HELP)],
    out: Annotated[str, typer.Option(help=OUT_HELP)],
    size: SizeOption = None,
    preset: Annotated[str | None, typer.Option(help="The preset whose size is the default.")] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    model: Annotated[str | None, typer.Option(help="Labels photos that have no masks. Default: the champion.")] = None,
    workers: ProcessesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn faces as they lie on disk into shards, and say what was done with them."""
    from data_prep import prepare
    from data_prep.audit import FOLDER, read_audit, summary
    from facialgan.config.loading import load_config
    from facialgan.progress import TerminalTracker
    from facialgan.storage import absolute
    from flows.models import LABELLER, resolve_model

    settings, chosen = Settings.from_environment(), load_config(preset, config, overrides or ())
    dataset = prepare(
        source,
        out,
        chosen.model.size if size is None else size,
        chosen.data,
        detector=settings.detector,
        model=lambda: resolve_model(model or LABELLER, settings),
        tracker=TerminalTracker(),
        workers=workers,
    )
    if dataset.location != absolute(out):
        notice(f"{source} already holds sound shards of that size, so nothing was written to {out}.")
    audit = read_audit(dataset)
    text = f"{summary(audit)}\n\nShards: {dataset.location}\nAudit:  {dataset.location}/{FOLDER}"
    emit({"location": dataset.location, **audit}, as_json, text)


def bench_shard(
    data: BenchDataOption = None,
    preset: PresetOption = "full",
    size: SizeOption = None,
    faces: Annotated[
        int, typer.Option("--faces", "--batch", min=8, help="The source's faces are repeated to this number.")
    ] = 500,
    workers: ProcessesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time sharding, per face, against plainly opening, merging, resizing and saving each as PNG."""
    from joblib import cpu_count

    from flows.bench import data as benchmark

    emit(benchmark.bench_shard(data, _size(preset, size), faces, workers or cpu_count()), as_json)


def bench_load(
    data: BenchDataOption = None,
    preset: PresetOption = "full",
    size: SizeOption = None,
    batch: Annotated[int, typer.Option(min=1)] = 8,
    as_json: JsonOption = False,
) -> None:
    """Time the training stream on one core, per batch."""
    from flows.bench import data as benchmark

    emit(benchmark.bench_load(data, _size(preset, size), batch), as_json)


def _size(preset: str, size: int | None) -> int:
    from facialgan.config.presets import preset_config

    return preset_config(preset).model.size if size is None else size
