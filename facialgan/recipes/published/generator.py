"""The published generator G."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.labels import Scheme
from facialgan.networks.blocks import BOTTLENECK, SLOPE, UpBlock, he_initialise
from facialgan.recipes.published.blocks import DownBlock, InstanceNorm
from facialgan.recipes.spec import BaseGenerator, Content
from facialgan.tensors import FACE, edited_shapes

BOTTLENECK_BLOCKS = 2
SKIP_SCALES = (2, 4, 8)  # source detail crosses to the decoder at these fractions of the size


class Generator(BaseGenerator):
    def __init__(self, config: ModelConfig, scheme: Scheme) -> None:
        super().__init__()
        halvings = config.halvings(down_to=BOTTLENECK)
        widths = config.widths(halvings)
        blocks = list(enumerate(pairwise(widths + widths[-1:] * BOTTLENECK_BLOCKS)))
        self.mask_per_part, self.whole_face_skips = config.mask_per_part, config.whole_face_skips
        self.skip_levels = [level for level in range(halvings) if 1 << level in SKIP_SCALES]
        self.from_rgb = nn.Conv2d(3 + (len(scheme.features) if config.mask_per_part else 1), widths[0], 3, padding=1)
        self.encode = nn.ModuleList(DownBlock(a, b, halve=i < halvings, normalise=True) for i, (a, b) in blocks)
        self.decode = nn.ModuleList(UpBlock(b, a, config.style, double=i < halvings) for i, (a, b) in blocks[::-1])
        self.to_rgb = nn.Sequential(InstanceNorm(widths[0]), nn.LeakyReLU(SLOPE), nn.Conv2d(widths[0], 3, 1))
        he_initialise(self)

    def content(self, image: Tensor, source: Tensor, target: Tensor, edited: Tensor) -> Content:
        flags = edited[:, :, None, None].to(source.dtype)
        parts = target[:, :FACE]
        erased = edited_shapes(source, target, edited).amax(1, keepdim=True)
        x = torch.cat([image * (1 - erased), parts if self.mask_per_part else parts.amax(1, keepdim=True)], 1)
        x = self.from_rgb(x.contiguous(memory_format=torch.channels_last))
        details = []
        for level, block in enumerate(self.encode):
            if level in self.skip_levels:
                details.append(_face_features(x, target) if self.whole_face_skips else _edges(x, source, flags))
            x = block(x)
        return x, *details

    def render(self, content: Content, style: Tensor) -> Tensor:
        x, *details = content
        for level, block in zip(reversed(range(len(self.decode))), self.decode, strict=True):
            x = block(x, style)
            if level in self.skip_levels:
                x = x + details.pop()
        return self.to_rgb(x)


def _face_features(x: Tensor, target: Tensor) -> Tensor:
    """All that lies in the face. An edited part is erased from the image, so what passes there is its new shape."""
    return x * F.avg_pool2d(target[:, FACE:], target.shape[-1] // x.shape[-1]).to(x.dtype)


def _edges(x: Tensor, source: Tensor, edited: Tensor) -> Tensor:
    """As published: the 3x3 Laplacian of what lies in the unedited parts, and in a rim inside the face's outline."""
    small = F.interpolate(source, size=x.shape[-1], mode="bilinear")
    face = small[:, FACE:]
    rim = face + F.max_pool2d(-face, 5, 1, 2)
    gate = rim + (small[:, :FACE] * (1 - edited)).sum(1, keepdim=True) != 0
    kernel = F.pad(x.new_full((x.shape[1], 1, 1, 1), 8), (1, 1, 1, 1), value=-1)
    return F.conv2d(x * gate.to(x.dtype), kernel, padding=1, groups=x.shape[1])
