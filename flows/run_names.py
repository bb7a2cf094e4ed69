"""What a run is called, in Prefect and in MLflow."""

from pathlib import Path
from typing import Any

from coolname.data import config as coolname_lists
from prefect import runtime

from facialgan.config.loading import DEFAULT_PRESET


def data_name(source: str | None) -> str:
    return Path(source).name if source else "drawn faces"


def run_name() -> str:
    """Such as "small on faces.zip", unless someone has named the run."""
    given, name = runtime.flow_run.parameters, str(runtime.flow_run.name)
    if not is_made_up(name):
        return name
    data = (given.get("data") or "").strip()
    preset = given.get("preset") or Path(given.get("config") or DEFAULT_PRESET).stem
    return f"{preset if data else 'demo'} on {data_name(data)}"


def is_made_up(name: str) -> bool:
    """Prefect calls an unnamed run by an adjective and an animal of coolname's, and keeps no other sign of that."""
    adjective, _, animal = name.partition("-")
    return {adjective, animal} <= _words("all")


def _words(name: str) -> set[str]:
    entry: Any = coolname_lists[name]
    own = {*entry.get("words", ()), *map("-".join, entry.get("phrases", ()))}
    return own.union(*map(_words, entry.get("lists", ())))
