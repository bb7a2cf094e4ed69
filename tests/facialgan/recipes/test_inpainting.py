"""What the inpainting recipe rests on."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torchvision.models import resnet18

from data_prep.drawn import draw_face
from facialgan.bundle import Bundle
from facialgan.data.manifest import UNKNOWN
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import InputError
from facialgan.labels import BACKGROUND, MOUTH, NOSE
from facialgan.masks import smile, transform
from facialgan.recipes.inpainting.augmentation import augmented, shifted
from facialgan.recipes.inpainting.critic import Features
from facialgan.recipes.inpainting.networks import _smile
from facialgan.tensors import to_channels, to_signal
from facialgan.training import gan
from facialgan.training.batches import make_batch
from tests.tiny import CPU, tiny_config, tiny_segmenter


@pytest.fixture(scope="module")
def faces(drawn_dataset):
    return FaceSet(drawn_dataset, "train")


def batch_of(faces, config, step=0):
    return make_batch(Stream(faces, 0, config.training.batch).pairing(step), config, step, 0, CPU.device)


@torch.no_grad()
def test_the_generator_sees_neither_the_backdrop_nor_an_edited_part_nor_the_tone(faces):
    torch.manual_seed(0)
    generator, face = Bundle(tiny_config().model, "ab").generator, faces.take([0])
    image, masks, labels = to_signal(face.image), to_channels(face.labels), face.labels[:, None]

    def paint(image):
        return generator(image, torch.ones(1, 4), masks, masks, torch.tensor([[False, True, False]]))

    torch.testing.assert_close(paint(image.masked_fill((labels == BACKGROUND) | (labels == MOUTH), 1)), paint(image))
    assert (paint(image + 0.2) - paint(image)).abs().mean() < 0.01
    assert (paint(image.masked_fill(labels == NOSE, -1)) - paint(image)).abs().mean() > 0.02


def test_a_reference_is_rebuilt_from_its_own_mask_and_sources_take_every_kind_of_style(faces):
    config = tiny_config(batch=64)
    pairing, batch = Stream(faces, 0, 64).pairing(0), batch_of(faces, config)
    assert torch.equal(batch.rebuilt.target, to_channels(pairing.references[0].labels))
    assert torch.equal(batch.restyled.source, to_channels(pairing.source.labels))
    for role in (batch.restyled, batch.rebuilt):
        assert torch.equal(role.edited, (role.source != role.target)[:, :3].flatten(2).any(2))
    assert set((batch.target_smile + pairing.source.smile)[batch.target_smile != UNKNOWN].tolist()) == {1}
    read_as_another = batch.restyled.target_domain != batch.rebuilt.domain
    assert read_as_another.any() and batch.latent_guided.any()
    assert not (read_as_another & batch.latent_guided).any()


def test_it_learns_to_rebuild_faces_and_its_features_stay_frozen(faces):
    config = tiny_config(learning_rate=5e-3)
    state = gan.GanState(config, faces.dataset.domains, tiny_segmenter(), CPU)
    before = [weights.clone() for weights in state.objective.features.parameters()]
    errors = [gan.step(state, batch_of(faces, config, n), n, 0.0)["generator/pixels"] for n in range(80)]
    assert sum(errors[-10:]) < 0.85 * sum(errors[:10])
    assert all(map(torch.equal, before, state.objective.features.parameters()))


def test_data_without_smile_labels_trains_without_that_term(faces):
    config = tiny_config()
    batch = batch_of(faces, config)
    unknown = torch.full_like(batch.target_smile, UNKNOWN)
    roles = {name: getattr(batch, name)._replace(smile=unknown) for name in ("restyled", "rebuilt")}
    terms = gan.step(
        gan.GanState(config, "ab", tiny_segmenter(), CPU), batch._replace(target_smile=unknown, **roles), 0, 0.0
    )
    assert {name for name, value in terms.items() if not value} == {"critic/smile", "generator/smile"}


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_shift_moves_whole_pixels_and_no_further_than_a_tenth(down, right):
    image = torch.zeros(1, 1, 32, 32)
    image[0, 0, 12, 20] = 1
    moved = shifted(image, torch.tensor([[0, 0, 0, down, right]]))
    ((_, _, y, x),) = moved.nonzero().tolist()
    assert moved.sum() == 1
    assert (12 - y, 20 - x) == pytest.approx((3 * down, 3 * right), abs=1)


def test_augmentation_is_centred_on_no_change():
    image = torch.randn(2, 3, 32, 32)
    torch.testing.assert_close(augmented(image, torch.zeros(2, 5)), image)


def test_the_mapping_network_takes_the_mean_and_covariance_of_each_domain():
    torch.manual_seed(0)
    mapping, domain = Bundle(tiny_config().model, "ab").mapping_network, torch.arange(400) % 2
    styles = torch.randn(400, 4) * torch.tensor([[2.0, 1, 0, 0], [0, 0, 0.5, 1]])[domain] + domain[:, None]
    optimiser = torch.optim.Adam(mapping.parameters(), 0.05)
    for _ in range(300):
        optimiser.zero_grad()
        mapping.misfit(styles, domain).backward()
        optimiser.step()
    for n, rows in enumerate(mapping.unshared):
        torch.testing.assert_close(rows[0], styles[domain == n].mean(0), atol=0.05, rtol=0)
        torch.testing.assert_close(rows[1:].T @ rows[1:], styles[domain == n].T.cov(), atol=0.05, rtol=0)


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


@pytest.mark.parametrize("size", [64, 256])
def test_the_generator_is_told_of_a_smile_but_not_of_a_change_of_size(size):
    labels = draw_face(0, size)[1]
    edits = [labels, smile(labels, 1), smile(labels, -1), transform(labels, MOUTH, 1.3), labels * (labels != MOUTH)]
    masks = to_channels(torch.from_numpy(np.stack(edits)))
    *told, without_mouth = _smile(masks[:1], masks).flatten().tolist()
    assert told == pytest.approx([0, 1, -1, 0], abs=0.4)
    assert without_mouth == pytest.approx(0, abs=0.4)  # it is no smile, and no division by zero
