"""What is refused before any stage starts."""

import logging
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from facialgan.bundle import Bundle
from facialgan.errors import InputError
from facialgan.progress import Relay
from flows.models import open_registry
from flows.plan import make_plan
from infra.mlflow.run import start_run
from infra.settings import Settings
from tests.tiny import tiny_config, write_tiny_config


@pytest.fixture
def plan(tmp_path):
    def plan(settings=None, **options):
        defaults = {"data": str(tmp_path), "preset": "small", "config_file": write_tiny_config(tmp_path / "tiny.yaml")}
        return make_plan(replace(Settings(tmp_path, str(tmp_path / "storage")), **settings or {}), **defaults | options)

    return plan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "no/such/faces.zip"}, "faces.zip.*does not exist"),
        ({"preset": "huge", "config_file": None}, "demo, small, full, paper"),
        ({"workers": 4096, "overrides": ["training.batch=4096"]}, "cannot be 4096 workers"),
        ({"workers": 2, "overrides": ["training.batch=5"]}, "5 does not divide among 2|cannot be 2 workers"),
        ({"overrides": ["training.features=gone.safetensors"]}, "gone.safetensors.*training.features"),
        ({"from_model": "nowhere"}, "nowhere is neither"),
        ({"settings": {"storage": "/dev/null/storage"}}, "cannot be written"),
        (
            {"overrides": ["evaluation.judges.train_embedder=false"], "settings": {"arcface": "gone.onnx"}},
            "FACIALGAN_ARCFACE.*evaluation.metrics.identity",
        ),
    ],
)
def test_a_run_that_cannot_work_is_refused_with_the_cause(plan, options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_an_unlimited_run_at_full_size_is_refused_on_a_cpu(plan):
    with pytest.raises(InputError, match=r"100,000 steps at 256 px will take about \d+.*`small`"):
        plan(preset="full", config_file=None)


def offline(folder):
    (file := Path(write_tiny_config(folder / "any.yaml"))).write_text(file.read_text().replace("preset: small", ""))
    return str(file)


def test_without_data_it_is_the_demo(plan, tmp_path):
    assert plan(data=None, preset=None, config_file=offline(tmp_path)).source is None


def test_fine_tuning_takes_the_shape_of_its_starting_model(plan, tmp_path):
    Bundle(tiny_config().model, "ab").save(tmp_path / "model")
    assert plan(from_model=str(tmp_path / "model")).start == tmp_path / "model"
    with pytest.raises(InputError, match="keeps the shape"):
        plan(from_model=str(tmp_path / "model"), overrides=["model.width=6"])


def test_retraining_fine_tunes_only_a_champion_of_the_runs_own_recipe(plan, tmp_path, monkeypatch):
    said, settings = [], Settings(tmp_path, str(tmp_path / "storage"))
    monkeypatch.setattr(logging.getLogger("facialgan"), "handlers", [Relay(lambda _, text: said.append(text))])
    registry = open_registry("facialgan", settings)
    for name, shape in (("ours", tiny_config().model), ("other", tiny_config("paper").model)):
        Bundle(shape, "ab").save(tmp_path / name)
        with start_run(registry.client, settings, name, {}) as run:
            registry.promote(registry.add(tmp_path / name, run.id, {}), by="hand")
        made = plan(from_champion=True)
        assert (made.start is not None, made.config.model) == (name == "ours", tiny_config().model)
    assert "The champion, version 2, is of the published recipe" in " ".join(said)
