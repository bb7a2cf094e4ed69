"""The last stage: register a model, and make it champion if the gate says so."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evaluation.gate import Decision
from evaluation.stages import held_out
from evaluation.verdict import Scored, Verdict, weigh
from facialgan.bundle import describe
from facialgan.data.manifest import Dataset
from facialgan.errors import InputError
from flows import keeping
from flows.models import open_registry, resolve_model
from flows.stages import Stages, recipe_fingerprint
from infra.mlflow.registry import CHAMPION, Registry, Version

log = logging.getLogger("facialgan")


@dataclass(frozen=True)
class Entry:
    """A trained model, and what it was scored with."""

    model: Path
    report: Path
    dataset: Dataset
    judges: str
    data_name: str  # for people
    source: str  # as `Stages.source_name` gives it


def register(entry: Entry, stages: Stages, run_id: str) -> tuple[int, Verdict]:
    """The version, and the verdict, whose `promote` says whether it is the champion now.

    Known weights keep their version. A refusal is weighed again; a promotion is not, so no rollback is undone.
    """
    config, alone = stages.config, Scored(entry.report)
    registry, weights = open_registry(config.registered_as, stages.settings), describe(entry.model)["sha256"]
    with registry.lock:
        known, champion = registry.with_weights(weights), registry.holding(CHAMPION)
        crowned = {change[side] for change in registry.record() for side in ("from", "to")}
        if known and known.number in crowned and "reasons" in known.tags:
            since = [] if CHAMPION in known.aliases else ["It has been champion, and a rerun undoes no later change."]
            decision = Decision(CHAMPION in known.aliases, (*since, *known.tags["reasons"].splitlines()))
            return known.number, Verdict(alone, decision, f"version {known.number}")
        count = config.promotion.regression_faces
        own = keeping.keep(registry, run_id, entry.model, entry.dataset, entry.data_name, entry.judges, count)
        tags = {
            "weights": weights,
            "preset": config.preset,
            "data": entry.dataset.fingerprint,
            "source": entry.source,
            "recipe": recipe_fingerprint(config),
            "protocol": alone.reports[0].protocol["id"],
            **keeping.tag_of([*(first for first in keeping.kept_by(champion)[:1] if first.faces != own.faces), own]),
        }
        version = known.number if known else registry.add(entry.model, run_id, tags)
        for key, value in tags.items() if known else ():
            registry.client.set_model_version_tag(registry.name, str(version), key, value)

        if champion and champion.number != version:
            verdict = _challenge(entry, champion, registry, stages)
        else:
            verdict = weigh(alone, config.promotion)
        if verdict.decision.promote:
            registry.promote(version, by="gate")
        registry.note_verdict(version, verdict.decision.promote, verdict.decision.reasons)
    return version, replace(verdict, name=f"version {version}")


def already_trained(dataset: Dataset, source: str, stages: Stages) -> int | None:
    """The newest judged version, if it came of this very data and recipe. A new champion's labels are no new data."""
    judged = [v for v in open_registry(stages.config.registered_as, stages.settings).versions() if "verdict" in v.tags]
    tags = judged[-1].tags if judged else {}
    same_data = tags.get("data") == dataset.fingerprint or tags.get("source") == source
    return judged[-1].number if same_data and tags["recipe"] == recipe_fingerprint(stages.config) else None


def _challenge(entry: Entry, champion: Version, registry: Registry, stages: Stages) -> Verdict:
    try:
        rival = resolve_model(registry.uri(champion.number), stages.settings)
        log.info("Scoring the champion, version %d, on the same faces.", champion.number)
        scored = stages.side_by_side(entry.model, rival, entry.dataset, entry.judges)
    except InputError as error:
        return Verdict(Scored(entry.report), Decision(False, (f"The champion cannot be scored here: {error}",)))
    try:
        regressions = dict(_regressions(entry, rival, keeping.kept_by(champion), registry, stages))
        verdict = weigh(scored, stages.config.promotion, regressions)
    except InputError as error:
        remedy = "To do without the champion's regression set, use --set promotion.regression_faces=0."
        verdict = Verdict(scored, Decision(False, (f"Forgetting cannot be measured: {error} {remedy}",)))
    return replace(verdict, rival=f"version {champion.number}")


def _regressions(
    entry: Entry, rival: Path, kept: list[keeping.Kept], registry: Registry, stages: Stages
) -> Iterator[tuple[str, Scored]]:
    if not stages.config.promotion.regression_faces:
        return
    if not any(one.faces for one in kept):
        log.warning("The champion keeps no regression set, so forgetting is not measured.")
    brief = replace(stages, config=replace(stages.config, evaluation=stages.config.evaluation.for_regression()))
    for number, one in enumerate(kept):
        if not one.faces:
            continue
        faces = Dataset.open(keeping.fetched(one.faces, registry, stages.settings))
        if not keeping.is_covered(faces, entry.dataset) and len(held_out(faces, entry.model, rival)):
            name = f"an earlier {one.name}" if one.name in (later.name for later in kept[number + 1 :]) else one.name
            log.info("Scoring both models on the regression set from %s.", name)
            judges = keeping.fetched(one.judges, registry, stages.settings)
            yield name, brief.side_by_side(entry.model, rival, faces, judges)
