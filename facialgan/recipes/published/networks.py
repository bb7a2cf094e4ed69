"""The published F, E and D."""

import torch
from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.networks.blocks import he_initialise, select_domain
from facialgan.recipes.published.blocks import trunk
from facialgan.recipes.spec import BaseStyleEncoder


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    hidden = [layer for n in (inputs, width, width) for layer in (nn.Linear(n, width), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


class MappingNetwork(nn.Module):
    """F(z, y): standard normal noise (N, latent) to a style (N, style) of domain y."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        width = config.mapping_width
        self.shared = _perceptron(config.latent, width, width).append(nn.ReLU())
        self.unshared = nn.ModuleList(_perceptron(width, width, config.style) for _ in range(domains))
        he_initialise(self)

    def forward(self, latent: Tensor, domain: Tensor) -> Tensor:
        h = self.shared(latent)
        return select_domain(torch.stack([head(h) for head in self.unshared], 1), domain)


class StyleEncoder(BaseStyleEncoder):
    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        self.shared, width = trunk(config)
        self.unshared = nn.ModuleList(nn.Linear(width, config.style) for _ in range(domains))
        he_initialise(self)

    def readings(self, image: Tensor) -> Tensor:
        h = self.shared(image).flatten(1)
        return torch.stack([head(h) for head in self.unshared], 1)


class Discriminator(nn.Module):
    """D_y(x): the logit (N,) that an image is a real face of domain y."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        layers, width = trunk(config)
        self.main = layers.append(nn.Conv2d(width, domains, 1))
        self.row_per_domain = f"main.{len(self.main) - 1}."  # for fine-tuning
        he_initialise(self)

    def forward(self, image: Tensor, domain: Tensor) -> Tensor:
        return select_domain(self.main(image).flatten(1), domain)
