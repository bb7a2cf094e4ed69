"""A small U-Net that paints one hidden part of a face, on a crop of that part whose sides are multiples of 16."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GUIDES = 4  # maps that say what belongs where


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True))


class Painter(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        widths = [3 + 1 + GUIDES + 2, width, 2 * width, 3 * width, 4 * width]
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(_conv(a, b, 2), _conv(b, b)) for a, b in pairs)
        self.narrow = nn.ModuleList(_conv(b, a) for a, b in pairs[1:])
        self.up = nn.ModuleList(_conv(a, a) for a, _ in pairs[1:])
        self.to_fine = nn.Conv2d(width, 4 * 8, 3, padding=1)
        self.to_paint = nn.Conv2d(8, 4, 3, padding=1)

    def forward(self, picture: Tensor, hole: Tensor, guides: Tensor) -> tuple[Tensor, Tensor]:
        """The painted picture (N, 3, H, W) in [-1, 1], and logits (N, 1, H, W) of where that paint is needed."""
        rows, columns = (torch.linspace(-1, 1, side, device=picture.device) for side in picture.shape[2:])
        places = torch.stack(torch.meshgrid(rows, columns, indexing="ij")).expand(len(picture), -1, -1, -1)
        x, kept = torch.cat([picture, hole, guides, places], 1).contiguous(memory_format=torch.channels_last), []
        for down in self.down:
            kept.append(x := down(x))
        for skip, narrow, up in reversed(list(zip(kept, self.narrow, self.up, strict=False))):
            x = up(F.interpolate(narrow(x), scale_factor=2) + skip)
        paint = self.to_paint(F.leaky_relu(F.pixel_shuffle(self.to_fine(x), 2), 0.2)).float()
        return picture + paint[:, :3], 4 * paint[:, 3:]
