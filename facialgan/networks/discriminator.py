"""The published discriminator D."""

from torch import Tensor, nn

from facialgan.config.model import ModelConfig
from facialgan.networks.blocks import he_initialise, select_domain, trunk


class Discriminator(nn.Module):
    """D_y(x): the logit (N,) that an image is a real face of domain y."""

    def __init__(self, config: ModelConfig, domains: int) -> None:
        super().__init__()
        layers, width = trunk(config)
        self.main = layers.append(nn.Conv2d(width, domains, 1))
        he_initialise(self)

    def forward(self, image: Tensor, domain: Tensor) -> Tensor:
        return select_domain(self.main(image).flatten(1), domain)
