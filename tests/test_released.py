"""What a release wrote must open in every later one.

Each archive in `released/` holds shards of drawn faces, a tiny `small` model trained on them for two steps with its
checkpoint, and that model's output for the first training face with its mouth erased.
"""

import tarfile
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from omegaconf import OmegaConf
from safetensors.torch import load_file

from facialgan.bundle import Bundle
from facialgan.config.evaluation import SMALL
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.tensors import to_channels, to_signal
from facialgan.training import CHECKPOINT
from facialgan.training.checkpoint import Checkpoint, capture, under
from facialgan.training.run import GanRun
from facialgan.training.tracking import Tracker
from flows.cli.evaluate import _config_for
from flows.plan import make_plan
from infra.settings import Settings
from tests.tiny import CPU

RELEASES = {"0.1.0": "7864f56", "0.2.0": "4f8051f"}  # the commit that wrote each


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def old(tmp_path_factory, release):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "released" / f"{release}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


def test_its_model_paints_its_shards_as_it_did(old):
    model, face = Bundle.load(old / "model"), FaceSet(Dataset.open(str(old / "shards")), "train").take([0])
    image, masks, edited = to_signal(face.image), to_channels(face.labels), torch.tensor([[False, True, False]])
    output = model.generator(image, model.style_encoder(image, face.domain), masks, masks, edited)
    torch.testing.assert_close(output, load_file(old / "output.safetensors")["output"], atol=1e-3, rtol=0)


def test_its_shards_and_its_model_have_the_five_classes_that_they_had(old):
    for scheme in (Dataset.open(str(old / "shards")).scheme, Bundle.load(old / "model").scheme):
        assert scheme.classes == tuple(scheme.numbers) == ("background", "eyes", "mouth", "nose", "skin")


def test_its_model_is_evaluated_under_its_own_protocol(old):
    model = Bundle.load(old / "model")
    found, stored = asdict(_config_for(model, 32, None, []).evaluation), model.provenance["config"]["evaluation"]
    assert found != asdict(SMALL)
    assert OmegaConf.to_container(OmegaConf.merge(found, stored)) == found  # what is new since comes from the preset


def test_its_checkpoint_gives_its_model(old):
    model, average = Bundle.load(old / "model"), under("average.", Checkpoint.load(old / "model" / CHECKPOINT).tensors)
    torch.testing.assert_close(average, dict(model.state_dict()), rtol=0, atol=0)


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_a_model_of_a_retired_recipe_is_not_fine_tuned(old, tmp_path):
    with pytest.raises(InputError, match="still edit, but can no longer be trained"):
        settings = Settings(tmp_path, str(tmp_path / "storage"))
        make_plan(settings, data=str(old / "shards"), preset="small", minutes=1, from_model=str(old / "model"))


@pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
def test_its_whole_checkpoint_is_fine_tuned_under_any_preset(old, tmp_path):
    offline = [f"evaluation.metrics.{name}=false" for name in ("fid", "fid_dinov2", "lpips", "identity")]
    offline += ["retouching.trunk=null"]
    plan = make_plan(
        Settings(tmp_path, str(tmp_path / "storage")),
        data=str(old / "shards"),
        preset="small",
        overrides=[*offline, "evaluation.judges.classifier_start=null", "training.steps=2"],
        from_model=str(old / "model"),
    )
    assert (plan.config.model.architecture, plan.config.training.learning_rate) == ("published", 1e-4)
    config = replace(plan.config, training=replace(plan.config.training, previews=1))
    dataset, segmenter = Dataset.open(plan.source), Bundle.load(plan.start).segmenter
    run = GanRun(config, dataset, segmenter, str(tmp_path / "checkpoints"), CPU, Tracker(), plan.start)
    stored, found = Checkpoint.load(old / "model" / CHECKPOINT).tensors, capture(run.state)
    assert found.keys() == stored.keys()
    assert all(torch.equal(found[key], stored[key]) for key in stored if "discriminator" in key or "adam" in key)
    run.train()
    assert run.position.step == 2
