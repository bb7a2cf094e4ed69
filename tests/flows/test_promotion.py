"""The last stage, on a real registry."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from evaluation.report import PAGE, Report
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.config.promotion import REGIONAL, PromotionConfig
from facialgan.data.manifest import Dataset
from facialgan.training.tracking import Tracker
from flows import keeping
from flows.bench.browser import NoBrowser, chromium
from flows.cache import publishing
from flows.models import open_registry
from flows.promotion import Entry, register
from flows.stages import Stages
from infra.mlflow.run import connect, start_run
from infra.settings import Settings
from tests.evaluation.test_gate import scores
from tests.tiny import tiny_config


def test_a_refusal_is_weighed_again_and_a_promotion_is_not(drawn_dataset, tmp_path):
    settings = Settings(tmp_path, str(tmp_path / "storage"))
    for name in ("model", "other"):
        Bundle(tiny_config().model, "ab").save(tmp_path / name)
    with publishing(judges := str(tmp_path / "scores")) as folder:
        Report(**vars(scores())).save(folder)

    def outcome(floor):
        config = replace(tiny_config(), promotion=PromotionConfig(min_domain_accuracy=floor))
        entry = Entry(tmp_path / "model", tmp_path / "scores", drawn_dataset, judges, "faces", "source")
        version, verdict = register(entry, Stages(config, settings, Tracker()), run.id)
        return version, verdict.decision.promote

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


@pytest.fixture(scope="module")
def succession(drawn_dataset, tmp_path_factory):
    """A champion of many faces; then, once storage is emptied, a challenger of another size and of a studio's few."""
    home = tmp_path_factory.mktemp("home")
    settings = Settings(home, str(home / "storage"))
    stages = Stages(replace(tiny_config(), promotion=replace(REGIONAL, regression_faces=6)), settings, Tracker())
    write_drawn_faces(home / "studio", 90, 32, seed=1)
    studio = prepare(str(home / "studio"), str(home / "shards"), 32, workers=1)

    def enter(dataset, name, size):
        Bundle(ModelConfig(size, 4, 8), dataset.domains).save(model := home / f"{size}")
        judges = stages.judges(dataset, inherit=True)
        entry = Entry(model, stages.evaluate(model, dataset, judges), dataset, judges, name, name)
        return register(entry, stages, run.id)[1]

    with start_run(connect(settings), settings, "run", {}) as run:
        enter(drawn_dataset, "celebrities", 64)
        (registry := open_registry("facialgan", settings)).promote(1, by="hand")
        shutil.rmtree(home / "storage")
        verdict = enter(studio, "<i>studio", 32)
    return SimpleNamespace(verdict=verdict, registry=registry, stages=stages, studio=studio, home=home)


def test_both_models_are_scored_on_the_faces_that_the_champion_keeps(succession, drawn_dataset):
    new, old = succession.verdict.regressions["celebrities"].reports
    assert (new.model["size"], old.model["size"]) == (32, 64)
    assert new.protocol["id"] == old.protocol["id"]
    assert new.model["data"]["counts"]["val"] == {"female": 6, "male": 6}
    assert any(reason.startswith("It forgets celebrities") for reason in succession.verdict.decision.reasons)

    (first,), (inherited, own) = map(keeping.kept_by, succession.registry.versions())
    assert (inherited, own.name) == (first, "<i>studio")
    kept = Dataset.open(keeping.fetched(first.faces, succession.registry, succession.stages.settings))
    assert keeping.is_covered(kept, drawn_dataset)
    assert not keeping.is_covered(kept, succession.studio)
    assert not keeping.is_covered(replace(kept, size=64), drawn_dataset)
    assert not list((succession.home / "mlflow/artifacts/models").rglob("*.tar"))  # a served model holds no photo


def test_a_few_faces_are_scored_by_the_champions_judges_which_are_stored_once(succession):
    first, second = (keeping.kept_by(version)[-1] for version in succession.registry.versions())
    assert first.judges == second.judges


def test_the_page_opens_with_the_verdict_and_fits_a_phone(succession):
    file = succession.stages.report(succession.verdict) / PAGE
    try:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 390, "height": 800})
            page.goto(file.as_uri())
            assert page.inner_text("h1") == "Version 2 is not promoted"
            assert page.locator("table").first.locator("thead th").all_inner_texts()[1:] == [
                *("Version 2", "Version 1", "Floor")
            ]
            for summary in page.locator("summary").all():
                summary.click()
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            cut = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).map(cell => cell.innerText)"
            assert page.locator("th, td").evaluate_all(cut) == []
            assert {"By skin tone", "Forgetting: celebrities"} <= set(page.locator("h2, h3").all_inner_texts())
    except NoBrowser as error:
        pytest.skip(str(error))
