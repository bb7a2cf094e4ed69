"""Copies of networks for inference, and what goes in and comes out of them."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from facialgan.device import Compute
from facialgan.editing.locate import Pixels
from facialgan.errors import InputError
from facialgan.networks.blocks import ResamplingConv
from facialgan.tensors import stacked, to_signal


class _Folded(nn.Module):
    """A resampling convolution whose kernel is computed once."""

    def __init__(self, layer: ResamplingConv) -> None:
        super().__init__()
        self.convolve = layer.convolve
        self.kernel, self.bias = nn.Parameter(layer.kernel().detach()), copy.deepcopy(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.kernel, self.bias, stride=2, padding=1)


def signal_of(faces: Sequence[Pixels], device: torch.device) -> Tensor:
    return to_signal(stacked(faces).to(device))


def finite(image: Tensor) -> Tensor:
    if not image.isfinite().all():
        raise InputError("The model is broken: its output is not finite.")
    return image


def frozen_copy[Network: nn.Module](network: Network, compute: Compute) -> Network:
    """A copy with its weights already in `compute`'s precision."""
    folded = {id(layer): _Folded(layer) for layer in network.modules() if isinstance(layer, ResamplingConv)}
    dtype = torch.bfloat16 if compute.precision == "bf16" else torch.float32
    return compute.place(copy.deepcopy(network, folded).to(dtype)).eval().requires_grad_(False)


def exact_copy[Network: nn.Module](network: Network, compute: Compute) -> Network:
    """In fp32, so that a seed or a photo gives the same style, mask or reshape on any hardware."""
    return frozen_copy(network, Compute(compute.device, "fp32"))
