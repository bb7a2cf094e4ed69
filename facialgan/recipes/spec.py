"""What a recipe gives to bundles, the edit path and the training loop.

Images are (N, 3, H, W) in [-1, 1]; masks are the channels of `facialgan.tensors.to_channels`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.labels import Scheme
from facialgan.networks.blocks import select_domain

Content = tuple[Tensor, ...]  # all that G takes from a face. It does not depend on the style, so one serves many


class BaseGenerator(nn.Module):
    """G(x, s, m): the face x in style s, with the parts of mask m."""

    def forward(self, image: Tensor, style: Tensor, source: Tensor, target: Tensor, edited: Tensor) -> Tensor:
        return self.render(self.content(image, source, target, edited), style)

    def content(self, image: Tensor, source: Tensor, target: Tensor, edited: Tensor) -> Content:
        """`source` and `target` are the masks before and after the edit; `edited` is (N, parts) bool."""
        raise NotImplementedError

    def render(self, content: Content, style: Tensor) -> Tensor:
        """The output is unbounded; clamp it to [-1, 1] for display."""
        raise NotImplementedError


class BaseStyleEncoder(nn.Module):
    """E(x, y): the style (N, style) of an image, read as domain y."""

    def forward(self, image: Tensor, domain: Tensor) -> Tensor:
        return select_domain(self.readings(image), domain)

    def readings(self, image: Tensor) -> Tensor:
        """(N, domains, style)."""
        raise NotImplementedError


@dataclass(frozen=True)
class Learning:
    discriminator: Callable[[ModelConfig, int], nn.Module]
    draw: Callable[..., Any]  # from a `training.batches.Draw` to one face's row of the batch
    objective: Callable[..., Any]  # a `training.updates.Objective`, from the networks, `segmenter` and `recipe`
    frozen: Callable[[Any], dict[str, nn.Module]] = lambda training: {}  # further networks for the objective


@dataclass(frozen=True)
class Recipe:
    """Each network takes the number of domains.

    A layer that belongs to one domain lies under `unshared.<domain>`, so that fine-tuning can carry it by name.
    """

    generator: Callable[[ModelConfig, Scheme, int], nn.Module]
    mapping_network: Callable[[ModelConfig, int], nn.Module]
    style_encoder: Callable[[ModelConfig, int], nn.Module]
    learning: Learning | None = None  # None: its models open and edit, but no more are trained
