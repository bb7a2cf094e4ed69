import json

import pytest
import torch

from facialgan.bundle import FORMAT_VERSION, Bundle
from facialgan.config.model import SIZES, ModelConfig
from facialgan.errors import InputError
from facialgan.recipes import learning_of
from tests.tiny import tiny_config, tiny_segmenter


@pytest.fixture
def saved(tmp_path):
    bundle = Bundle(tiny_config().model, ["a", "b", "ç"], tiny_segmenter(3), {"note": "x"})
    bundle.save(tmp_path)
    return bundle


def test_a_bundle_loads_as_it_was_saved(saved, tmp_path):
    before, loaded = torch.get_rng_state(), Bundle.load(tmp_path)
    assert torch.equal(torch.get_rng_state(), before)
    assert (loaded.config, loaded.domains, loaded.provenance) == (saved.config, ("a", "b", "ç"), {"note": "x"})
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), rtol=0, atol=0)


def test_one_flipped_bit_is_caught(saved, tmp_path):
    weights = bytearray((tmp_path / "model.safetensors").read_bytes())
    weights[-1] ^= 1
    (tmp_path / "model.safetensors").write_bytes(weights)
    with pytest.raises(InputError, match="checksum"):
        Bundle.load(tmp_path)


def test_a_newer_format_is_refused(saved, tmp_path):
    description = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(description | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="newer"):
        Bundle.load(tmp_path)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("architecture", ["published", "inpainting"])
@torch.no_grad()
def test_the_networks_fit_every_size_and_each_domain_has_its_own_heads(size, architecture):
    config = ModelConfig(size, 4, 8, mapping_width=16, architecture=architecture)
    bundle, domains = Bundle(config, "abc"), torch.arange(3)
    image, masks = torch.randn(1, 3, size, size).expand(3, -1, -1, -1), torch.zeros(3, 4, size, size)
    styles = bundle.style_encoder(image, domains)
    assert bundle.generator(image, styles, masks, masks, torch.zeros(3, 3, dtype=torch.bool)).shape == image.shape
    assert len(styles.unique(dim=0)) == 3
    assert len(learning_of("published").discriminator(config, 3)(image, domains).unique(dim=0)) == 3
