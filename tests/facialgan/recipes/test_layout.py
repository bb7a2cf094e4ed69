"""What the layout recipe rests on."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18

from facialgan.bundle import Bundle
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import InputError
from facialgan.recipes.layout.critic import Features
from facialgan.recipes.layout.networks import SPREADS
from facialgan.restyling import sketch
from facialgan.restyling.draft import GUIDES, HOLE, TURN
from facialgan.training import gan
from facialgan.training.batches import make_batch
from tests.tiny import CPU, tiny_config, tiny_segmenter


@pytest.fixture(scope="module")
def faces(drawn_dataset):
    return FaceSet(drawn_dataset, "train")


def batch_of(faces, config, step=0):
    return make_batch(Stream(faces, 0, config.training.batch).pairing(step), config, step, 0, CPU.device)


@torch.no_grad()
def test_the_generator_changes_only_holes_and_a_face_that_turns_and_only_the_latter_by_domain():
    torch.manual_seed(0)
    generator, draft, guides = (
        Bundle(tiny_config().model, "ab").generator,
        torch.rand(1, 3, 48, 32),
        torch.zeros(1, GUIDES, 48, 32),
    )
    for guide, differs in ((HOLE, False), (TURN, True)):
        guides.zero_()[:, guide, :8] = 1
        (first, gain), (second, _) = (generator(draft, guides, torch.tensor([domain])) for domain in (0, 1))
        assert torch.equal((first != draft).any(1), guides[:, guide] > 0)
        assert torch.equal(gain[:, 0] != 1, guides[:, guide] > 0)
        assert torch.equal(first, second) != differs


def test_a_draft_is_the_truth_but_for_its_holes_and_most_faces_turn_to_another_domain(faces):
    batch = batch_of(faces, tiny_config(batch=64))
    holes, turns = batch.guides[:, :, HOLE], batch.guides[:, :, TURN]
    assert torch.equal((batch.draft - batch.truth).abs().amax(2) * (holes == 0), torch.zeros_like(holes))
    assert holes[:, 1:].flatten(2).any(2).all() and not holes[:, 0].any()
    assert turns[:, 0].flatten(1).any(1).all() and not turns[:, 1:].any()
    assert 0.55 < (batch.domain != batch.target_domain).float().mean() < 0.9


def test_it_learns_layouts_and_holes_and_its_features_stay_frozen(faces):
    config = tiny_config(batch=2, learning_rate=3e-3, mapping_learning_rate=3e-3, reconstruction_weight=100)
    state, batch = gan.GanState(config, faces.dataset.domains, tiny_segmenter(), CPU), batch_of(faces, config)
    before = [weights.clone() for weights in state.objective.features.parameters()]
    first, *_, last = (gan.step(state, batch, n, 0.0) for n in range(60))
    for term in ("layout", "palette", "features"):
        assert last[f"generator/{term}"] < 0.85 * first[f"generator/{term}"]
    assert all(map(torch.equal, before, state.objective.features.parameters()))


def test_seeds_take_the_mean_and_spread_of_each_domains_palettes():
    torch.manual_seed(0)
    sketcher, domain = Bundle(tiny_config().model, "ab").mapping_network, torch.arange(200) % 2
    spreads = torch.zeros(2, sketch.PALETTE)
    spreads[0, :2], spreads[1, 2:4] = torch.tensor([2.0, 1]), torch.tensor([1, 1.5])
    palettes = torch.randn(200, sketch.PALETTE) * spreads[domain] + domain[:, None]
    optimiser = torch.optim.Adam(sketcher.unshared.parameters(), 0.02)
    for _ in range(200):
        optimiser.zero_grad()
        sketcher.misfit(palettes, domain).backward()
        optimiser.step()
    for n in range(2):
        drawn = sketcher(torch.randn(400, 4), torch.full((400,), n))[1].detach()
        np.testing.assert_allclose(drawn.mean(0), palettes[domain == n].mean(0), atol=0.25)
        np.testing.assert_allclose(
            drawn.std(0), np.resize(SPREADS, sketch.PALETTE) * palettes[domain == n].std(0).numpy(), atol=0.2
        )


@torch.no_grad()
def test_the_features_are_those_of_the_named_resnet(tmp_path):
    net, image = resnet18(), torch.randn(4, 3, 32, 32)
    net(image)  # so that the running statistics are not the identity
    save_file(net.eval().state_dict(), tmp_path / "net.safetensors")
    expected = torch.nn.Sequential(*list(net.children())[:7])(2.2 * image + 0.22)
    torch.testing.assert_close(Features(str(tmp_path / "net.safetensors"))(image)[-1], expected, atol=1e-3, rtol=1e-3)
    save_file({"other": image}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match=r"ResNet-18.*training.features"):
        Features(str(tmp_path / "other.safetensors"))


def test_a_machine_without_a_compiler_trains_uncompiled(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    code = (
        "from tests.tiny import tiny_config; from flows.bench.train import bench_train; "
        "print(bench_train(tiny_config(compile=True), repeats=1)['compiled'])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "False"
    assert "Training goes on uncompiled" in result.stderr
