"""From what a user calls a model to a bundle on disk."""

import json
import logging
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from facialgan.checksums import fingerprint
from facialgan.errors import InputError
from facialgan.storage import replacing
from flows.cache import is_sound, publishing
from infra.settings import Settings

if TYPE_CHECKING:
    from infra.mlflow.registry import Registry, Version

MODEL, DEMO_MODEL = "facialgan", "facialgan-demo"
LABELLER = f"models:/{MODEL}@champion"  # of photos without masks, by default; never the demo's model
REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[^/@]+)|/(?P<number>\d+|latest))")
SETTLED_SECONDS = 2  # the coarsest clock of a file system

log = logging.getLogger("facialgan")


def resolve_model(model: str | None, settings: Settings, *, with_checkpoint: bool = False) -> Path:
    """`model` is a bundle directory or an MLflow URI. None means the champion."""
    if model is not None and Path(model).expanduser().is_dir():
        return Path(model).expanduser().absolute()
    if model is not None and not model.startswith(("models:/", "runs:/")):
        raise InputError(f"The model {model} is neither a directory nor an MLflow URI like models:/{MODEL}@champion.")

    # MLflow takes seconds to import, so its last answer stands for as long as the embedded database is unchanged.
    stamp, memo = _database_stamp(settings), settings.cache / "answers" / fingerprint(model, with_checkpoint)
    known = json.loads(memo.read_text()) if stamp and memo.exists() else {}
    if known.get("stamp", "") != stamp or not is_sound(known["folder"]):
        folder, demo = _fetch(model, settings, with_checkpoint)
        known = {"stamp": stamp, "folder": str(folder), "demo": demo}
        if stamp:
            with replacing(memo) as partial:
                partial.write_text(json.dumps(known))
    if known["demo"]:
        log.warning("Only the demo has run, so this uses its model, which knows drawn faces only.")
    return Path(known["folder"])


def _database_stamp(settings: Settings) -> str | None:
    """None for a user's server, and for a database so fresh that its next change could leave the same time."""
    database = settings.embedded_mlflow_database
    if settings.mlflow_uri or not database.exists() or any(database.parent.glob(f"{database.name}-*")):  # a journal
        return None
    facts = database.stat()
    settled = time.time() - facts.st_mtime > SETTLED_SECONDS
    return fingerprint(str(database), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns) if settled else None


def _fetch(model: str | None, settings: Settings, with_checkpoint: bool) -> tuple[Path, bool]:
    """The bundle, and whether it is the demo's for want of a champion."""
    from mlflow import MlflowException

    from infra.mlflow.pyfunc import download_bundle

    registry, version = open_registry(MODEL, settings), None
    if model is None:
        registry, version = _default(registry, settings)
    elif match := REGISTERED.fullmatch(model):
        registry = open_registry(match["name"], settings)
        version = _find(registry, match["alias"] or match["number"])
    uri = registry.uri(version.number) if version else str(model)

    folder = (
        settings.cache / "models" / fingerprint(uri, version and (version.created, version.run_id), with_checkpoint)
    )
    try:
        if not is_sound(str(folder)):
            with publishing(str(folder)) as partial:
                download_bundle(uri, partial)
                if with_checkpoint and version:
                    registry.download_checkpoint(version, partial)
    except MlflowException as error:
        raise InputError(f"The model {uri} cannot be fetched: {error.message}") from error
    return folder, model is None and registry.name == DEMO_MODEL


def open_registry(name: str, settings: Settings) -> "Registry":
    from infra.mlflow.registry import Registry
    from infra.mlflow.run import connect

    return Registry(connect(settings), name, settings)


def _default(registry: "Registry", settings: Settings) -> tuple["Registry", "Version"]:
    demo = open_registry(DEMO_MODEL, settings)
    if registry.versions() or not demo.versions():
        return registry, _find(registry, "champion")
    return demo, demo.holding("champion") or demo.versions()[-1]


def _find(registry: "Registry", wanted: str) -> "Version":
    if not (versions := registry.versions()):
        raise InputError(
            f"No model {registry.name} is registered yet. "
            "Train one with `facialgan demo` or `facialgan run`, or name a bundle directory."
        )
    for version in versions:
        if wanted in (*version.aliases, str(version.number)) or (wanted == "latest" and version is versions[-1]):
            return version
    newest = versions[-1].number
    raise InputError(
        f"The model {registry.name} has no {'version ' * wanted.isdigit()}{wanted}. Name its newest version, "
        f"{registry.uri(newest)}, or make that the champion with `facialgan models promote {newest}`."
    )
