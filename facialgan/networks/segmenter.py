"""The segmenter S."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.labels import BACKGROUND, FIVE, SKIN, Scheme
from facialgan.tensors import FACE

LEVELS = 4


def _double_conv(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Sequential()
    for n in (inputs, outputs):
        layers.extend([nn.Conv2d(n, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
    return layers


class Segmenter(nn.Module):
    """The published U-Net, with a linear head on its bottleneck that tells a new photo's domain."""

    def __init__(self, size: int, width: int, domains: int, scheme: Scheme = FIVE) -> None:
        super().__init__()
        self.size, self.width, self.scheme = size, width, scheme
        widths = [width << level for level in range(LEVELS + 1)]
        self.down = nn.ModuleList(_double_conv(a, b) for a, b in zip([3, *widths], widths, strict=False))
        self.upsample = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, stride=2) for n in widths[-2::-1])
        self.up = nn.ModuleList(_double_conv(2 * n, n) for n in widths[-2::-1])
        self.to_masks = nn.Conv2d(width, len(scheme.features) + 1, 1)
        self.to_domain = nn.Linear(widths[-1], domains)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the mask channels, each for its own sigmoid, and of the domain (N, domains)."""
        kept = [self.down[0](image)]
        for block in self.down[1:]:
            kept.append(block(F.max_pool2d(kept[-1], 2)))
        x = kept.pop()
        domain = self.to_domain(x.mean((2, 3)))
        for upsample, block in zip(self.upsample, self.up, strict=True):
            x = block(torch.cat([upsample(x), kept.pop()], 1))
        return self.to_masks(x), domain

    def predict(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Label maps (N, H, W) uint8 and domains (N,) of aligned faces, which may be of any size."""
        logits, domain = self(F.interpolate(image, self.size, mode="bilinear", antialias=True))
        logits = F.interpolate(logits.float(), image.shape[2:], mode="bilinear")
        best, part = logits[:, :FACE].max(1)
        numbers = torch.tensor(list(self.scheme.features.values()), device=part.device)
        labels = torch.where(best > 0, numbers[part], torch.where(logits[:, FACE] > 0, SKIN, BACKGROUND))
        return labels.to(torch.uint8), domain.argmax(1)
