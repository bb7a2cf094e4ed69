"""The discriminator of the inpainting recipe: small heads on an image and on a frozen ResNet's features of it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.networks.blocks import SLOPE, widened
from facialgan.pretrained import fold_batch_norms, resnet18

PATCHES = 4  # a head gives so many verdicts along each side
STAGES = ((64, 4), (128, 8), (256, 16))  # the channels and the stride of the ResNet's stages that have a head
SMILE_GRID = 8
REMEDY = "Name a torchvision ResNet-18 with --set training.features=FILE."


class Features(nn.Module):
    """An image to [itself, the stem's features, those of three stages]. With no `weights` they are random."""

    def __init__(self, weights: str | None) -> None:
        super().__init__()
        net: Any = fold_batch_norms(resnet18(weights, REMEDY))
        self.stages = nn.ModuleList(
            [nn.Sequential(net.conv1, net.relu), nn.Sequential(net.maxpool, net.layer1), net.layer2, net.layer3]
        )
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        x, found = 2.2 * image + 0.22, [image]  # near enough to ImageNet's normalisation
        for stage in self.stages:
            found.append(x := stage(x))
        return found


class Verdicts(NamedTuple):
    real: Tensor  # (N, heads, patches): that a patch is real, whatever its domain
    domain: Tensor  # (N, domains, heads, patches): what each domain adds to that
    smile: Tensor  # (N,) logits


class Critic(nn.Module):
    """D(features of x). Projected GAN (Sauer et al. 2021) showed how much sooner such heads learn."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        halvings = config.halvings(down_to=PATCHES)
        pixels, width = [3, *config.widths(halvings - 1)], min(config.max_width, 256)
        self.heads = nn.ModuleList([_Head(pixels, config.size, domains)])
        for channels, stride in STAGES:
            side = config.size // stride
            self.heads.append(_Head([channels, *[width] * max((side // PATCHES).bit_length() - 1, 1)], side, domains))
        half = max(width // 2, 1)
        self.smile = nn.Sequential(
            nn.AdaptiveAvgPool2d(SMILE_GRID),
            nn.Conv2d(STAGES[1][0], half, 3, padding=1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(half, half, 4, 2, 1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(half, 1, SMILE_GRID // 2),
        )

    def forward(self, *batches: Sequence[Tensor]) -> Verdicts:
        """On the features of one or more batches, joined."""
        images, _, *levels = zip(*batches, strict=True)
        pixels, *stages = (torch.cat(level).mul_(2) for level in (images, *levels))
        logits = torch.stack([head(x) for head, x in zip(self.heads, [pixels, *stages], strict=True)], 2)
        return Verdicts(logits[:, 0], logits[:, 1:], widened(self.smile(stages[1])).flatten())


class _UnitConv(nn.Conv2d):
    """Each filter has unit length. That keeps the critic tame with no gradient penalty, and no state to share."""

    def forward(self, x: Tensor) -> Tensor:
        return self._conv_forward(x, _unit(self.weight), self.bias)


class _Head(nn.Module):
    def __init__(self, widths: Sequence[int], side: int, domains: int) -> None:
        super().__init__()
        geometry = (4, 2, 1) if side > PATCHES else (3, 1, 1)
        layers = [_UnitConv(a, b, *geometry) for a, b in pairwise(widths)]
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        self.trunk = nn.Sequential(*(one for layer in layers for one in (layer, nn.LeakyReLU(SLOPE))))
        real, *per_domain = nn.init.kaiming_normal_(torch.empty(1 + domains, widths[-1] * 9))
        self.real, self.unshared = nn.Parameter(real.clone()), nn.ParameterList(row.clone() for row in per_domain)

    def forward(self, x: Tensor) -> Tensor:
        filters = torch.stack([self.real, *self.unshared]).unflatten(1, (-1, 3, 3))
        logits = widened(F.conv2d(self.trunk(x), _unit(filters), padding=1))
        return (logits if logits.shape[-1] == PATCHES else F.interpolate(logits, PATCHES)).flatten(2)


def _unit(filters: Tensor) -> Tensor:
    return filters * torch.rsqrt(filters.square().sum((1, 2, 3), keepdim=True))
