"""The discriminator: small heads on a window of a picture, and on a frozen ResNet's features of it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.networks.blocks import SLOPE, UNIT_SPREAD, UnitConv, unit_filters, widened
from facialgan.pretrained import fold_batch_norms, resnet18

STAGES = (64, 128, 256)  # the channels of the ResNet's stages that have a head
REMEDY = "Name a torchvision ResNet-18 with --set training.features=FILE."


class Features(nn.Module):
    """An image to [itself, the features of three stages]. With no `weights` they are random."""

    def __init__(self, weights: str | None) -> None:
        super().__init__()
        net: Any = fold_batch_norms(resnet18(weights, REMEDY))
        self.stages = nn.ModuleList(
            [nn.Sequential(net.conv1, net.relu, net.maxpool, net.layer1), net.layer2, net.layer3]
        )
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        x, found = 2.2 * image + 0.22, [image]  # near enough to ImageNet's normalisation
        for stage in self.stages:
            found.append(x := stage(x))
        return found


class Critic(nn.Module):
    """D(features of x). Projected GAN (Sauer et al. 2021) showed how much sooner such heads learn."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        narrow, middle, wide = config.widths(2)
        shapes = [[3, narrow, middle, wide], [STAGES[0], middle, wide], [STAGES[1], wide], [STAGES[2], wide]]
        self.heads = nn.ModuleList(_Head(widths, domains, halves=n < 3) for n, widths in enumerate(shapes))

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        """Each head's logits (N, 1 + domains, H, W): that a patch is real, and that it is of each domain."""
        return [head(2 * x) for head, x in zip(self.heads, features, strict=True)]


class _Head(nn.Module):
    def __init__(self, widths: Sequence[int], domains: int, halves: bool) -> None:
        super().__init__()
        layers = [UnitConv(a, b, *((4, 2, 1) if halves else (3, 1, 1))) for a, b in pairwise(widths)]
        self.trunk = nn.Sequential(*(one for layer in layers for one in (layer, nn.LeakyReLU(SLOPE, inplace=True))))
        real, *per_domain = UNIT_SPREAD * torch.randn(1 + domains, widths[-1] * 9)
        self.real, self.unshared = nn.Parameter(real.clone()), nn.ParameterList(row.clone() for row in per_domain)

    def forward(self, x: Tensor) -> Tensor:
        filters = torch.stack([self.real, *self.unshared]).unflatten(1, (-1, 3, 3))
        return widened(nn.functional.conv2d(self.trunk(x), unit_filters(filters), padding=1))
