"""Supervised training on one device: the segmenter and the judges."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from facialgan.config.training import Schedule
from facialgan.data.shards import Faces, FaceSet
from facialgan.data.stream import Stream
from facialgan.device import Compute
from facialgan.training.loop import train
from facialgan.training.tracking import Tracker

WARM_UP = 0.1  # of the run

Losses = Callable[[Faces], Mapping[str, Tensor]]


def fit(
    network: nn.Module,
    losses: Losses,
    faces: FaceSet,
    schedule: Schedule,
    seed: int,
    name: str,
    compute: Compute,
    tracker: Tracker,
) -> None:
    """Minimise the sum of `losses` with Adam. `network` ends up on the device, frozen and in eval mode."""
    stream = Stream(faces, seed, schedule.batch)
    compute.place(network).train()
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)

    def step(index: int, progress: float) -> dict[str, Tensor]:
        optimiser.param_groups[0]["lr"] = rate_at(schedule, progress)
        with compute.autocast():
            terms = losses(Faces(*(rows.to(compute.device) for rows in vars(stream.faces(index)).values())))
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step()
        return {key: value.detach() for key, value in terms.items()}

    steps = schedule.steps or math.ceil(schedule.epochs * len(faces) / schedule.batch)
    for _ in train(step, name=name, batch=schedule.batch, steps=steps, minutes=schedule.minutes, tracker=tracker):
        pass
    network.eval().requires_grad_(False)


def rate_at(schedule: Schedule, progress: float) -> float:
    factor = min(0.1 + 0.9 * progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
    return schedule.learning_rate * (factor if schedule.anneal else 1)
