"""G, E and F of the inpainting recipe."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.labels import FIVE, MOUTH, Scheme
from facialgan.masks import SMILE_BEND
from facialgan.networks.blocks import (
    BOTTLENECK,
    SLOPE,
    AdaIN,
    HalvingConv,
    UpBlock,
    he_initialise,
    widened,
)
from facialgan.recipes.spec import BaseGenerator, BaseStyleEncoder, Content
from facialgan.tensors import FACE, edited_shapes, grown

SLOW = 0.01  # the domains' codes are stored large, so that they learn slowly: reconstruction would merge them
LAYOUT = 4  # pixels: the side of the map in which a style says where things go
# What is erased around an edited part, as shares of the frame. A smile moves the cheeks too.
MARGIN, MOUTH_MARGIN = 1 / 64, 3 / 64
MOUTH_CHANNEL = list(FIVE.features.values()).index(MOUTH)  # every scheme begins as this one does


class Generator(BaseGenerator):
    """G(x, s, m). It sees only the face's unedited pixels, without their tone, and paints all else from s and m."""

    def __init__(self, config: ModelConfig, scheme: Scheme) -> None:
        super().__init__()
        widths = config.widths(config.halvings(down_to=BOTTLENECK))
        top = widths[-1]
        self.from_rgb = nn.Conv2d(3 + len(scheme.features) + 3, widths[0], 3, padding=1)
        self.encode = nn.ModuleList(HalvingConv(a, b, 3, padding=1) for a, b in pairwise(widths))
        self.to_code = nn.Conv2d(top, top, 3, padding=1)
        self.layout = nn.Linear(config.style, top * LAYOUT**2)
        self.decode = nn.ModuleList(
            UpBlock(a, b, config.style, double=level > 0) for level, (a, b) in enumerate(pairwise([top, *widths[::-1]]))
        )
        self.last_norm, self.to_rgb = AdaIN(widths[0], config.style), nn.Conv2d(widths[0], 4, 1)
        he_initialise(self)
        with torch.no_grad():  # begin near a plain copy of the face
            self.to_rgb.weight *= 0.2
            for norm in (layer for layer in self.modules() if isinstance(layer, AdaIN)):
                norm.fc.weight *= 0.25

    def content(self, image: Tensor, source: Tensor, target: Tensor, edited: Tensor) -> Content:
        hole, face = _hole(source, target, edited), torch.maximum(source[:, FACE:], target[:, FACE:])
        kept = _without_tone(image, face * (1 - hole))
        x = torch.cat([kept, 2 * target[:, :FACE], face, hole, hole * _smile(source, target)], 1)
        skips = [self.from_rgb(x.contiguous(memory_format=torch.channels_last))]
        for layer in self.encode:
            skips.append(layer(F.leaky_relu(skips[-1], SLOPE)))
        return self.to_code(F.leaky_relu(skips[-1], SLOPE)), *skips[::-1], kept

    def render(self, content: Content, style: Tensor) -> Tensor:
        code, *skips, kept = content
        layout = self.layout(style).unflatten(1, (LAYOUT, LAYOUT, -1)).permute(0, 3, 1, 2)
        x = code + F.interpolate(layout, BOTTLENECK)
        for block, skip in zip(self.decode, skips, strict=True):
            x = block(x, style, skip)
        painted, gain = widened(self.to_rgb(F.leaky_relu(self.last_norm(x, style), SLOPE))).split(3, 1)
        return painted + (1 + gain) / 4 * kept


class StyleEncoder(BaseStyleEncoder):
    """E(x, y): a code for the look of an image, plus one for the domain y, which need not be the image's."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        widths = [3, *config.widths(config.halvings(down_to=LAYOUT) - 1)]
        self.shared = nn.Sequential(
            *(layer for a, b in pairwise(widths) for layer in (nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(SLOPE))),
            nn.Flatten(),
            nn.Linear(widths[-1] * LAYOUT**2, 2 * widths[-1]),
            nn.LeakyReLU(SLOPE),
            nn.Linear(2 * widths[-1], config.style),
        )
        self.unshared = nn.ParameterList(torch.randn(config.style) / (2 * SLOW) for _ in range(domains))
        he_initialise(self)

    def readings(self, image: Tensor) -> Tensor:
        """(N, domains, style). The look is scaled first, so that it cannot drown the domain."""
        look = _on_sphere(self.shared(image))
        return _on_sphere(look[:, None] + SLOW * torch.stack(list(self.unshared)))


class MappingNetwork(nn.Module):
    """F(z, y): a Gaussian over the styles of each domain. A deeper F strays to styles that no face has."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        scale = torch.tensor([1.0] + [0.01] * config.latent)[:, None]  # a mean, then a direction for each latent
        self.unshared = nn.ParameterList(scale * torch.randn(len(scale), config.style) for _ in range(domains))

    def forward(self, latent: Tensor, domain: Tensor) -> Tensor:
        rows = torch.stack(list(self.unshared))[domain]
        return _on_sphere(rows[:, 0] + (latent[:, :, None] * rows[:, 1:]).sum(1))


def _on_sphere(style: Tensor) -> Tensor:
    style = widened(style)
    return style * torch.rsqrt(style.square().mean(-1, keepdim=True) + 1e-8)


def _hole(source: Tensor, target: Tensor, edited: Tensor) -> Tensor:
    """(N, 1, H, W): around the old and the new shape of each edited part, sparing the other parts."""
    shapes = edited_shapes(source, target, edited)
    around = grown(shapes.amax(1, keepdim=True), MARGIN), grown(shapes[:, MOUTH_CHANNEL, None], MOUTH_MARGIN)
    return torch.maximum(*around) * (1 - (source[:, :FACE] * ~edited[:, :, None, None]).amax(1, keepdim=True))


def _smile(source: Tensor, target: Tensor) -> Tensor:
    """(N, 1, 1, 1): how far an edit lifts the corners of the mouth, in the units of `masks.smile`."""
    return ((_bend(target[:, MOUTH_CHANNEL, None]) - _bend(source[:, MOUTH_CHANNEL, None])) / SMILE_BEND).clamp(-2, 2)


def _bend(shape: Tensor) -> Tensor:
    """Of the parabola that fits a shape best: how many half-widths its ends rise. Size and place do not matter."""
    weights = shape / (shape.sum((2, 3), keepdim=True) + 1e-6)

    def mean(values: Tensor) -> Tensor:
        return (values * weights).sum((2, 3), keepdim=True)

    x = torch.arange(shape.shape[-1], device=shape.device, dtype=shape.dtype)
    squares = (x - mean(x)).square()
    centred = squares - mean(squares)
    return -2 * mean(squares).sqrt() * mean(x[:, None] * centred) / (mean(centred.square()) + 1)


def _without_tone(image: Tensor, area: Tensor) -> Tensor:
    """Zero outside `area`; inside, of zero mean colour and unit contrast."""
    count = area.sum((2, 3), keepdim=True) + 1
    centred = (image - (image * area).sum((2, 3), keepdim=True) / count) * area
    return centred * torch.rsqrt(centred.square().sum((1, 2, 3), keepdim=True) / (3 * count) + 1e-3)
