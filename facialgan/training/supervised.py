"""Supervised training on one device: the segmenter and the judges."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing

import torch
from torch import Tensor, nn

from facialgan.config.training import Schedule
from facialgan.data.shards import Faces, FaceSet
from facialgan.data.stream import Stream
from facialgan.device import Compute
from facialgan.training.loaders import ahead
from facialgan.training.loop import Step, train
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
    vary: Callable[[Faces, int], Faces] = lambda batch, _: batch,
) -> None:
    """Minimise the sum of `losses` with Adam. `network` ends up on the device, frozen and in eval mode.

    `vary` changes the batch of each step, on the host.
    """
    stream = Stream(faces, seed, schedule.batch)
    batches = ahead(lambda index: tuple(vars(vary(stream.faces(index), index)).values()), compute.device)
    compute.place(network).train()
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)

    def step(index: int, progress: float) -> dict[str, Tensor]:
        optimiser.param_groups[0]["lr"] = rate_at(schedule, progress)
        with compute.autocast():
            terms = losses(Faces(*(rows.to(compute.device, non_blocking=True) for rows in next(batches))))
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step()
        return {key: value.detach() for key, value in terms.items()}

    with closing(batches):
        follow(schedule, step, len(faces), name, tracker)
    network.eval().requires_grad_(False)


def follow(schedule: Schedule, step: Step, faces: int, name: str, tracker: Tracker) -> None:
    """To its end. An epoch is so many `faces`."""
    steps = schedule.steps or math.ceil(schedule.epochs * faces / schedule.batch)
    for _ in train(step, name=name, batch=schedule.batch, steps=steps, minutes=schedule.minutes, tracker=tracker):
        pass


def rate_at(schedule: Schedule, progress: float) -> float:
    factor = min(0.1 + 0.9 * progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
    return schedule.learning_rate * (factor if schedule.anneal else 1)
