"""Both recipes on the GPU. Without one, what means something on a CPU runs there, so that these tests cannot rot.

They need no fixture of the project's, and nothing but torch and the common scientific packages.
"""

from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.distributed as dist
from PIL import Image

from facialgan.device import Compute
from facialgan.editing.face_editor import FaceEditor
from facialgan.images import labels_image
from facialgan.training import distributed, feed, gan
from facialgan.training.batches import make_batch
from facialgan.training.checkpoint import Checkpoint, capture, restore
from facialgan.training.loaders import LOADERS
from flows.bench.train import noise_pairing
from tests.tiny import CPU, tiny_config, tiny_segmenter

HERE = Compute.choose("fp32")
ON_GPU = HERE.device.type == "cuda"

needs_gpu = pytest.mark.skipif(not ON_GPU, reason="there is no GPU")
pytestmark = pytest.mark.parametrize("preset", ["paper", "small"])


@pytest.fixture(autouse=True)
def true_fp32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


class Run:
    """At a negligible rate, since Adam's first steps are the gradients' signs and would magnify rounding."""

    def __init__(self, preset, compute=HERE, **training):
        self.config = tiny_config(preset, learning_rate=1e-9, mapping_learning_rate=1e-9, **training)
        self.config = replace(self.config, model=replace(self.config.model, width=8, max_width=16))
        self.state = gan.GanState(self.config, "ab", tiny_segmenter(), compute)
        self.batch = make_batch(noise_pairing(4, 32), self.config, 0, 0, compute.device)

    def step(self):
        """The losses, and the size of each network's gradient as Adam has recorded it."""
        found = {name: value.item() for name, value in gan.step(self.state, self.batch, 0, 0.0).items()}
        for name, optimiser in self.state.optimisers.items():
            found[name] = sum(moments["exp_avg_sq"].sum().item() for moments in optimiser.state.values()) ** 0.5
        return found


@needs_gpu
def test_a_step_on_the_gpu_is_the_step_on_the_cpu(preset):
    assert Run(preset).step() == pytest.approx(Run(preset, CPU).step(), rel=0.02, abs=1e-4)


@pytest.mark.skipif(Compute.choose().precision != "bf16", reason="there is no bf16 here")
def test_a_step_in_bf16_drifts_little(preset):
    rough, exact = Run(preset, Compute.choose("bf16")).step(), Run(preset).step()
    assert rough != exact
    assert rough == pytest.approx(exact, rel=0.2, abs=0.02)


@needs_gpu
def test_a_step_never_waits_for_the_gpu(preset):
    (run := Run(preset, Compute.choose())).step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        terms = gan.step(run.state, run.batch, 1, 0.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(value.is_cuda and value.isfinite() for value in terms.values())


@pytest.mark.slow
def test_a_compiled_step_is_the_eager_step(preset):
    torch.compiler.reset()
    compiled = Run(preset, compile=True)
    assert compiled.state.compile(compiled.batch)
    assert compiled.step() == pytest.approx(Run(preset).step(), rel=0.02, abs=1e-4)


def test_one_rank_of_a_process_group_takes_the_same_steps(preset, tmp_path, monkeypatch):
    alone = Run(preset)
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        monkeypatch.setenv(name, "lo")
    monkeypatch.setattr(distributed, "FEWEST_RANKS", 1)
    dist.init_process_group("nccl" if ON_GPU else "gloo", f"file://{tmp_path}/group", world_size=1, rank=0)
    try:
        ranked = Run(preset)
        for _ in range(3):  # DDP rebuilds its buckets after the first
            assert ranked.step() == pytest.approx(alone.step(), rel=0.02, abs=1e-4)
        assert ranked.state.replicas.mean([3.0]) == [3.0]
    finally:
        dist.destroy_process_group()


def test_loaders_bring_each_batch_to_the_device_after_it_has_begun_to_work(preset, monkeypatch):
    (run := Run(preset)).step()
    noise = SimpleNamespace(
        pairing=lambda step: noise_pairing(4, 32, step), face_set=noise_pairing(1, 32)
    )  # writing shards needs more packages
    monkeypatch.setattr(feed, "Stream", lambda *_: noise)
    monkeypatch.setitem(LOADERS, "cpu", 2)
    for step, (batch, _) in enumerate(islice(feed.feed(noise.face_set, run.config, HERE.device), 6)):
        torch.testing.assert_close(batch, make_batch(noise.pairing(step), run.config, step, 0, HERE.device))


def test_a_checkpoint_returns_to_the_device(preset, tmp_path):
    (first := Run(preset)).step()
    Checkpoint(capture(first.state), {}).save(tmp_path / "checkpoint")
    restore((second := Run(preset)).state, Checkpoint.load(tmp_path / "checkpoint").tensors)
    assert second.step() == pytest.approx(first.step(), rel=0.02, abs=1e-4)


def test_an_edit_at_the_default_precision_is_near_the_exact_one(preset):
    model, face = Run(preset, CPU).state.average, noise_pairing(1, 32).source
    pixels, labels = face.image[0].permute(1, 2, 0).numpy(), face.labels[0].numpy()
    photo = Image.fromarray(pixels)
    fast, exact = (
        np.asarray(
            editor.edit(photo, seed=1, domain="b", smile=1, source_mask=labels_image(labels), aligned=True).image, float
        )
        for editor in (FaceEditor(model, compute=Compute.choose()), FaceEditor(model, compute=CPU))
    )
    assert np.abs(fast - exact).mean() < 0.1 * exact.std() < np.abs(exact - pixels).mean()
