from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pytorch_fid import fid_score, inception
from safetensors.torch import load_file
from scipy.linalg import sqrtm
from torchvision import models, transforms

from data_prep.drawn import draw_face
from evaluation.judges.features import FeatureNetwork, load_dinov2, load_inception, load_inception_tf
from evaluation.metrics.distances import compare, frechet_distance, kernel_distance
from evaluation.metrics.style_transfer import gaps_closed
from evaluation.metrics.summary import SAMPLE, Accumulator, remembered, summarise
from evaluation.scores import Scores
from facialgan.config.evaluation import PAPER, Weights
from facialgan.device import Compute
from facialgan.hub import fetch_model
from facialgan.tensors import stacked

FP32, BF16 = Compute.choose("fp32", "cpu"), Compute.choose("bf16", "cpu")
pytestmark = pytest.mark.filterwarnings("ignore:The `disp` argument", "ignore:Matrix is singular")


def summary_of(features, batch=7):
    accumulator = Accumulator()
    for some in torch.as_tensor(features).split(batch):
        accumulator.add(some)
    return accumulator.summary()


def stock_distance(a, b):
    """pytorch-fid's. Few points span few dimensions, so both sets are first turned into that span, which keeps the
    distance and spares SciPy the root of a 2048 x 2048 matrix."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    span = np.linalg.qr(np.concatenate([a, b]).T)[0]
    former_scipy = SimpleNamespace(sqrtm=lambda x, disp: (sqrtm(x), None))  # pytorch-fid passes what SciPy has dropped
    with patch.object(fid_score, "linalg", former_scipy):
        return fid_score.calculate_frechet_distance(*(f(x @ span) for x in (a, b) for f in (lambda x: x.mean(0), cov)))


def cov(x):
    return np.cov(x, rowvar=False)


@pytest.fixture(scope="module")
def faces():
    return [[draw_face(2 * n + domain, 64)[0] for n in range(8)] for domain in (0, 1)]


@given(st.integers(0, 1000), st.integers(20, 300), st.integers(1, 50))
def test_the_frechet_distance_is_pytorch_fids_however_the_features_arrive(seed, count, batch):
    random = np.random.default_rng(seed)
    a, b = (random.normal(shift, 1, (n, 12)) @ random.normal(size=(12, 12)) for shift, n in ((0, count), (1, 60)))
    assert frechet_distance(summary_of(a, batch), summary_of(b)) == pytest.approx(stock_distance(a, b), rel=1e-6)


def test_a_set_is_at_no_distance_from_itself_even_with_fewer_images_than_features():
    few = summary_of(torch.rand(5, 2048))
    assert 0 <= frechet_distance(few, few) < 1e-9


def test_one_image_gives_a_reason_and_no_distance():
    scores = compare(summary_of(torch.rand(1, 8)), summary_of(torch.rand(9, 8)), "{}")
    assert not scores.metrics
    assert "at least 2" in scores.not_measured["fid"]


def test_a_summary_stops_growing():
    sizes = []
    for count in (2 * SAMPLE, 8 * SAMPLE):
        accumulator = Accumulator()
        for features in torch.rand(count, 16).split(64):
            accumulator.add(features)
        sizes.append(sum(part.numel() for parts in (accumulator._rows, accumulator._sample) for part in parts))
    assert sizes[0] == sizes[1]


def test_kid_is_the_textbook_sum():
    x, y = torch.rand(5, 3).double(), torch.rand(4, 3).double()

    def mean(a, b):
        pairs = [(p, q) for i, p in enumerate(a) for j, q in enumerate(b) if a is not b or i != j]
        return np.mean([(p @ q / 3 + 1) ** 3 for p, q in pairs])

    assert kernel_distance(x, y)[0] == pytest.approx(mean(x, x) + mean(y, y) - 2 * mean(x, y))


def test_kid_is_unbiased_and_its_error_is_its_spread():
    torch.manual_seed(0)
    same, apart = (
        np.array([kernel_distance(torch.randn(100, 8) + shift, torch.randn(150, 8)) for _ in range(200)])
        for shift in (0, 0.5)
    )
    assert abs(same[:, 0].mean()) < 3 * same[:, 0].std() / 200**0.5
    assert apart[:, 1].mean() == pytest.approx(apart[:, 0].std(), rel=0.25)


def test_real_statistics_are_computed_once_per_content_and_network(tmp_path):
    passes = []
    network = FeatureNetwork("a", lambda x: passes.append(1) or x, lambda x: x.flatten(1), FP32)
    pixels = torch.randint(256, (6, 3, 2, 2), dtype=torch.uint8)
    first, second = (remembered(network, iter([pixels]), "faces", tmp_path) for _ in range(2))
    assert len(passes) == 1
    assert first.count == second.count == 6
    assert torch.equal(first.root, second.root)

    next(tmp_path.rglob("*.safetensors")).write_bytes(b"cut short")
    assert torch.equal(remembered(network, iter([pixels]), "faces", tmp_path).root, first.root)
    remembered(network, iter([pixels]), "other faces", tmp_path)
    remembered(replace(network, identity="b"), iter([pixels]), "faces", tmp_path)
    assert len(passes) == 4


def test_fid_agrees_with_pytorch_fid_on_the_papers_network(faces):
    trunk = models.inception_v3(aux_logits=False, init_weights=False)
    trunk.load_state_dict(load_file(fetch_model(PAPER.weights.inception, "")))
    with patch.object(inception, "_inception_v3", return_value=trunk):
        stock = inception.InceptionV3(resize_input=False, normalize_input=False, use_fid_inception=False).eval()
    normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    prepare = transforms.Compose([transforms.Resize(299), transforms.ToTensor(), normalise])
    expected = stock_distance(*(stock(torch.stack([prepare(x) for x in side]))[0].flatten(1) for side in faces))
    for compute, tolerance in ((FP32, 1e-3), (BF16, 1e-2)):
        network = load_inception(PAPER, compute, "")
        ours = frechet_distance(*(summarise(network, [stacked(side)]) for side in faces))
        assert ours == pytest.approx(expected, rel=tolerance)


def test_tensorflow_fid_agrees_with_pytorch_fid_on_the_same_weights(faces, tmp_path):
    """torchvision's weights fit its layers, and stand in for the download."""
    state = load_file(fetch_model(PAPER.weights.inception, ""))
    state |= {"fc.weight": torch.zeros(1008, 2048), "fc.bias": torch.zeros(1008)}
    torch.save(state, tmp_path / "inception.pth")
    with patch.object(inception, "load_state_dict_from_url", return_value=state):
        stock = inception.InceptionV3().eval()
    sides = [stacked(side[:4]) for side in faces]
    expected = stock_distance(*(stock(side / 255)[0].flatten(1) for side in sides))
    config = replace(PAPER, weights=Weights(inception_tf=str(tmp_path / "inception.pth")))
    network = load_inception_tf(config, FP32, "")
    assert frechet_distance(*(summarise(network, [side]) for side in sides)) == pytest.approx(expected, rel=1e-3)


def test_dinov2_features_are_those_of_transformers(faces):
    from transformers import AutoModel

    stock = AutoModel.from_pretrained(PAPER.weights.dinov2.partition(":")[0])
    normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    face = faces[0][0]
    with torch.no_grad():
        expected = stock(normalise(transforms.ToTensor()(face.resize((224, 224), Image.Resampling.BICUBIC)))[None])
    ours = load_dinov2(PAPER, FP32, "")(stacked([face]))
    assert torch.allclose(ours, expected.pooler_output, atol=1e-3)


def test_the_gap_runs_from_the_unchanged_sources_to_real_faces():
    kids = {"unchanged_kid_dinov2": 68.0, "real_kid_dinov2": 4.0, "kid_dinov2_latent": 52.0, "kid_dinov2_reference": 84}
    closed = gaps_closed(Scores(kids, dict.fromkeys(kids, 8.0)))
    assert closed.metrics == {"gap_closed_dinov2_latent": 0.25, "gap_closed_dinov2_reference": -0.25}
    assert set(closed.errors.values()) == {0.125}
    assert not gaps_closed(Scores(kids | {"unchanged_kid_dinov2": 3.0})).metrics
