"""The layers that only the published networks have."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.networks.blocks import SLOPE, HalvingConv, instance_norm


class InstanceNorm(nn.Module):
    """Instance normalisation with a learned gain and shift."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        return instance_norm(x, self.weight.expand(x.shape[:2]), self.bias.expand(x.shape[:2]))


class DownBlock(nn.Module):
    """A pre-activation residual block."""

    def __init__(self, inputs: int, outputs: int, halve: bool, normalise: bool) -> None:
        super().__init__()
        self.halve = halve
        self.norm1, self.norm2 = (InstanceNorm(inputs) if normalise else nn.Identity() for _ in range(2))
        self.conv1 = (HalvingConv if halve else nn.Conv2d)(inputs, inputs, 3, padding=1)
        self.conv2 = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.conv1x1 = nn.Conv2d(inputs, outputs, 1, bias=False) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        h = self.conv1(F.leaky_relu(self.norm1(x), SLOPE))
        h = self.conv2(F.leaky_relu(self.norm2(h), SLOPE))
        return (h + self.conv1x1(F.avg_pool2d(x, 2) if self.halve else x)) * math.sqrt(0.5)


def trunk(config: ModelConfig) -> tuple[nn.Sequential, int]:
    """The layers that take an image to (N, C, 1, 1) in the discriminator and the style encoder, and that C."""
    widths = config.widths(config.halvings(down_to=4))
    layers = nn.Sequential(
        nn.Conv2d(3, widths[0], 3, padding=1),
        *(DownBlock(a, b, halve=True, normalise=False) for a, b in pairwise(widths)),
        nn.LeakyReLU(SLOPE),
        nn.Conv2d(widths[-1], widths[-1], 4),
        nn.LeakyReLU(SLOPE),
    )
    return layers, widths[-1]
