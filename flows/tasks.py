"""The stages as a graph of Prefect tasks, under one MLflow run."""

import json
import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from prefect import runtime, task
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from evaluation.report import PAGE, Report
from evaluation.verdict import Verdict
from facialgan.data.manifest import Dataset
from facialgan.recipes import defaults_of
from facialgan.storage import fetch
from facialgan.training import SUMMARY
from flows import promotion
from flows.abandoned import close_abandoned
from flows.plan import Plan
from flows.reporting import RunTracker, bullets, headline, prefect_page, summary
from flows.run_names import data_name
from flows.stages import Stages
from infra.mlflow.run import MlflowRun, connect, start_run
from infra.provenance import code_version
from infra.settings import Settings

log = logging.getLogger("facialgan")


def stage[Method](method: Method) -> Method:
    """Prefect's cache would return a result whose files are gone; the stages check their own outputs instead."""
    return cast(Any, task)(method, cache_policy=NO_CACHE, persist_result=False)


class Tasks:
    def __init__(self, plan: Plan, settings: Settings, run: MlflowRun) -> None:
        self.plan, self.run, self.tracker = plan, run, RunTracker(run)
        self.stages = Stages(plan.config, settings, self.tracker, apart=plan.workers > 0 and not plan.cpu)

    @stage
    def shard(self) -> Dataset:
        source = self.plan.source or self.stages.draw()
        self.source_name = self.stages.source_name(source)
        dataset = self.stages.shard(source, self.plan.start)
        config, self.cuts = self.plan.config_for(len(dataset.domains))
        self.stages = replace(self.stages, config=config)
        if self.cuts:
            log.info("To keep to the budget on this CPU, these are cut: %s.", "; ".join(self.cuts))
        self.run.params(asdict(config))
        self.run.document(asdict(config), "config.yaml")
        self.run.params({"dataset": {key: getattr(dataset, key) for key in ("fingerprint", "domains", "splits")}})
        self.run.dataset(data_name(self.plan.source), dataset)
        self.run.folder(folder := fetch(dataset.location) / "audit", "audit")
        audit = json.loads((folder / "audit.json").read_bytes())
        self.audit = {"notes": audit["notes"], "skipped": len(audit["skipped"]), "file": str(folder / "audit.json")}
        for note in audit["notes"]:
            log.info(note)
        if audit["skipped"]:
            log.warning("%d files were skipped. %s says why.", self.audit["skipped"], self.audit["file"])
        return dataset

    @stage
    def pretrain_segmenter(self, dataset: Dataset) -> str:
        return self.stages.segmenter(dataset, self.plan.start)

    @stage
    def train_judges(self, dataset: Dataset) -> str:
        return self.stages.judges(dataset, self.plan.start, inherit=True)

    @stage
    def train_gan(
        self, dataset: Dataset, segmenter: str, judges: str, afresh: bool, close_ups: Dataset | None = None
    ) -> Path:
        model = self.stages.gan(dataset, segmenter, judges, self.plan.workers, self.plan.start, afresh, close_ups)
        self.training = json.loads((model / SUMMARY).read_text())
        if "gan" not in self.tracker.seen:  # it was reused
            self.training["resumed_from"] = self.training["steps"]
            self.run.curves(self.training["curves"])
        self.run.params({key: self.training[key] for key in ("steps", "best_step", "precision")})
        return model

    @stage
    def shard_close_ups(self) -> Dataset | None:
        return self.stages.close_ups(self.plan.source, self.plan.start)

    @stage
    def train_parser(self, close_ups: Dataset) -> str:
        return self.stages.parser(close_ups, self.plan.start)

    @stage
    def train_painters(self, close_ups: Dataset) -> str:
        return self.stages.painters(close_ups, self.plan.start)

    @stage
    def equip(self, model: Path, parser: str, painters: str, close_ups: Dataset) -> Path:
        return self.stages.equipped(model, parser, painters, close_ups)

    def train(self, dataset: Dataset, judges: str, afresh: bool) -> Path:
        """A regional recipe lays its collages by the parser. Any other has a segmenter of its own in its loss."""
        config = self.stages.config
        if not (close_ups := self.shard_close_ups() if config.retouching.size else None):
            return self.train_gan(dataset, self.pretrain_segmenter(dataset), judges, afresh)
        parser, painters = self.train_parser(close_ups), self.train_painters(close_ups)
        if defaults_of(config.model.architecture).regional:
            model = self.train_gan(dataset, parser, judges, afresh, close_ups)
        else:
            model = self.train_gan(dataset, self.pretrain_segmenter(dataset), judges, afresh)
        return self.equip(model, parser, painters, close_ups)

    @stage
    def evaluate(self, model: Path, dataset: Dataset, judges: str) -> Path:
        folder = self.stages.evaluate(model, dataset, judges)
        self.run.metrics(Report.load(folder).metrics, self.training["steps"])
        return folder

    @stage
    def register(self, model: Path, report: Path, dataset: Dataset, judges: str) -> tuple[int, Verdict]:
        self.run.flush()  # so that a server that is restarting is back
        self.tracker.prefect.flush(60)
        entry = promotion.Entry(model, report, dataset, judges, data_name(self.plan.source), self.source_name)
        return promotion.register(entry, self.stages, self.run.id)

    @stage
    def write_report(self, verdict: Verdict) -> Path:
        self.run.folder(folder := self.stages.report(verdict), "report")
        return folder


def run_tasks(plan: Plan, settings: Settings, *, if_changed: bool, afresh: bool) -> dict[str, Any]:
    client, config = connect(settings), plan.config
    close_abandoned(settings)
    tags = {"prefect_flow_run": str(runtime.flow_run.id), "preset": config.preset, "code_version": code_version()}
    with start_run(client, settings, str(runtime.flow_run.name), tags) as run:
        link = f"[This run in MLflow]({run.url})"
        create_link_artifact(run.url, "This run in MLflow", key="facialgan-mlflow", description=link)
        log.info("This run in MLflow: %s", run.url)
        run.describe(f"[This run in Prefect]({prefect_page()})")
        run.params({"workers": plan.workers, "code_version": code_version()})

        tasks = Tasks(plan, settings, run)
        dataset = tasks.shard()
        if if_changed and (version := promotion.already_trained(dataset, tasks.source_name, tasks.stages)):
            log.info(message := f"Neither the data nor the config has changed since version {version}: nothing to do.")
            run.describe(message)
            tasks.tracker.finish()
            create_markdown_artifact(message, key="facialgan-summary", description=message)
            return {"run_id": run.id, "version": version}
        model = tasks.train(dataset, judges := tasks.train_judges(dataset), afresh)
        version, verdict = tasks.register(model, tasks.evaluate(model, dataset, judges), dataset, judges)
        folder = tasks.write_report(verdict)

        report = Report.load(folder)
        result = {
            "run_id": run.id,
            "name": config.registered_as,
            "version": version,
            "promoted": verdict.decision.promote,
            "reasons": verdict.decision.reasons,
            "model": str(model),
            "steps": tasks.training["steps"],
            "resumed_from": tasks.training["resumed_from"],
            "metrics": report.metrics,
            "not_measured": report.not_measured,
            "findings": [*report.findings, *report.notes],
            "audit": tasks.audit,
            "cuts": tasks.cuts,
            "report": str(folder / PAGE),
            "pictures": str(folder),
        }
        run.describe(said := "\n".join([headline(result), *bullets(verdict.decision.reasons)]))
        log.info("%s\nThe report is in MLflow: %s", said, run.url)
        tasks.tracker.finish()
        create_markdown_artifact(summary(result, run.url), key="facialgan-summary", description=headline(result))
    return result
