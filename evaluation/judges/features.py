"""The pretrained networks in whose features FID and KID are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pytorch_fid import inception as pytorch_fid
from torch import Tensor, nn
from torchvision.models.inception import Inception3
from torchvision.transforms.functional import normalize

from facialgan.config.evaluation import EvaluationConfig
from facialgan.device import Compute
from facialgan.pretrained import digest, download_weights, fitting, fold_batch_norms, read_weights

INCEPTION_SIZE = 299


@dataclass(frozen=True)
class FeatureNetwork:
    identity: str  # differs whenever the features would
    prepare: Callable[[Tensor], Tensor]
    network: Callable[[Tensor], Tensor]
    compute: Compute

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> Tensor:
        """(N, 3, H, W) uint8 images of any size to (N, features) float32 on the device."""
        with self.compute.autocast():
            return self.network(self.prepare(pixels)).float()


def imagenet_input(pixels: Tensor) -> Tensor:
    """From values in [0, 255]."""
    return normalize(pixels / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def load_inception(config: EvaluationConfig, compute: Compute, remedy: str) -> FeatureNetwork:
    """The paper's: torchvision's weights, on images resized as by PIL."""
    state = read_weights(config.weights.inception, remedy)
    state = {key: value for key, value in state.items() if not key.startswith("AuxLogits.")}
    with fitting(config.weights.inception, "torchvision's Inception v3", remedy):
        with torch.device("meta"):
            network = Inception3(aux_logits=False, init_weights=False)
        network.load_state_dict(state, assign=True)
    prepare = partial(_resized_as_by_pil, size=INCEPTION_SIZE, method=Image.Resampling.BILINEAR, device=compute.device)
    return FeatureNetwork(digest(state), prepare, compute.place(_pooling(network)), compute)


def load_inception_tf(config: EvaluationConfig, compute: Compute, remedy: str) -> FeatureNetwork:
    """The standard one: pytorch-fid's layers, weights and resizing."""
    name = config.weights.inception_tf
    state = read_weights(name, remedy) if name else download_weights(pytorch_fid.FID_WEIGHTS_URL, remedy)
    with (
        fitting(name, "pytorch-fid's Inception", remedy),
        patch.object(pytorch_fid, "load_state_dict_from_url", return_value=state),  # it takes no path
    ):
        network = pytorch_fid.fid_inception_v3()

    def prepare(pixels: Tensor) -> Tensor:
        return F.interpolate(pixels.to(compute.device) / 255, INCEPTION_SIZE, mode="bilinear") * 2 - 1

    return FeatureNetwork(f"{digest(state)}-tf", prepare, compute.place(_pooling(network)), compute)


def load_dinov2(config: EvaluationConfig, compute: Compute, remedy: str) -> FeatureNetwork:
    """The class token of the small, base or large model."""
    from transformers import Dinov2Config, Dinov2Model  # takes a second or more to import
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    state = read_weights(config.weights.dinov2, remedy)
    with fitting(config.weights.dinov2, "DINOv2", remedy):
        width = len(state["layernorm.bias"])
        depth = sum(key.endswith(".norm1.bias") for key in state)
        shape = {"hidden_size": width, "num_hidden_layers": depth, "num_attention_heads": width // 64}
        layers = Dinov2Config.from_dict(shape | {"image_size": 518})
        # Not load_state_dict: transformers has renamed its layers since these files were written.
        loaded: Any = Dinov2Model.from_pretrained(None, config=layers, state_dict=state, output_loading_info=True)
        network, loading = loaded
        if loading["missing_keys"] or loading["unexpected_keys"]:
            raise KeyError(loading)
    compute.place(network).eval()
    size = config.dinov2_size
    prepare = partial(_resized_as_by_pil, size=size, method=Image.Resampling.BICUBIC, device=compute.device)
    return FeatureNetwork(f"{digest(state)}-{size}px", prepare, lambda x: network(x).pooler_output, compute)


def _resized_as_by_pil(pixels: Tensor, size: int, method: Image.Resampling, device: torch.device) -> Tensor:
    """FID is sensitive to the resizing. PIL's goes across and then down, and rounds to 8 bits each time."""
    x = pixels.to(device).double()
    for _ in range(2):
        x = (x @ _filter(x.shape[3], size, method).to(device)).add_(0.5).floor_().clamp_(0, 255).mT
    return imagenet_input(x.to(torch.uint8))


@cache
def _filter(old: int, new: int, method: Image.Resampling) -> Tensor:
    """PIL's weights as an (old, new) matrix, in its 22 bits. A tie may round the other way than in PIL."""
    weights = np.array(Image.fromarray(np.eye(old, dtype=np.float32)).resize((new, old), method))
    return (torch.from_numpy(weights).double() * 2**22).round() / 2**22


def _pooling(network: Inception3) -> nn.Module:
    """Inception up to its 2048 pooled features, with each batch norm folded into its convolution."""
    network.fc = nn.Identity()
    return fold_batch_norms(network)
