"""A segmenter of every part of a scheme: the first three stages of a ResNet-18 under a light decoder."""

from collections.abc import Mapping
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.labels import BACKGROUND, SKIN, Scheme

STAGES = (64, 64, 128, 256)  # the trunk's widths, at a half, a quarter, an eighth and a sixteenth of the size
MEAN, SPREAD = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)  # ImageNet's, for a signal in [-1, 1]


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Block(nn.Module):
    """ResNet's, under its names, so that its weights load. Editing is spared the import of torchvision."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1, _ = _conv(inputs, outputs, 3, stride)
        self.conv2, self.bn2, _ = _conv(outputs, outputs)
        self.downsample = _conv(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1, _ = _conv(3, STAGES[0], 7, 2)
        self.layer1, self.layer2, self.layer3 = (nn.Sequential(_Block(a, b), _Block(b, b)) for a, b in pairwise(STAGES))

    def forward(self, image: Tensor, depth: int = len(STAGES)) -> list[Tensor]:
        """The features of the first `depth` stages."""
        mean, spread = (image.new_tensor(values)[:, None, None] for values in (MEAN, SPREAD))
        half = F.relu(self.bn1(self.conv1((image - mean) / spread)))
        x, stages = F.max_pool2d(half, 3, 2, 1), [half]
        for layer in (self.layer1, self.layer2, self.layer3)[: depth - 1]:
            stages.append(x := layer(x))
        return stages

    def start_from(self, resnet: Mapping[str, Tensor]) -> None:
        """The first layers are then left as they are: they suit any picture, and their gradients cost a third."""
        self.load_state_dict({key: resnet[key] for key in self.state_dict()})
        for layer in (self.conv1, self.bn1, self.layer1):
            layer.requires_grad_(False)


class Parser(nn.Module):
    """It answers as `Segmenter` does, except that `predict` tells all the scheme's parts apart."""

    def __init__(self, size: int, width: int, domains: int, scheme: Scheme) -> None:
        super().__init__()
        self.size, self.width, self.scheme = size, width, scheme
        self.in_front = len(scheme.parts)  # a class of its own while it is learned, and background in the end
        widths = [width, 2 * width, 4 * width, 8 * width]
        self.trunk = Trunk()
        self.context = nn.Sequential(_conv(STAGES[-1], widths[-1], stride=2), _conv(widths[-1], widths[-1]))
        self.across = nn.ModuleList(_conv(a, b, 1) for a, b in zip(STAGES, widths, strict=True))
        self.up = nn.ModuleList(_conv(a, b) for a, b in zip(widths, [width, *widths], strict=False))
        self.to_parts = nn.Conv2d(width, self.in_front + 1, 1)
        self.to_domain = nn.Linear(widths[-1], domains)

    def parts(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the parts (N, parts + 1, H / 2, W / 2), for one softmax, and of the domain (N, domains)."""
        stages = self.trunk(image)
        x = self.context(stages[-1])
        domain = self.to_domain(x.mean((2, 3)))
        for stage, across, up in reversed(list(zip(stages, self.across, self.up, strict=True))):
            x = up(F.interpolate(x, stage.shape[2:], mode="bilinear") + across(stage))
        return self.to_parts(x), domain

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the generators' mask channels (N, 4, H, W), each for its own sigmoid, and of the domain."""
        logits, domain = self._parts_at_size_of(image)
        merged = [self.scheme.merged.numbers[part.within or part.name] for part in self.scheme.parts]

        def odds(chosen: list[bool]) -> Tensor:
            inside, outside = ([n for n, is_in in enumerate(chosen) if is_in == side] for side in (True, False))
            return logits[:, inside].logsumexp(1) - logits[:, outside].logsumexp(1)

        features = [odds([number == feature for number in merged]) for feature in range(BACKGROUND + 1, SKIN)]
        return torch.stack([*features, odds([number != BACKGROUND for number in merged])], 1), domain

    def predict(self, image: Tensor, scale: float | None = None) -> tuple[Tensor, Tensor]:
        """Label maps (N, H, W) uint8 and domains (N,) of aligned faces, which may be of any size.

        Pictures of more than the crop need the `scale` that takes the crop to the parser's size.
        """
        logits, domain = self._parts_at_size_of(image, scale)
        return logits.max(1).indices.to(torch.uint8), domain.argmax(1)

    def _parts_at_size_of(self, image: Tensor, scale: float | None = None) -> tuple[Tensor, Tensor]:
        size = [round(scale * side) for side in image.shape[2:]] if scale else self.size
        logits, domain = self.parts(F.interpolate(image, size, mode="bilinear", antialias=True))
        background, parts, in_front = logits.float().split([1, self.in_front - 1, 1], 1)
        logits = torch.cat([torch.logaddexp(background, in_front), parts], 1)
        return F.interpolate(logits, image.shape[2:], mode="bilinear"), domain
