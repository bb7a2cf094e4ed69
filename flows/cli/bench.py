"""bench train, pipeline, edit and evaluate."""

from typing import Annotated

import typer

from flows.cli.edit import PrecisionOption
from flows.cli.output import JsonOption, emit
from flows.cli.train import DATA_HELP, SetOption


def train(
    preset: str = "paper",
    batch: Annotated[int | None, typer.Option(min=1)] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Iterations to take the median of.")] = 3,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time one GAN iteration."""
    from facialgan.config.loading import load_config
    from flows.bench.train import bench_train

    emit(bench_train(load_config(preset, overrides=overrides or ()), batch, repeats), as_json)


def pipeline(
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    preset: str = "small",
    workers: Annotated[int, typer.Option(min=1)] = 1,
    minutes: Annotated[float, typer.Option(min=0.1, help="Half of them go to the bare step.")] = 4,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time training through Prefect, Ray, MLflow and shards, against the bare step."""
    from flows.bench.pipeline import bench_pipeline

    emit(bench_pipeline(data, preset, overrides or (), workers, minutes), as_json)


def edit(
    preset: str = "full",
    batch: Annotated[int, typer.Option(min=1)] = 1,
    repeats: Annotated[int, typer.Option(min=1)] = 5,
    precision: PrecisionOption = "auto",
    browser: Annotated[bool, typer.Option("--browser", help="Also time the editor's page, in Chromium.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Time a reference-guided edit of a batch of faces, and the editor's previews."""
    from flows.bench.edit import bench_edit, untrained
    from flows.bench.editor import bench_editor

    editor = untrained(preset, precision)
    emit(bench_editor(editor, repeats, browser) | bench_edit(editor, batch, repeats), as_json)


def evaluate(
    preset: Annotated[str, typer.Option(help="Whose generator and LPIPS network to use.")] = "small",
    batch: Annotated[int | None, typer.Option(min=1, help="Images per forward pass.")] = None,
    sources: Annotated[int, typer.Option(min=2, max=200, help="Per domain. Each gets 20 outputs.")] = 4,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time FID and LPIPS against the plain way, with an untrained generator on drawn faces."""
    from facialgan.config.loading import load_config
    from flows.bench.evaluate import bench_evaluate

    config = load_config(preset, overrides=[*(overrides or []), *([f"evaluation.batch={batch}"] if batch else [])])
    emit(bench_evaluate(config, sources), as_json)
