"""The networks. Images are (N, 3, H, W) in [-1, 1]; masks are the (N, 4, H, W) channels of `facialgan.tensors`."""

from facialgan.networks.critic import Critic, Features
from facialgan.networks.discriminator import Discriminator
from facialgan.networks.generator import Content, Generator
from facialgan.networks.inpainting import InpaintingGenerator, InpaintingMappingNetwork, InpaintingStyleEncoder
from facialgan.networks.segmenter import Segmenter
from facialgan.networks.style import MappingNetwork, StyleEncoder

__all__ = [
    "Content",
    "Critic",
    "Discriminator",
    "Features",
    "Generator",
    "InpaintingGenerator",
    "InpaintingMappingNetwork",
    "InpaintingStyleEncoder",
    "MappingNetwork",
    "Segmenter",
    "StyleEncoder",
]
