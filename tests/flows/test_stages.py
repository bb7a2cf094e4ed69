"""A stage is reused only if it would give the same result."""

import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18

from facialgan.bundle import Bundle
from facialgan.config.training import Schedule
from facialgan.networks.segmenter import Segmenter
from facialgan.training.tracking import Tracker
from flows import naming
from flows.cache import publishing
from flows.stages import Stages
from infra.settings import Settings
from tests.tiny import tiny_config

STAGES = ("segmenter", "judges", "gan", "evaluate")


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the code to edit, which is what stages are then named by."""
    for package in (*naming.COMPUTING, "flows"):
        shutil.copytree(
            naming.ROOT / package, tmp_path / "code" / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    monkeypatch.setattr(naming, "ROOT", tmp_path / "code")
    return tmp_path / "code"


@pytest.fixture
def remade(drawn_dataset, tmp_path, monkeypatch):
    """Goes through the stages, and gives those that were not reused. A job here only writes `outputs`."""
    settings, made, outputs = Settings(tmp_path, str(tmp_path / "storage")), [], dict.fromkeys(STAGES, "first")
    Bundle(tiny_config().model, "ab").save(tmp_path / "model")

    def write(stages, work, dataset, inputs, out, workers=None):
        with publishing(out) as folder:
            (folder / "output").write_text(outputs[work])
        made.append(work)

    def remade(config=None, **changed):
        made.clear()
        outputs.update(changed)
        stages = Stages(config or tiny_config(), settings, Tracker())
        segmenter, judges = stages.segmenter(drawn_dataset), stages.judges(drawn_dataset)
        stages.gan(drawn_dataset, segmenter, judges, workers=0)
        stages.evaluate(tmp_path / "model", drawn_dataset, judges)
        return set(made)

    monkeypatch.setattr(Stages, "_run", write)
    return remade


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("facialgan/recipes/layout/objective.py", "relu(1 - logits", "relu(2 - logits", {"gan", "evaluate"}),
        (
            "facialgan/training/segmenter.py",
            "DOMAIN_WEIGHT = 0.2",
            "DOMAIN_WEIGHT = 0.3",
            {"segmenter", "judges", "gan", "evaluate"},
        ),
        ("evaluation/report/figures.py", "4, 3, 6", "4, 3, 5", {"evaluate"}),
        ("evaluation/report/page.html", "<h1>", "<h1>Our ", set()),
        ("facialgan/recipes/layout/objective.py", "What the layout", "All that the layout", set()),
        ("facialgan/recipes/published/losses.py", "0.5 * slope", "0.6 * slope", set()),
        ("facialgan/config/training.py", "    ema: float", "    another: int = 0\n    ema: float", set()),
        ("flows/cli/edit.py", "Wrote", "Saved", set()),
    ],
)
def test_edited_code_remakes_the_stages_that_run_it(source, remade, file, old, new, expected):
    assert remade() == set(STAGES)
    text = (source / file).read_text()
    assert old in text
    (source / file).write_text(text.replace(old, new))
    assert remade() == expected


def test_a_remade_upstream_output_counts_by_its_content(remade, tmp_path):
    remade()
    for content, expected in (("first", {"segmenter"}), ("second", {"segmenter", "gan"})):
        shutil.rmtree(tmp_path / "storage/segmenters")
        assert remade(segmenter=content) == expected


def test_a_weights_file_replaced_in_place_is_noticed(remade, tmp_path):
    config = tiny_config(features=str(file := tmp_path / "resnet.safetensors"))
    save_file(resnet18().state_dict(), file)
    assert (remade(config), remade(config)) == (set(STAGES), set())
    save_file(resnet18().state_dict(), file)
    assert remade(config) == {"gan"}


def test_a_setting_remakes_only_the_stages_that_read_it(remade):
    remade(config := tiny_config())
    judges = replace(config.evaluation.judges, segmenter=Schedule(steps=9))
    assert remade(replace(config, evaluation=replace(config.evaluation, outputs=5))) == {"evaluate"}
    assert remade(replace(config, evaluation=replace(config.evaluation, judges=judges))) == {"judges", "evaluate"}
    assert remade(tiny_config(checkpoint_minutes=9, accumulate=2)) == set()
    assert remade(tiny_config(domain_weight=9)) == {"gan"}


def test_a_new_config_field_orphans_nothing(remade):
    @dataclass(frozen=True)
    class Later(type(tiny_config().training)):
        something_new: int = 3

    remade(config := tiny_config())
    assert remade(replace(config, training=Later(**vars(config.training)))) == set()


def test_another_labeller_labels_photos_again_but_not_faces_with_masks(shared, drawn_folder, tmp_path):
    with zipfile.ZipFile(shared / "data/lfw-100.zip") as archive:
        for person, domain in enumerate("aabb"):
            archive.extract(f"person-{person}/01.jpg", tmp_path / "photos" / domain)
    for name in "ab":
        segmenter = Segmenter(32, 2, 2)
        segmenter.to_masks.bias.data = torch.tensor([-99.0, -99, -99, 99])
        Bundle(tiny_config().model, "ab", segmenter).save(tmp_path / name)
    settings = Settings(tmp_path, str(tmp_path / "storage"), detector=str(shared / "models/yunet.onnx"))

    def places(source):
        found = (Stages(tiny_config(), settings, Tracker()).shard(str(source), tmp_path / name) for name in "aba")
        return len({Path(dataset.location) for dataset in found})

    assert (places(tmp_path / "photos"), places(drawn_folder)) == (2, 1)
