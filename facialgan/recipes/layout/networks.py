"""The generator, which finishes a collage, and the two halves of the autoencoder that seeds are drawn from."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.labels import Scheme
from facialgan.networks.blocks import SLOPE, UnitConv, widened
from facialgan.restyling import sketch
from facialgan.restyling.draft import GUIDES, HOLE, STRIDE, TURN

LEVELS = STRIDE.bit_length() - 1
GENTLE = 0.15  # of the output, so that it begins near the draft
FINE = 8  # channels at full resolution
SKETCH_WIDTHS, GRID = (32, 64, 96, 128), sketch.SIDE // 8  # from a sketch's side to the grid's
QUICK = 3  # the domains' rows are stored small, so that they learn quickly
# The tails of a Gaussian hold shapes that no hair has, and its hues include the colour casts of the training photos.
TRUNCATION, SPREADS = 0.75, (0.9, 0.5, 0.2)  # of the code, and along the palette's axes


class Generator(nn.Module):
    """A U-Net that normalises each pixel by itself, so what it learns on windows holds for any frame."""

    def __init__(self, config: ModelConfig, scheme: Scheme, domains: int) -> None:
        super().__init__()
        widths = config.widths(LEVELS - 1)
        self.down = nn.ModuleList(UnitConv(a, b, 4, 2, 1) for a, b in pairwise([3 + GUIDES, *widths]))
        self.encode = nn.ModuleList(UnitConv(n, n, 3, padding=1) for n in widths)
        self.narrow = nn.ModuleList(UnitConv(b, a, 1) for a, b in pairwise(widths))
        self.decode = nn.ModuleList(UnitConv(n, n, 3, padding=1) for n in widths)
        self.to_fine = UnitConv(widths[0], 4 * FINE, 3, padding=1)
        self.to_change = UnitConv(FINE, 4, 3, padding=1)
        self.unshared = nn.ParameterList(0.3 * torch.randn(sum(widths)) for _ in range(domains))

    def forward(self, draft: Tensor, guides: Tensor, domain: Tensor) -> tuple[Tensor, Tensor]:
        """The picture, in [-1, 1] as `draft` is, and the gain (N, 1, H, W) that it gives the draft's finest detail.

        Only the holes change, and what the guides say is to turn to the `domain`.
        """
        hole, turn = guides[:, HOLE, None], guides[:, TURN, None]
        codes = torch.stack(list(self.unshared))[domain, :, None, None].split([n.out_channels for n in self.down], 1)
        x, skips, turning = torch.cat([2 * draft, guides], 1).contiguous(memory_format=torch.channels_last), [], turn
        for down, encode, code in zip(self.down, self.encode, codes, strict=True):
            x, turning = down(x), F.avg_pool2d(turning, 2)
            x = _active(torch.addcmul(x, turning.to(x.dtype), code.to(x.dtype)))
            skips.append(x := _active(_normalised(encode(x))))
        x = _active(_normalised(self.decode[-1](x)))
        for skip, narrow, decode in reversed(list(zip(skips, self.narrow, self.decode, strict=False))):
            x = _active(decode(skip + F.interpolate(narrow(x), scale_factor=2)))
        x = self.to_change(_active(F.pixel_shuffle(self.to_fine(x), 2)))
        paint, gain = (GENTLE * widened(x)).tanh().split(3, 1)
        free, smooth = torch.maximum(hole, turn), F.avg_pool2d(draft, 3, 1, 1, count_include_pad=False)
        # Hues vary only broadly. Left free, they would answer the critic with coloured blotches.
        hues = paint - (grey := paint.mean(1, keepdim=True))
        paint, gain = grey + F.interpolate(F.avg_pool2d(hues, 4), scale_factor=4, mode="bilinear") / 2, free * gain
        light = smooth.mean(1, keepdim=True).clamp(-1, 1) / 2 + 0.75  # dark skin and hair take a change in proportion
        return draft + free * light * paint + gain * (draft - smooth), 1 + gain


class Sketcher(nn.Module):
    """F(z, y): the maps and the palette of a `sketch.Sketch` of a person of domain y.

    Half of z is the code of the maps. The rest draws the palette from a Gaussian for each domain.
    """

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        top, self.halves = SKETCH_WIDTHS[-1], [(config.latent + 1) // 2, config.latent // 2]
        self.from_code, self.to_grid = nn.Linear(self.halves[0], 2 * top), nn.Linear(2 * top, top * GRID**2)
        self.up = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise(SKETCH_WIDTHS[::-1]))
        self.to_maps = nn.Conv2d(SKETCH_WIDTHS[0], sketch.MAPS, 3, padding=1)
        self.sizes = [2 * top, sketch.PALETTE, self.halves[1] * sketch.PALETTE]  # a bias, a mean and its directions
        self.unshared = nn.ParameterList(0.02 * torch.randn(sum(self.sizes)) for _ in range(domains))

    def forward(self, latent: Tensor, domain: Tensor) -> tuple[Tensor, Tensor]:
        (code, draw), (_, mean, directions) = latent.split(self.halves, 1), self._of(domain)
        spread = latent.new_tensor(SPREADS * (sketch.PALETTE // 3))
        return self.maps(TRUNCATION * code, domain), mean + spread * (draw[:, :, None] * directions).sum(1)

    def maps(self, code: Tensor, domain: Tensor) -> Tensor:
        x = self.to_grid(F.silu(2 * self.from_code(code) + self._of(domain)[0])).unflatten(1, (-1, GRID, GRID))
        for layer in self.up:
            x = F.silu(_normalised(layer(F.interpolate(x, scale_factor=2, mode="bilinear"))))
        return widened(self.to_maps(x))

    def misfit(self, palette: Tensor, domain: Tensor) -> Tensor:
        """Least, on average, when the Gaussian has the mean and the principal components of these palettes."""
        _, mean, directions = self._of(domain)
        offset, covariance = palette - mean, (directions[:, :, :, None] * directions[:, :, None]).sum(1)
        return offset.square().mean() + (covariance - (offset[:, :, None] * offset[:, None]).detach()).square().mean()

    def _of(self, domain: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        bias, mean, directions = (QUICK * torch.stack(list(self.unshared))[domain]).split(self.sizes, 1)
        return bias, mean, directions.unflatten(1, (self.halves[1], sketch.PALETTE))


class SketchEncoder(nn.Module):
    """E(x, y): the mean and the log variance of the code of a sketch's maps. Only training uses it."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        outputs = 2 * ((config.latent + 1) // 2)
        convolutions = [UnitConv(a, b, 4, 2, 1) for a, b in pairwise([sketch.MAPS, *SKETCH_WIDTHS[:3]])]
        self.shared = nn.Sequential(*(layer for one in convolutions for layer in (one, nn.SiLU())))
        self.to_code = UnitConv(SKETCH_WIDTHS[2], outputs, GRID)
        self.unshared = nn.ParameterList(torch.zeros(outputs) for _ in range(domains))

    def forward(self, maps: Tensor, domain: Tensor) -> tuple[Tensor, Tensor]:
        both = widened(self.to_code(self.shared(2 * maps - 0.3))).flatten(1) + torch.stack(list(self.unshared))[domain]
        mean, log_variance = both.chunk(2, 1)
        return mean, 4 * (log_variance / 4).tanh() - 3


def _active(x: Tensor) -> Tensor:
    return F.leaky_relu(x, SLOPE, inplace=True)


def _normalised(x: Tensor) -> Tensor:
    return F.layer_norm(x.permute(0, 2, 3, 1), x.shape[1:2]).permute(0, 3, 1, 2)
