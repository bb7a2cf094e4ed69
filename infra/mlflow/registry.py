"""The versions of one registered model, and which of them is champion."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow import MlflowClient

from facialgan.errors import InputError
from facialgan.training import CHECKPOINT
from infra.locks import locked
from infra.settings import Settings

CHAMPION, CHALLENGER = "champion", "challenger"
RECORD = "record-"  # tags of the registered model: one for each change of champion


@dataclass(frozen=True)
class Version:
    number: int
    aliases: tuple[str, ...]
    created: str
    run_id: str | None
    tags: Mapping[str, str]


class Registry:
    """Hold `lock` across reading the champion and replacing it. It is re-entrant, and each change takes it."""

    def __init__(self, client: MlflowClient, name: str, settings: Settings) -> None:
        if "'" in name or "/" in name:
            raise InputError(f"A model cannot be called {name!r}: leave out quotes and slashes.")
        self.client, self.name, self._settings = client, name, settings

    @property
    def lock(self) -> AbstractContextManager[None]:
        return locked(f"registry-{self.name}", self._settings)

    def uri(self, version: int) -> str:
        return f"models:/{self.name}/{version}"

    def versions(self) -> list[Version]:
        """Oldest first."""
        if (model := self._model()) is None:
            return []
        found = [
            Version(
                number=int(version.version),
                aliases=tuple(sorted(a for a, number in model.aliases.items() if int(number) == int(version.version))),
                created=_time(datetime.fromtimestamp(version.creation_timestamp / 1000, UTC)),
                run_id=version.run_id,
                tags=version.tags,
            )
            for version in self.client.search_model_versions(f"name = '{self.name}'")
        ]
        return sorted(found, key=lambda version: version.number)

    def holding(self, alias: str) -> Version | None:
        return next((version for version in self.versions() if alias in version.aliases), None)

    def with_weights(self, sha256: str) -> Version | None:
        return next((version for version in self.versions() if version.tags.get("weights") == sha256), None)

    def add(self, bundle: Path, run_id: str, tags: Mapping[str, str]) -> int:
        """Log the folder of a bundle under a run, and register it as the challenger."""
        from infra.mlflow.pyfunc import log_bundle

        source = log_bundle(bundle, run_id)
        if (bundle / CHECKPOINT).exists():  # under the run, so that serving need not download it
            self.client.log_artifact(run_id, str(bundle / CHECKPOINT))
        with self.lock:
            if self._model() is None:
                self.client.create_registered_model(self.name)
            model_id = source.removeprefix("models:/")  # a server refuses the source without it
            number = self.client.create_model_version(self.name, source, run_id, dict(tags), model_id=model_id).version
            self.client.set_registered_model_alias(self.name, CHALLENGER, number)
        return int(number)

    def download_checkpoint(self, version: Version, folder: Path) -> None:
        """Fetch what fine-tuning needs besides the bundle, if this version has it."""
        if version.run_id and any(file.path == CHECKPOINT for file in self.client.list_artifacts(version.run_id)):
            self.client.download_artifacts(version.run_id, CHECKPOINT, str(folder))

    def note_verdict(self, version: int, promoted: bool, reasons: Sequence[str]) -> None:
        self.client.set_model_version_tag(self.name, str(version), "reasons", "\n".join(reasons))
        self.client.set_model_version_tag(self.name, str(version), "verdict", "promoted" if promoted else "refused")

    def promote(self, version: int, by: str) -> None:
        with self.lock:
            known = [known.number for known in self.versions()]
            if version not in known:
                there = f"its versions are {', '.join(map(str, known))}" if known else "it has none yet"
                raise InputError(f"The model {self.name} has no version {version}; {there}.")
            champion = self.holding(CHAMPION)
            if champion is None or champion.number != version:
                self._crown(version, champion, "promote", by)

    def rollback(self) -> int:
        """Go back to the latest earlier champion that still exists, and return it."""
        with self.lock:
            champion = self.holding(CHAMPION)
            others = {version.number for version in self.versions() if CHAMPION not in version.aliases}
            if not (earlier := [number for number in self._succession() if number in others]):
                raise InputError(f"The model {self.name} has no earlier champion to go back to.")
            self._crown(earlier[-1], champion, "rollback", "hand")
            return earlier[-1]

    def _succession(self) -> list[int | None]:
        """The champions that no rollback has undone, oldest first. One that was set in MLflow shows as a `from`."""
        line: list[int | None] = []
        for change in self.record():
            if change["action"] == "promote":
                line += [change["from"], change["to"]]
            else:
                while line and line[-1] != change["to"]:
                    line.pop()
        return line

    def record(self) -> list[dict[str, Any]]:
        """Every change of champion, oldest first."""
        tags = model.tags if (model := self._model()) else {}
        return [json.loads(tags[key]) for key in sorted(tags) if key.startswith(RECORD)]

    def _crown(self, version: int, old: Version | None, action: str, by: str) -> None:
        change = {
            "time": _time(datetime.now(UTC)),
            "action": action,
            "from": old and old.number,
            "to": version,
            "by": by,
        }
        self.client.set_registered_model_alias(self.name, CHAMPION, str(version))
        self.client.set_registered_model_tag(self.name, f"{RECORD}{len(self.record()):06}", json.dumps(change))

    def _model(self) -> Any:
        return next(iter(self.client.search_registered_models(f"name = '{self.name}'")), None)


def _time(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
