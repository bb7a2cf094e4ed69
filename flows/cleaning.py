"""What takes the disk in the home, and what of it no registered version needs."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from facialgan.bundle import DESCRIPTION, describe
from facialgan.errors import InputError
from infra.mlflow.run import connect
from infra.settings import Settings

CACHES = ("answers", "compiled", "drawn", "models", "real-features", "remote")
UNFINISHED = "an unfinished run resumes from it"


@dataclass(frozen=True)
class Use:
    folder: Path
    bytes: int
    kept: str | None  # why, if it is


@contextmanager
def using_home(settings: Settings, alone: bool = False) -> Iterator[None]:
    """Any number of runs may, or else `clean` alone."""
    with (settings.home / "use.lock").open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        except BlockingIOError:
            raise InputError(f"A run is using {settings.home}. Clean when it has ended.") from None
        yield


def survey(settings: Settings) -> list[Use]:
    """Storage outside the home is left out, since other people's runs may use it."""
    storage, versions = settings.home / "storage", connect(settings).search_model_versions()
    registered = {version.tags.get("weights") for version in versions}
    described = {file.parent: describe(file.parent) for file in sorted(storage.glob(f"models/*/{DESCRIPTION}"))}
    registered |= {one["provenance"].get("equipped_from") for one in described.values() if one["sha256"] in registered}
    models = {path: None if one["sha256"] in registered else "it is not registered" for path, one in described.items()}
    unfinished = any(models.values()) or any(storage.glob("checkpoints/*/step-*"))
    reasons = {
        settings.home / "mlflow": "it has the versions, and their runs and reports",
        settings.home / "prefect": "it has the deployments and their history",
        settings.home / "logs": "it has the servers' logs",
        **{settings.cache / name: None for name in CACHES},
        **{
            storage / name: UNFINISHED if unfinished else None
            for name in ("shards", "inputs", "segmenters", "retouching", "judges", "checkpoints", "reports")
        },
        **models,
    }
    return [Use(folder, _size(folder), kept) for folder, kept in reasons.items() if folder.is_dir()]


def clean(settings: Settings) -> list[Use]:
    with using_home(settings, alone=True):
        uses = survey(settings)
        for use in uses:
            if not use.kept:
                shutil.rmtree(use.folder)
    return uses


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
