"""The `facialgan` command. Command modules import heavy libraries inside their functions, so that --help is quick."""

import importlib.util
import os
import sys

import typer

from facialgan.errors import FacialGANError
from facialgan.progress import show_messages
from flows.cli.output import notice
from infra.privacy import NO_TELEMETRY


def main() -> None:
    os.environ.update(NO_TELEMETRY)
    show_messages()
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    groups = {"bench": typer.Typer(no_args_is_help=True), "models": typer.Typer(no_args_is_help=True)}
    for name in ("train", "data", "evaluate", "edit", "models"):
        if importlib.util.find_spec(f"flows.cli.{name}"):
            importlib.import_module(f"flows.cli.{name}").register(app, **groups)
    for name, group in groups.items():
        app.add_typer(group, name=name)
    try:
        app()
    except FacialGANError as error:
        notice(f"Error: {error}")
        sys.exit(1)
