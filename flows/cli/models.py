"""models list, promote and rollback."""

from dataclasses import asdict
from typing import Annotated

import typer

from flows.cli.output import JsonOption, emit
from flows.models import DEMO_MODEL, MODEL, open_registry
from infra.settings import Settings

NameOption = Annotated[str, typer.Option(help=f"The registered model; the demo's is {DEMO_MODEL}.")]


def list_versions(name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """List the versions with the gate's reasons, and every change of champion."""
    registry = open_registry(name, Settings.from_environment())
    versions, record, lines = registry.versions(), registry.record(), []
    for version in versions:
        lines.append(
            f"{version.number:3}  {version.created}  {version.tags.get('preset', '')}  {', '.join(version.aliases)}"
        )
        lines += [f"       {reason}" for reason in version.tags.get("reasons", "").splitlines()]
    lines += ["{time}  {action} by {by}: version {to}".format_map(change) for change in record]
    nothing = f"The model {name} has no versions. For the demo's, add --name {DEMO_MODEL}."
    emit({"name": name, "versions": [*map(asdict, versions)], "record": record}, as_json, "\n".join(lines) or nothing)


def promote(version: int, name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """Make a version the champion, whatever the gate said."""
    open_registry(name, Settings.from_environment()).promote(version, by="hand")
    emit({"name": name, "champion": version}, as_json, f"Version {version} of {name} is the champion.")


def rollback(name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """Go back to the champion before this one."""
    version = open_registry(name, Settings.from_environment()).rollback()
    emit({"name": name, "champion": version}, as_json, f"Version {version} of {name} is the champion again.")


def register(app: typer.Typer, bench: typer.Typer, models: typer.Typer) -> None:
    models.command("list")(list_versions)
    models.command()(promote)
    models.command()(rollback)
