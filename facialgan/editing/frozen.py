"""Copies of the networks for inference only: all that depends on the weights alone is computed once."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.device import Compute, Network
from facialgan.networks.blocks import DoublingConv, HalvingConv


class FrozenConv(nn.Module):
    """A convolution whose kernel is already folded, cast and, on a CPU, laid out as oneDNN reads it."""

    def __init__(self, layer: nn.Conv2d, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.transposed = isinstance(layer, DoublingConv)
        kernel, stride = (
            (layer.kernel(), 2) if isinstance(layer, DoublingConv | HalvingConv) else (layer.weight, layer.stride[0])
        )
        self.kernel = kernel.detach().to(device, dtype, memory_format=torch.channels_last)
        self.bias = None if layer.bias is None else layer.bias.detach().to(device, dtype)
        self.stride, self.padding = (stride, stride), (int(layer.padding[0]),) * 2
        self.packable = device.type == "cpu" and dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.kernel.dtype, memory_format=torch.channels_last)
        if not (self.packable and torch.backends.mkldnn.is_available()):
            return (F.conv_transpose2d if self.transposed else F.conv2d)(
                x, self.kernel, self.bias, self.stride, self.padding
            )
        # These are the operators that torch.compile emits for frozen weights, without its minutes of compiling.
        onednn = torch.ops.mkldnn
        if self.transposed:
            pack, convolve = onednn._reorder_convolution_transpose_weight, onednn._convolution_transpose_pointwise
        else:
            pack, convolve = onednn._reorder_convolution_weight, onednn._convolution_pointwise
        geometry = (self.padding, *[(0, 0)] * self.transposed, self.stride, (1, 1), 1)
        if not self.kernel.is_mkldnn:
            self.kernel = pack(self.kernel, *geometry, x.shape)
        return convolve(x, self.kernel, self.bias, *geometry, "none", [], "")


def freeze(network: Network, compute: Compute) -> Network:
    """The same function in `compute`'s precision, with no need of autocast. Give it styles in that precision."""
    dtype = dtype_of(compute)
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    replacements = {id(layer): FrozenConv(layer, compute.device, dtype) for layer in convolutions}
    return copy.deepcopy(network, replacements).to(compute.device, dtype).eval().requires_grad_(False)


def dtype_of(compute: Compute) -> torch.dtype:
    return torch.bfloat16 if compute.precision == "bf16" else torch.float32
