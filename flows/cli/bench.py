"""bench train and bench pipeline."""

from typing import Annotated

import typer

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


def register(app: typer.Typer, bench: typer.Typer, models: typer.Typer) -> None:
    bench.command()(train)
    bench.command()(pipeline)
