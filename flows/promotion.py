"""The last stage: register a model, and make it champion if the gate says so."""

from dataclasses import dataclass
from pathlib import Path

from evaluation.gate import Decision, decide
from evaluation.report import Report
from facialgan.bundle import describe
from facialgan.data.manifest import Dataset
from facialgan.errors import InputError
from flows.models import open_registry, resolve_model
from flows.stages import Stages, recipe_fingerprint
from infra.mlflow.registry import CHAMPION


@dataclass(frozen=True)
class Registration:
    version: int
    promoted: bool  # it is the champion now
    reasons: tuple[str, ...]


def register(
    model: Path, report: Report, dataset: Dataset, judges: str, stages: Stages, run_id: str, source: str
) -> Registration:
    """Known weights keep their version. A refusal is weighed again; a promotion is not, so no rollback is undone."""
    config, settings = stages.config, stages.settings
    registry, description = open_registry(config.registered_as, settings), describe(model)
    with registry.lock:
        known = registry.with_weights(description["sha256"])
        crowned = {change[side] for change in registry.record() for side in ("from", "to")}
        if known and known.number in crowned and "reasons" in known.tags:
            return Registration(known.number, CHAMPION in known.aliases, tuple(known.tags["reasons"].splitlines()))
        tags = {
            "weights": description["sha256"],
            "preset": config.preset,
            "data": dataset.fingerprint,
            "source": source,
            "recipe": recipe_fingerprint(config),
            "protocol": report.protocol["id"],
        }
        version = known.number if known else registry.add(model, run_id, tags)
        for key, value in tags.items() if known else ():
            registry.client.set_model_version_tag(registry.name, str(version), key, value)

        try:
            champion_report = None
            if (champion := registry.holding(CHAMPION)) and champion.number != version:
                rival = resolve_model(registry.uri(champion.number), settings)
                report = Report.load(stages.evaluate(model, dataset, judges, rival))
                champion_report = Report.load(stages.evaluate(rival, dataset, judges, model))
            decision = decide(report, champion_report, config.promotion, config.evaluation.lpips_net)
        except InputError as error:
            decision = Decision(False, (f"The champion cannot be scored on these faces: {error}",))
        if decision.promote:
            registry.promote(version, by="gate")
        registry.note_verdict(version, decision.promote, decision.reasons)
    return Registration(version, decision.promote, decision.reasons)


def already_trained(dataset: Dataset, source: str, stages: Stages) -> int | None:
    """The newest judged version, if it came of this very data and recipe. A new champion's labels are no new data."""
    judged = [v for v in open_registry(stages.config.registered_as, stages.settings).versions() if "verdict" in v.tags]
    tags = judged[-1].tags if judged else {}
    same_data = tags.get("data") == dataset.fingerprint or tags.get("source") == source
    return judged[-1].number if same_data and tags["recipe"] == recipe_fingerprint(stages.config) else None
