"""The result of an evaluation: `report.json`, and the page and figures made from it."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
DATA, PAGE, SAMPLES = "report.json", "report.html", "samples"


@dataclass(frozen=True)
class Report:
    metrics: dict[str, float]  # averaged over the directions
    errors: dict[str, float]  # standard errors, where a metric has one
    not_measured: dict[str, str]  # with the reason
    protocol: dict[str, Any]  # two reports can be compared only if their `id`s here are equal
    findings: list[str] = field(default_factory=list)  # where the model does no better than a broken one would
    notes: list[str] = field(default_factory=list)  # what limits these figures
    directions: list[dict[str, Any]] = field(default_factory=list)  # `source`, `target`, and the first three fields
    sweep: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    tones: list[dict[str, Any]] = field(default_factory=list)  # `tone`, `faces`, and the first three fields
    model: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        (folder / DATA).write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2))

    @classmethod
    def load(cls, folder: str | Path) -> "Report":
        stored = json.loads(Path(folder, DATA).read_bytes())
        return cls(**{item.name: stored[item.name] for item in fields(cls) if item.name in stored})
