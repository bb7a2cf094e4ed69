"""A collage that does all that the GAN should passes; each way of breaking it is named."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from evaluation.judges.panel import Panel
from evaluation.measurement import measure
from evaluation.metrics.sweep import limits_of_control, sweep
from evaluation.probe import Probe
from evaluation.translation import Translation, directions
from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.data.shards import FaceSet
from facialgan.labels import FIVE
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import FACE, photos, to_signal
from facialgan.training.tracking import Tracker


class Collage(nn.Module):
    """A style is a picture. The output is that picture around the source's face, whose parts are painted anew."""

    def __init__(self, fault, fixed_style):
        super().__init__()
        self.fault, self.fixed_style = fault, fixed_style

    def content(self, image, source, target, edited):
        def colour(mask):
            return (image * mask).sum((2, 3), keepdim=True) / mask.sum((2, 3), keepdim=True).clamp(min=1)

        skin = colour(source[:, FACE:] - source[:, :FACE].sum(1, keepdim=True))
        for part in range(len(FIVE.features)) if self.fault not in ("ignores the mask", "returns its input") else ():
            old, new = source[:, part, None], target[:, part, None]
            image = torch.where(new > old, colour(old), torch.where(old > new, skin, image))
        return image, target[:, FACE:] > 0

    def render(self, content, style):
        image, face = content
        style = self.fixed_style if self.fault == "ignores the style" else style
        whole = {"returns its input": image, "returns the reference": style}
        return whole.get(self.fault, torch.where(face, image, style))


class Picker(nn.Module):
    def __init__(self, pick):
        super().__init__()
        self.forward = self.readings = pick


def collage(dataset, fault=None):
    train = FaceSet(dataset, "train").take(range(200))
    pictures = torch.stack([to_signal(train.image[train.domain == domain][:50]) for domain in (0, 1)])
    model = Bundle(ModelConfig(dataset.size, 1, 1, mapping_width=1), dataset.domains)
    model.generator = Collage(fault, pictures[0, 0])
    model.style_encoder = Picker(lambda image: torch.stack([image, image], 1))
    model.mapping_network = Picker(lambda noise, domain: pictures[domain, (noise[:, 0] * 1000).long() % 50])
    return model


@pytest.fixture(scope="module")
def score(dataset, judges, config, tmp_path_factory):
    panel, cache = Panel(dataset, judges, config, None, None), tmp_path_factory.mktemp("cache")

    def report(fault):
        model = FaceEditor(collage(dataset, fault), compute=panel.compute)
        translations = [Translation(model, one, config) for one in directions(FaceSet(dataset, "val"), config)]
        return measure(translations, FaceSet(dataset, "val"), panel, cache, Tracker())

    return report


@pytest.fixture(scope="module")
def probe(dataset, judges, config):
    return Probe(dataset, judges, config)


def found(report):
    return {
        finding.partition(":")[0].replace("The faces are too few to rule out that it", "It")
        for finding in report.findings
    }


MASK = {f"It ignores the mask of the {part}" for part in FIVE.features}
FOLLOWED = ("restyle_hair_colour_followed", "restyle_hair_shape_followed", "hair_colour_worst")
STYLE = {"It ignores the latent style", "It ignores the reference style"}


def test_a_working_model_has_no_findings_and_judges_that_are_right(score):
    report = score(None)
    assert report.findings == []
    assert report.metrics["real_domain_accuracy"] > 0.9
    assert report.metrics["real_identity_accuracy"] > 0.9
    ignored = report.metrics["ignored_iou_mouth"] + 3 * report.errors["ignored_iou_mouth"]
    assert report.metrics["real_iou_mouth"] > report.metrics["edit_iou_mouth"] > ignored
    assert min(report.sweep["mouth"]["followed"][:4]) > 0.2  # shrinking, as far as so small a judge sees it
    assert min(report.sweep["mouth"]["followed"][:6]) > 0  # up to a scale of 1.5


def test_the_sweep_gives_no_credit_for_pixels_that_the_mask_did_not_change(dataset, config):
    class Exact(Translation):
        """Its pictures are label maps, with a stray mouth in the corner of the unedited one."""

        def __call__(self, sources, looks, asked=None):
            stray = sources.faces.labels.clone()
            stray[:, :3, :3] = FIVE.features["mouth"]
            return stray if asked is None else asked

    exact = Exact(FaceEditor(collage(dataset)), directions(FaceSet(dataset, "val"), config)[0], config)
    curves = sweep([exact], SimpleNamespace(segment=lambda labels: labels), lambda done: None)
    assert set(curves["mouth"]["followed"]) == {1}
    assert limits_of_control(curves).metrics["control_min_scale_mouth"] == 0


def test_returning_the_input_scores_exactly_the_baselines(score):
    report = score("returns its input")
    assert found(report) == {"It does not change the domain", *MASK, *STYLE}
    assert report.metrics["domain_accuracy"] == report.metrics["unchanged_domain_accuracy"]
    for part in FIVE.features:
        assert report.metrics[f"edit_iou_{part}"] == report.metrics[f"ignored_iou_{part}"]
        assert report.metrics[f"control_max_scale_{part}"] == 1
        assert set(report.sweep[part]["followed"]) == {0}
    assert report.metrics["identity_accuracy"] > 0.95  # which is why no one figure is enough
    assert report.metrics["outline_iou"] == report.metrics["real_outline_iou"] > 0.9
    assert report.metrics["kept_smile_accuracy"] == report.metrics["real_kept_smile_accuracy"]
    assert report.metrics["reference_similarity"] == report.metrics["unchanged_reference_similarity"]
    kept = {"restyle_worst_identity": 1, "restyle_face_detail": 1, "restyle_worst_skin_shift": 0}
    kept |= dict.fromkeys((*FOLLOWED, "restyle_backdrop_spoiled"), 0)
    assert {name: report.metrics[name] for name in kept} == pytest.approx(kept, abs=0.01)


def test_ignoring_the_mask_is_found_although_pixel_accuracy_is_high(score):
    report = score("ignores the mask")
    assert found(report) == MASK
    assert report.metrics["pixel_accuracy_mouth"] > 0.99
    assert report.metrics["smile_accuracy"] == report.metrics["ignored_smile_accuracy"]


def test_ignoring_the_style_is_found(score):
    report = score("ignores the style")
    assert found(report) >= STYLE
    assert not found(report) & MASK
    assert report.metrics["lpips_alex_reference"] == pytest.approx(0, abs=1e-6)


def test_returning_the_reference_is_found_although_its_outputs_are_real(score):
    report = score("returns the reference")
    assert found(report) == {"It loses the person", *MASK}
    assert report.metrics["domain_accuracy"] > 0.9
    assert report.metrics["outline_iou"] + 3 * report.errors["outline_iou"] < report.metrics["real_outline_iou"]
    for name in (*FOLLOWED, "reference_similarity"):
        assert report.metrics[name] == pytest.approx(1, abs=0.01), name
    assert report.metrics["restyle_backdrop_spoiled"] > 0.7
    shifts = [tone["metrics"]["restyle_skin_shift"] for tone in report.tones]
    assert len(shifts) == 3
    assert report.metrics["restyle_worst_skin_shift"] == max(shifts) > 10


@pytest.mark.parametrize("fault", ["returns its input", "ignores the style"])
def test_the_probe_flags_a_collapse(probe, dataset, fault):
    working, broken = probe(collage(dataset)), probe(collage(dataset, fault))
    assert (working["collapsed"], broken["collapsed"]) == (0, 1)
    assert working["score"] < broken["score"]


def test_the_probe_prefers_a_model_that_follows_its_mask_and_looks_real(probe, dataset, bundle):
    scores = [probe(model)["score"] for model in (collage(dataset), collage(dataset, "ignores the mask"))]
    assert scores[0] < scores[1] < probe(Bundle.load(bundle))["score"]


def test_the_probe_repeats_and_leaves_the_model_and_the_random_state_alone(dataset, judges, config, bundle):
    model = Bundle.load(bundle).train().requires_grad_(True)
    weights, random = {key: value.clone() for key, value in model.state_dict().items()}, torch.get_rng_state()
    first, second = (Probe(dataset, judges, replace(config, batch=batch, precision="fp32"))(model) for batch in (16, 5))
    assert first == pytest.approx(second, abs=1e-3)
    assert torch.equal(torch.get_rng_state(), random)
    assert model.training
    assert all(torch.equal(value, weights[key]) for key, value in model.state_dict().items())
    assert all(value.requires_grad and value.grad is None for value in model.parameters())


def test_the_model_is_scored_on_its_own_segmenters_masks_as_its_users_are_served(dataset, config):
    """This one sees no face, so nothing of the source is kept."""
    blind = collage(dataset)
    blind.segmenter = Segmenter(dataset.size, 1, 2)
    nn.init.constant_(blind.segmenter.to_masks.bias, -100)
    direction = directions(FaceSet(dataset, "val"), config)[0]
    outputs = []
    for model in (blind, collage(dataset)):
        translation = Translation(FaceEditor(model), direction, config)
        sources = next(translation.batches(2))
        outputs.append(translation(sources, translation.looks("reference", sources.places)))
    references = translation.references(sources.places).image
    assert torch.equal(outputs[0], references)
    assert not torch.equal(outputs[1], references)

    served = FaceEditor(blind).edit(photos(sources.faces.image)[0], reference=photos(references)[0], aligned=True)
    assert served.image == photos(outputs[0])[0]
