"""Every stage on the GPU or, without one, on a pretended one, so that a tensor left behind fails either way."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from PIL import Image

from data_prep import prepare
from data_prep.drawn import draw_face, write_drawn_faces
from evaluation.gate import decide
from evaluation.judges.features import FeatureNetwork, _resized_as_by_pil
from evaluation.judges.panel import Panel
from evaluation.judges.trained import train_judges
from evaluation.metrics.lpips import TRUNKS
from evaluation.probe import Probe
from evaluation.stages import evaluate
from facialgan import FaceEditor
from facialgan.config.evaluation import Weights
from facialgan.config.promotion import PromotionConfig
from facialgan.config.retouching import RetouchingConfig
from facialgan.config.training import Schedule
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.images import labels_image
from facialgan.labels import NOSE, SKIN
from facialgan.training.loaders import LOADERS
from facialgan.training.retouching import equip, trained_painters, trained_parser
from facialgan.training.run import GanRun
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker
from tests.gpu.pretend import GPU, PretendGpu
from tests.retouched import drawn_seed, retouched_bundle
from tests.tiny import tiny_config

pytestmark = pytest.mark.filterwarnings("ignore:.*(pin_memory|CUDA is not available)")


@pytest.fixture
def gpu(monkeypatch):
    if torch.cuda.is_available():
        return nullcontext()
    monkeypatch.setattr(Compute, "choose", lambda precision="auto", device=None: Compute(GPU, "fp32"))
    monkeypatch.setitem(LOADERS, "cuda", 0)
    return PretendGpu()


def test_a_tensor_left_behind_fails(gpu):
    with gpu:
        there = torch.ones(3).to(GPU)
        assert ((there * torch.tensor(2.0))[torch.tensor([0])].device, there.cpu().device.type) == (GPU, "cpu")
        for mistake in (lambda: there + torch.ones(3), there.numpy, lambda: torch.ones(3)[there.long()]):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


@pytest.mark.parametrize(("preset", "parts"), [("small", {"eyes", "mouth"}), ("paper", {"eyes", "mouth", "nose"})])
def test_the_segmenter_the_judges_the_gan_and_evaluation_keep_to_their_device(gpu, preset, parts, tmp_path):
    """One of the two has data that lacks a part."""
    write_drawn_faces(tmp_path / "faces", 240, 32)
    for file in (tmp_path / "faces/labels").iterdir() if "nose" not in parts else ():
        Image.open(file).point(lambda label: SKIN if label == NOSE else label).save(file)
    data, config = (
        prepare(str(tmp_path / "faces"), str(tmp_path / "shards"), 32),
        tiny_config(preset, steps=2, previews=1),
    )
    torch.save(TRUNKS["alex"][0]().state_dict(), tmp_path / "alex.pth")
    scoring = replace(config.evaluation, lpips_net="alex", weights=Weights(alex=str(tmp_path / "alex.pth")))
    scoring = replace(scoring, metrics=replace(scoring.metrics, lpips=True), sweep_sources=1, edit_sources=12)
    with gpu:
        compute, tracker = Compute.choose(), Tracker()
        how = {"name": "segmenter", "width": 2, "schedule": config.segmenter, "seed": 0}
        segmenter = train_segmenter(FaceSet(data, "train"), compute=compute, tracker=tracker, **how)
        train_judges(data, scoring, tmp_path / "judges", tracker)
        run = GanRun(config, data, segmenter, str(tmp_path / "checkpoints"), compute, tracker)
        run.train(Probe(data, tmp_path / "judges", scoring))
        run.write_model(tmp_path / "model", {})
        resumed = GanRun(config, data, segmenter, str(tmp_path / "checkpoints"), compute, tracker)

        panel = Panel(data, tmp_path / "judges", scoring, None, None)
        shrunk = lambda pixels: _resized_as_by_pil(pixels, 4, Image.Resampling.BILINEAR, compute.device)  # noqa: E731
        panel.features["fid"] = FeatureNetwork("pixels", shrunk, torch.nn.Flatten(), compute)
        del panel.absent["fid"]
        report = evaluate(tmp_path / "model", data, panel, tmp_path / "report", tmp_path / "cache", tracker)
        assert {weights.device.type for weights in resumed.state.average.parameters()} == {"cuda"}
    assert {"kid_latent", "lpips_alex_reference", "edit_iou_mouth", "domain_accuracy"} <= report.metrics.keys()
    assert set(report.protocol["parts"]) == parts
    no_floors = PromotionConfig(**{key: 0 for key in vars(PromotionConfig()) if key.startswith("min_")})
    assert decide(report, None, no_floors).promote, report.not_measured


def test_the_parser_the_painters_and_a_reshape_keep_to_their_device(gpu, tmp_path):
    write_drawn_faces(tmp_path / "faces", 48, 128, merged=False)
    data, brief = prepare(str(tmp_path / "faces"), str(tmp_path / "shards"), 128), Schedule(steps=2, batch=2)
    face, labels = draw_face(drawn_seed(smiling=False), 256, merged=False)
    model, config = retouched_bundle(), RetouchingConfig(128, None, 2, 4, brief, brief, brief, brief)
    with gpu:
        trained = (train(data, config, 0, Compute.choose(), Tracker()) for train in (trained_parser, trained_painters))
        equip(model, *(network.state_dict() for network in trained), data, config)
        editor = FaceEditor(model)
        assert editor.segment(face, aligned=True).size == face.size
        assert editor.edit(face, aligned=True, source_mask=labels_image(labels), smile=1).image != face
    assert {"teeth", "folds"} <= set(model.painters)
