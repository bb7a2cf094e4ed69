"""Layers with the published parameters and mathematics, computed more cheaply."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BOTTLENECK = 8  # pixels
SLOPE = 0.2
EPSILON = 1e-5
UNIT_SPREAD = (
    0.08  # of the stored weights of a `UnitConv`: over this, the learning rate is how far a step turns a filter
)


def he_initialise(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def select_domain(per_domain: Tensor, domain: Tensor) -> Tensor:
    """(N, domains, ...) to (N, ...). Every head is computed, so that each gets a gradient on every DDP rank."""
    return per_domain[torch.arange(domain.shape[0], device=domain.device), domain]


class UnitConv(nn.Conv2d):
    """Each filter has unit length. That keeps a network tame with no gradient penalty, and no state to share."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=UNIT_SPREAD)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, unit_filters(self.weight), self.bias, self.stride, self.padding)


def unit_filters(filters: Tensor) -> Tensor:
    return filters * torch.rsqrt(filters.square().sum((1, 2, 3), keepdim=True))


class ResamplingConv(nn.Conv2d):
    """The parameters of a 3x3 convolution, applied as one 4x4 kernel of stride 2: 2.25 times less work."""

    convolve: Any

    def kernel(self) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.kernel(), self.bias, stride=2, padding=1)


class HalvingConv(ResamplingConv):
    """The convolution, then 2x2 average pooling."""

    convolve = staticmethod(F.conv2d)

    def kernel(self) -> Tensor:
        return F.avg_pool2d(self.weight, 2, stride=1, padding=1)


class DoublingConv(ResamplingConv):
    """Nearest upsampling, then the convolution."""

    convolve = staticmethod(F.conv_transpose2d)

    def kernel(self) -> Tensor:
        turned = (4 * self.weight.flip(2, 3)).transpose(0, 1).contiguous(memory_format=torch.channels_last)
        return F.avg_pool2d(turned, 2, stride=1, padding=1)


def widened(x: Tensor) -> Tensor:
    """In fp32 at least."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def instance_norm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """Normalise each channel of each image, then apply `gain` and `shift`, both (N, C). Statistics are in fp32."""
    if torch.compiler.is_compiling():  # a compiler fuses the plain formula with its neighbours, and ONNX can hold it
        centred = x.float() - x.float().mean((2, 3), keepdim=True)
        scale = gain[..., None, None] * torch.rsqrt(centred.square().mean((2, 3), keepdim=True) + EPSILON)
        return (centred * scale + shift[..., None, None]).to(x.dtype)
    # As batch normalisation of pixels by (image, channel). On channels-last input, torch's own instance and group
    # normalisation take 3 to 15 times as long.
    n, c, h, w = x.shape
    pixels = x.permute(2, 3, 0, 1).reshape(h * w, n * c)
    gain, shift = widened(gain).flatten(), widened(shift).flatten()
    y = F.batch_norm(pixels, None, None, gain, shift, training=True, eps=EPSILON)
    return y.view(h, w, n, c).permute(2, 0, 1, 3).contiguous().permute(0, 3, 1, 2)


class AdaIN(nn.Module):
    """Instance normalisation whose gain and shift come from the style."""

    def __init__(self, channels: int, style: int) -> None:
        super().__init__()
        self.fc = nn.Linear(style, 2 * channels)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        gain, shift = widened(self.fc(style)).chunk(2, 1)
        return instance_norm(x, 1 + gain, shift)


class UpBlock(nn.Module):
    """Two styled convolutions, with no shortcut. What the encoder passes on may join between them."""

    def __init__(self, inputs: int, outputs: int, style: int, double: bool) -> None:
        super().__init__()
        self.norm1, self.norm2 = AdaIN(inputs, style), AdaIN(outputs, style)
        self.conv1 = (DoublingConv if double else nn.Conv2d)(inputs, outputs, 3, padding=1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1)

    def forward(self, x: Tensor, style: Tensor, skip: Tensor | None = None) -> Tensor:
        x = self.conv1(F.leaky_relu(self.norm1(x, style), SLOPE))
        return self.conv2(F.leaky_relu(self.norm2(x if skip is None else x + skip, style), SLOPE))
