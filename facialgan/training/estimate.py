"""Roughly how long training takes, from single forward passes."""

import logging

import torch
from tqdm import tqdm

from facialgan.config import Config
from facialgan.config.model import PUBLISHED
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.networks import Discriminator, Features, Generator, InpaintingGenerator, Segmenter
from flows.bench.timing import median_seconds

SLOW_ON_A_CPU = 256  # pixels
DAY = 86400

log = logging.getLogger(__name__)


def announce_duration(config: Config, compute: Compute) -> None:
    """For a run with no time budget. One that nobody would mean to start on a CPU is refused."""
    steps, on_cpu = config.training.step_limit or 0, compute.device.type == "cpu"
    seconds = steps * _seconds_per_iteration(config, compute)
    time = f"{seconds / DAY:.0f} days" if seconds > 2 * DAY else tqdm.format_interval(seconds)
    estimate = f"{steps:,} steps at {config.model.size} px will take about {time} on one {'CPU' if on_cpu else 'GPU'}"
    if on_cpu and config.model.size >= SLOW_ON_A_CPU and not config.training.steps:
        raise InputError(
            f"There is no GPU, and {estimate}. Use the preset `small`, or set a limit with minutes or training.steps."
        )
    log.info("The GAN's %s.", estimate)


@torch.no_grad()
def _seconds_per_iteration(config: Config, compute: Compute) -> float:
    model, recipe = config.model, config.training
    side = 128 if compute.device.type == "cpu" else 1024  # so many pixels, squared, keep the device busy
    faces = min(recipe.batch, max(1, (side // model.size) ** 2))

    def zeros(*shape: int) -> torch.Tensor:
        return torch.zeros(faces, *shape, device=compute.device)

    def timed(network: torch.nn.Module, *inputs: torch.Tensor) -> float:
        compute.place(network).eval()
        with compute.autocast():
            return median_seconds(lambda: network(*inputs)[0].cpu(), repeats=1)  # the copy waits for a GPU

    image = zeros(3, model.size, model.size).contiguous(memory_format=torch.channels_last)
    masks = zeros(4, model.size, model.size)
    inputs = image, zeros(model.style), masks, masks, zeros(3).bool()
    # What a face costs, in forward passes; a backward pass counts one for inputs and one for weights.
    if model.architecture == PUBLISHED:
        seconds = (
            13 * timed(Generator(model), *inputs)
            + 34 * timed(Discriminator(model, 2), image, zeros().long())  # E has the same trunk
        )
    else:  # the critic's heads cost about as much as its features
        seconds = 6 * timed(InpaintingGenerator(model), *inputs) + 12 * timed(Features(None), image)
    seconds += (4 if model.architecture == PUBLISHED else 2) * timed(
        Segmenter(model.size, model.segmenter_width, 2), image
    )
    return seconds * recipe.batch / faces
