"""The `facialgan` command. Command modules import heavy libraries inside their functions, so that --help is quick."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import typer

from facialgan.errors import FacialGANError
from facialgan.progress import show_messages
from flows.cli import bench, data, edit, evaluate, models, train
from flows.cli.output import notice
from infra.disk import naming_a_full_disk
from infra.privacy import NO_TELEMETRY
from infra.proxy import direct_to_loopback

COMMANDS = [
    train.demo,
    train.run,
    train.up,
    train.env,
    models.clean,
    data.shard,
    evaluate.evaluate,
    evaluate.compare,
    edit.segment,
    edit.edit,
    edit.editor,
]
MODELS = [
    models.list_models,
    models.register_model,
    models.promote,
    models.rollback,
    edit.import_model,
    edit.export_model,
]
BENCH = [bench.train, bench.pipeline, bench.edit, bench.evaluate, data.bench_shard, data.bench_load]


def _group(help: str, commands: Sequence[Any]) -> typer.Typer:
    group = typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for command in commands:
        group.command(re.sub("^bench_|_models?$", "", command.__name__))(command)
    return group


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # it would print a page about each of its objects that was not collected
        gc.freeze()


def main() -> None:
    os.environ.update(NO_TELEMETRY | direct_to_loopback())
    # Importing torch or MLflow makes a million objects that live for good; looking through them takes a second.
    gc.set_threshold(10_000)
    atexit.register(_skip_the_last_collection)
    show_messages()
    app = _group("Train, evaluate, ship and use FacialGAN.", COMMANDS)
    app.add_typer(_group("List, promote, import and export models.", MODELS), name="models")
    app.add_typer(_group("Time the real code paths.", BENCH), name="bench")
    try:
        with naming_a_full_disk():
            app()
    except (FacialGANError, OSError) as error:
        notice(f"Error: {error}")
        sys.exit(1)
