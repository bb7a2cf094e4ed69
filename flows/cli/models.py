"""models list, register, promote and rollback; and clean."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.output import JsonOption, emit
from flows.models import DEMO_MODEL, MODEL, open_registry
from infra.settings import Settings

NameOption = Annotated[str, typer.Option(help=f"The registered model; the demo's is {DEMO_MODEL}.")]


def list_models(name: NameOption = MODEL, as_json: JsonOption = False) -> None:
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


def register_model(bundle: Path, name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """Register a bundle directory, such as an imported one, as the challenger. No gate judges it."""
    from facialgan.bundle import Bundle, describe
    from infra.mlflow.run import start_run

    Bundle.load(bundle)
    settings, weights = Settings.from_environment(), describe(bundle)["sha256"]
    registry = open_registry(name, settings)
    with registry.lock:
        if known := registry.with_weights(weights):
            version = known.number
        else:
            with start_run(registry.client, settings, f"register {bundle.name}", {}) as run:
                version = registry.add(bundle, run.id, {"weights": weights})
    emit({"name": name, "version": version}, as_json, f"It is version {version} of {name}.")


def promote(version: int, name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """Make a version the champion, whatever the gate said."""
    open_registry(name, Settings.from_environment()).promote(version, by="hand")
    emit({"name": name, "champion": version}, as_json, f"Version {version} of {name} is the champion.")


def rollback(name: NameOption = MODEL, as_json: JsonOption = False) -> None:
    """Go back to the champion before this one."""
    version = open_registry(name, Settings.from_environment()).rollback()
    emit({"name": name, "champion": version}, as_json, f"Version {version} of {name} is the champion again.")


def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Delete nothing.")] = False, as_json: JsonOption = False
) -> None:
    """Show what takes the disk in the home, and free what no registered version or unfinished run needs."""
    from flows import cleaning

    uses = (cleaning.survey if dry_run else cleaning.clean)(Settings.from_environment())
    freed, verb = sum(use.bytes for use in uses if not use.kept), "would be freed" if dry_run else "freed"
    lines = [
        f"{use.bytes / 1e6:9,.0f} MB  {use.folder}: {f'kept, as {use.kept}' if use.kept else verb}" for use in uses
    ]
    result = {"freed_bytes": freed, "dry_run": dry_run, "folders": [*map(asdict, uses)]}
    emit(result, as_json, "\n".join([*lines, f"{freed / 1e6:9,.0f} MB  {verb} in all"]))
