"""Roughly how long an iteration takes, from single forward passes."""

import torch

from facialgan.config import Config
from facialgan.device import Compute
from facialgan.networks import Discriminator, Generator, Segmenter
from facialgan.timing import median_seconds

# What one guide's two updates cost, in forward passes; a backward pass counts one for inputs and one for weights.
GENERATOR_PASSES, TRUNK_PASSES, R1_PASSES, SEGMENTER_PASSES = 6.5, 14, 3, 2


@torch.no_grad()
def seconds_per_iteration(config: Config) -> float:
    """On this machine's CPU, with all its cores."""
    model, recipe, compute = config.model, config.training, Compute.choose(config.training.precision, "cpu")
    faces = min(recipe.batch, max(1, (128 // model.size) ** 2))  # enough pixels that the convolutions dominate
    image = torch.zeros(faces, 3, model.size, model.size).contiguous(memory_format=torch.channels_last)
    masks, edited = torch.zeros(faces, 4, model.size, model.size), torch.zeros(faces, 3, dtype=torch.bool)

    def timed(network: torch.nn.Module, *inputs: torch.Tensor) -> float:
        compute.place(network).eval()
        with compute.autocast():
            return median_seconds(lambda: network(*inputs), repeats=1)

    trunk_passes = TRUNK_PASSES + R1_PASSES / recipe.r1_every
    per_guide = (
        GENERATOR_PASSES * timed(Generator(model), image, torch.zeros(faces, model.style), masks, masks, edited)
        + trunk_passes * timed(Discriminator(model, 2), image, torch.zeros(faces, dtype=torch.long))
        + SEGMENTER_PASSES * timed(Segmenter(model.size, model.segmenter_width, 2), image)
    )
    return per_guide * (1 if recipe.alternate_guides else 2) * recipe.batch / faces
