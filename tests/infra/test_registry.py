import json
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from facialgan.bundle import Bundle, describe
from facialgan.errors import FacialGANError, InputError
from flows.cleaning import clean, survey, using_home
from flows.cli.models import register_model
from flows.models import open_registry, resolve_model
from infra.mlflow.run import connect, start_run
from infra.settings import Settings
from tests.tiny import tiny_config, tiny_segmenter


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("registry")
    return Settings(home, str(home / "storage"))


def with_versions(name, settings, count):
    registry = open_registry(name, settings)
    registry.client.create_registered_model(name)
    for _ in range(count):
        registry.client.create_model_version(name, "file:///nowhere")
    return registry


def test_rollback_undoes_promotions_one_at_a_time_and_keeps_a_record(settings):
    registry = with_versions("undo", settings, 3)
    for version in (1, 3, 3, 2):
        registry.promote(version, by="hand")
    assert [registry.rollback(), registry.rollback(), registry.holding("champion").number] == [3, 1, 1]
    with pytest.raises(InputError, match="no earlier champion"):
        registry.rollback()
    with pytest.raises(InputError, match="1, 2, 3"):
        registry.promote(9, by="hand")
    assert [(change["from"], change["to"]) for change in registry.record()] == [
        (None, 1),
        (1, 3),
        (3, 2),
        (2, 3),
        (3, 1),
    ]


def test_rollback_passes_over_versions_that_were_deleted_in_mlflow(settings):
    registry = with_versions("deleted", settings, 5)
    for version in range(1, 6):
        registry.promote(version, by="hand")
    registry.client.delete_model_version("deleted", "4")
    assert registry.rollback() == 3
    registry.client.delete_model_version("deleted", "3")  # the champion itself
    assert registry.rollback() == 2
    registry.client.delete_model_version("deleted", "1")
    with pytest.raises(InputError, match="no earlier champion"):
        registry.rollback()


def test_rollback_counts_a_champion_that_was_set_in_mlflow(settings):
    registry = with_versions("aliased", settings, 4)
    for version in (1, 2):
        registry.promote(version, by="hand")
    registry.client.set_registered_model_alias("aliased", "champion", "3")
    assert registry.rollback() == 2
    registry.client.set_registered_model_alias("aliased", "champion", "3")
    registry.promote(4, by="gate")
    assert [registry.rollback() for _ in range(3)] == [3, 2, 1]


def test_a_record_that_cannot_be_sent_does_not_hold_up_the_next(settings):
    client = connect(settings)
    with start_run(client, settings, "run", {}) as run:
        run.document({"no": object()}, "bad.yaml")
        run.metrics({"loss": 1.0}, 1)
        assert run.flush(30)
    assert client.get_run(run.id).data.metrics == {"loss": 1.0}


def crown(domains, settings):
    Bundle(tiny_config().model, domains).save(folder := settings.home.parent / domains)
    (folder / "checkpoint.safetensors").write_text(domains)
    registry = open_registry("facialgan", settings)
    with start_run(registry.client, settings, "run", {}) as run:
        registry.promote(registry.add(folder, run.id, {"weights": describe(folder)["sha256"]}), by="hand")


def test_a_home_that_was_moved_keeps_its_champion_and_its_new_models(tmp_path):
    old, new = (Settings(tmp_path / name, str(tmp_path / name / "storage")) for name in ("old", "new home"))
    crown("ab", old)
    old.home.rename(new.home)
    assert (resolve_model(None, new, with_checkpoint=True) / "checkpoint.safetensors").read_text() == "ab"
    crown("cd", new)
    assert Bundle.load(resolve_model(None, new)).domains == ("c", "d")
    assert not old.home.exists()


def test_a_damaged_copy_of_a_model_is_fetched_again(tmp_path):
    crown("ab", settings := Settings(tmp_path / "home", str(tmp_path / "storage")))
    os.utime(settings.embedded_mlflow_database, (0, 0))  # so that the answer is remembered
    for name in ("model.safetensors", "model.json"):
        (resolve_model(None, settings) / name).write_text("damaged")
        assert Bundle.load(resolve_model(None, settings)).domains == ("a", "b")
    for file in settings.home.rglob("model.safetensors"):
        file.write_text("damaged")
    with pytest.raises(InputError, match="MLflow's copy of models:/facialgan/1 is damaged"):
        resolve_model(None, settings)


def test_clean_frees_what_neither_a_version_nor_an_unfinished_run_needs(tmp_path):
    crown("ab", settings := Settings(tmp_path / "home", str(storage := tmp_path / "home" / "storage")))
    cached = resolve_model(None, settings)
    shutil.copytree(tmp_path / "ab", storage / "models" / "registered")
    Bundle(tiny_config().model, "xyz").save(storage / "models" / "new")
    for name in ("shards/a/train.tar", "mine/notes.txt"):
        (storage / name).parent.mkdir(parents=True)
        (storage / name).write_text("12345")

    def left():
        return sorted(str(folder.relative_to(storage)) for folder in storage.glob("[ms]*/*"))

    assert {use.folder.name: use.bytes for use in survey(settings)}["shards"] == 5
    with using_home(settings), pytest.raises(InputError, match="A run is using"):
        clean(settings)
    assert cached.exists()
    clean(settings)
    assert (cached.exists(), left()) == (False, ["mine/notes.txt", "models/new", "shards/a"])
    shutil.rmtree(storage / "models" / "new")
    clean(settings)
    assert left() == ["mine/notes.txt"]
    assert (resolve_model(None, settings, with_checkpoint=True) / "checkpoint.safetensors").read_text() == "ab"


def test_promotions_at_the_same_time_leave_one_unbroken_record(settings):
    registry = with_versions("race", settings, 6)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda version: open_registry("race", settings).promote(version, by="hand"), range(1, 7)))
    record = registry.record()
    assert sorted(change["to"] for change in record) == [1, 2, 3, 4, 5, 6]
    assert [change["from"] for change in record] == [None, *(change["to"] for change in record[:-1])]


def test_the_default_model_is_the_champion_or_else_the_demos(settings, tmp_path):
    with pytest.raises(InputError, match="facialgan demo"):
        resolve_model(None, settings)
    Bundle(tiny_config().model, "ab", tiny_segmenter()).save(tmp_path)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"state")
    demo = open_registry("facialgan-demo", settings)
    with start_run(demo.client, settings, "run", {}) as run:
        demo.add(tmp_path, run.id, {})
    assert Bundle.load(resolve_model(None, settings)).domains == ("a", "b")
    folder = resolve_model("models:/facialgan-demo@challenger", settings, with_checkpoint=True)
    assert (folder / "checkpoint.safetensors").read_bytes() == b"state"

    with_versions("facialgan", settings, 2)
    with pytest.raises(InputError, match="models:/facialgan/2"):
        resolve_model(None, settings)


def test_a_bundle_from_elsewhere_is_registered_once(settings, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FACIALGAN_HOME", str(settings.home))
    Bundle(tiny_config().model, "ab").save(tmp_path)
    for _ in range(2):
        register_model(tmp_path, "imported", as_json=True)
        assert json.loads(capsys.readouterr().out)["version"] == 1
    assert Bundle.load(resolve_model("models:/imported/1", settings)).segmenter is None


def test_the_champion_is_found_without_mlflow_until_the_registry_changes(tmp_path, monkeypatch, caplog):
    settings = Settings(tmp_path, str(tmp_path / "storage"))

    def add(name, domains):
        Bundle(tiny_config().model, domains).save(tmp_path / domains)
        registry = open_registry(name, settings)
        with start_run(registry.client, settings, "run", {}) as run:
            registry.promote(registry.add(tmp_path / domains, run.id, {}), by="hand")
        return registry

    def champion():
        os.utime(settings.embedded_mlflow_database, (0, 0))  # long settled
        found = resolve_model(None, settings)
        caplog.clear()
        with monkeypatch.context() as without:
            without.setitem(sys.modules, "mlflow", None)
            assert resolve_model(None, settings) == found
        return "".join(Bundle.load(found).domains), "Only the demo" in caplog.text

    add("facialgan-demo", "ab")
    assert champion() == ("ab", True)
    add("facialgan", "cd")
    assert champion() == ("cd", False)
    registry = add("facialgan", "ef")
    assert champion() == ("ef", False)
    registry.rollback()
    assert champion() == ("cd", False)
    shutil.rmtree(settings.cache / "models")
    assert champion() == ("cd", False)


def test_a_server_that_is_down_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        with pytest.raises(FacialGANError, match="MLFLOW_TRACKING_URI") as raised:
            connect(Settings.from_environment())
    assert "hunter2" not in str(raised.value)


def test_clean_frees_what_a_registered_model_was_equipped_from(tmp_path):
    settings, storage = Settings(tmp_path, str(tmp_path / "storage")), tmp_path / "storage"
    Bundle(tiny_config().model, "ab").save(storage / "models/bare")
    provenance = {"equipped_from": describe(storage / "models/bare")["sha256"]}
    Bundle(tiny_config().model, "ab", provenance=provenance).save(equipped := storage / "models/equipped")
    (storage / "retouching").mkdir()

    def freed():
        return {use.folder.name for use in survey(settings) if not use.kept} & {"bare", "equipped", "retouching"}

    assert not freed()
    registry = open_registry("equipped", settings)
    with start_run(registry.client, settings, "run", {}) as run:
        registry.add(equipped, run.id, {"weights": describe(equipped)["sha256"]})
    assert freed() == {"bare", "equipped", "retouching"}
