import numpy as np
import pytest
import torch

from data_prep.drawn import draw_face
from facialgan import FaceEditor, masks
from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.recipes.published.importing import NETWORKS, from_published, import_checkpoint
from facialgan.tensors import to_channels, to_pixels, to_signal
from tests.reference import baseline
from tests.tiny_model import tiny_model


@pytest.fixture(scope="module")
def states():
    weights = baseline.random_weights()
    return {name: weights[name] for name in NETWORKS}


def test_an_imported_checkpoint_edits_as_the_yardstick_does(states, tmp_path):
    torch.save(states, tmp_path / "facial_checkpoint.ckpt")
    import_checkpoint(tmp_path / "facial_checkpoint.ckpt", Bundle.load(tiny_model())).save(tmp_path / "model")
    bundle = Bundle.load(tmp_path / "model")
    (face, source), (reference, _) = draw_face(0, 256), draw_face(1, 256)
    target = masks.smile(source, 1)

    images = to_signal(torch.from_numpy(np.stack([face, reference])).permute(0, 3, 1, 2)).contiguous()
    before, after = to_channels(torch.from_numpy(np.stack([source, target]))).chunk(2)
    style = baseline.style_encoder(states["style_encoder"], images[1:], torch.tensor([1]))
    expected = baseline.generator(states["generator"], images[:1], style, before, after, [baseline.MOUTH])
    expected = to_pixels(expected)[0].permute(1, 2, 0).numpy()

    def error(precision):
        result = FaceEditor(bundle, compute=Compute.choose(precision, "cpu")).edit(
            face,
            reference=reference,
            domain="male",
            source_mask=labels_image(source),
            mask=labels_image(target),
            aligned=True,
        )
        return np.abs(np.asarray(result.image, int) - expected)

    assert bundle.segmenter is not None
    assert error("fp32").max() <= 1
    assert error("auto").mean() < 2  # grey levels, in bf16 where the processor has it


def test_a_wrappers_prefix_and_spare_buffers_are_allowed(states):
    wrapped = {name: {f"module.{key}": value for key, value in state.items()} for name, state in states.items()}
    wrapped["generator"]["module.hpf.filter"] = torch.ones(3, 3)
    assert torch.equal(from_published(wrapped).generator.from_rgb.weight, states["generator"]["from_rgb.weight"])


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return self.file.touch, ()


@pytest.mark.parametrize(("zipped", "message"), [(True, "plain tensors"), (False, "old format.*convert it")])
def test_a_checkpoint_cannot_run_code(tmp_path, zipped, message):
    torch.save({"generator": Trap(tmp_path / "ran")}, tmp_path / "trap.ckpt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=message):
        import_checkpoint(tmp_path / "trap.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([1, 2], "must hold the state dicts"),
        ({name: {} for name in NETWORKS}, "has no generator.from_rgb.weight"),
        ({name: {"from_rgb.weight": torch.zeros(64, 3, 3, 3)} for name in NETWORKS}, r"not \(64, 4, 3, 3\)"),
    ],
)
def test_another_checkpoint_is_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "other.ckpt")
    with pytest.raises(InputError, match=f"other.ckpt is not the published.*{message}"):
        import_checkpoint(tmp_path / "other.ckpt")
