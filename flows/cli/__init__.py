"""The `facialgan` command. Command modules import heavy libraries inside their functions, so that --help is quick."""

import atexit
import gc
import os
import sys

import typer

from facialgan.errors import FacialGANError
from facialgan.progress import show_messages
from flows.cli import bench, data, edit, evaluate, models, train
from flows.cli.output import notice
from infra.privacy import NO_TELEMETRY


def main() -> None:
    os.environ.update(NO_TELEMETRY)
    # Importing torch or MLflow makes a million objects that live for good; looking through them takes a second.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    show_messages()
    app = typer.Typer(
        help="Train, evaluate, ship and use FacialGAN.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    bench_group = typer.Typer(help="Time the real code paths.", no_args_is_help=True)
    models_group = typer.Typer(help="List, promote, import and export models.", no_args_is_help=True)
    for module in (train, data, evaluate, models, edit, bench):
        module.register(app, bench_group, models_group)
    app.add_typer(models_group, name="models")
    app.add_typer(bench_group, name="bench")
    try:
        app()
    except (FacialGANError, OSError) as error:
        notice(f"Error: {error}")
        sys.exit(1)
