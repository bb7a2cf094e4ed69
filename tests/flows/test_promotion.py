"""The last stage, on a real registry. Every model scores the same."""

from dataclasses import replace

import pytest

from evaluation.report import Report
from facialgan.bundle import Bundle
from facialgan.config.promotion import PromotionConfig
from facialgan.training.tracking import Tracker
from flows.models import open_registry
from flows.promotion import register
from flows.stages import Stages
from infra.mlflow.run import connect, start_run
from infra.settings import Settings
from tests.evaluation.test_gate import scores
from tests.tiny import tiny_config

REPORT = Report(**vars(scores()), not_measured={})


def test_a_refusal_is_weighed_again_and_a_promotion_is_not(drawn_dataset, tmp_path):
    settings = Settings(tmp_path, str(tmp_path / "storage"))
    for name in ("model", "other"):
        Bundle(tiny_config().model, "ab").save(tmp_path / name)

    def outcome(floor):
        config = replace(tiny_config(), promotion=PromotionConfig(min_domain_accuracy=floor))
        stages = Stages(config, settings, Tracker())
        made = register(tmp_path / "model", REPORT, drawn_dataset, "", stages, run.id, "source")
        return made.version, made.promoted

    with start_run(connect(settings), settings, "run", {}) as run:
        assert [outcome(0.99), outcome(0.9), outcome(0.99)] == [(1, False), (1, True), (1, True)]
        registry = open_registry("facialgan", settings)
        registry.promote(registry.add(tmp_path / "other", run.id, {}), by="hand")
        assert outcome(0.9) == (1, False)


def test_a_failed_run_shows_its_cause_in_mlflow(tmp_path):
    client = connect(settings := Settings(tmp_path, str(tmp_path / "storage")))
    with pytest.raises(ValueError, match="no faces"), start_run(client, settings, "run", {}) as run:
        raise ValueError("There are no faces.")
    assert client.get_run(run.id).data.tags["mlflow.note.content"] == "It failed: There are no faces."
