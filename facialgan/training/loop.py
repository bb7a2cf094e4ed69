"""The one training loop, for the GAN, the segmenter and the judges."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from facialgan.errors import FacialGANError
from facialgan.training.distributed import Replicas
from facialgan.training.tracking import Tracker

SECONDS_PER_TICK = 4.0
TICKS_PER_LOG = 1000  # a long run logs at most this many points per curve

Step = Callable[[int, float], Mapping[str, Tensor]]  # (step, share of the run done) to named, detached losses


class DivergedError(FacialGANError):
    """A loss is not finite."""


@dataclass(frozen=True)
class Position:
    """How far a run is. All ranks hold the same one."""

    step: int = 0  # steps completed
    seconds: float = 0.0
    progress: float = 0.0  # 1 at the end


def train(
    step: Step,
    *,
    name: str,
    batch: int,
    steps: int | None,
    minutes: float | None,
    tracker: Tracker,
    replicas: Replicas | None = None,
    start: Position = Position(),
    stops: int = 1,
) -> Iterator[Position]:
    """Run `step` until the first of the limits, and yield after each tick, with the losses known to be finite.

    Between ticks, which are some seconds apart, losses stay on the device and the ranks exchange only gradients.
    Time that the caller spends at a yield counts against `minutes`. Whatever the clock says, a tick falls at the end of
    each of `stops` equal shares of `steps`.
    """
    replicas = replicas or Replicas({}, alone=True)
    position, began, burst, logged = start, time.monotonic() - start.seconds, 1, -1.0
    total = steps or math.inf
    while position.progress < 1:
        losses: dict[str, list[Tensor]] = defaultdict(list)
        tick = time.monotonic()
        for index in range(position.step, position.step + burst):
            for key, value in step(index, max(index / total, position.progress)).items():
                losses[key].append(value)
        local = [torch.stack(values).mean().item() for values in losses.values()]
        now = time.monotonic()
        seconds, spent, *means = replicas.mean([now - began, now - tick, *local])
        done, rate = position.step + burst, burst / spent
        if broken := [key for key, mean in zip(losses, means, strict=True) if not math.isfinite(mean)]:
            raise DivergedError(f"Training the {name} stopped by step {done}: {', '.join(broken)} not finite.")

        if minutes:
            left = (60 * minutes - seconds) * rate  # in steps; the first is slow, and says little of the others
            total = min(steps or math.inf, done + max(math.ceil(left) if position is start else int(left), 0))
        progress = 1.0 if done >= total else max(done / (steps or math.inf), seconds / (60 * (minutes or math.inf)))
        position = Position(done, seconds, progress)
        if progress == 1 or progress - logged >= 1 / TICKS_PER_LOG:
            curves = dict(zip(losses, means, strict=True)) | {"images_per_second": rate * batch}
            tracker.metrics({f"{name}/{key}": value for key, value in curves.items()}, done)
            logged = progress
        tracker.progress(name, done, int(total))
        yield position
        stop = -(-(done * stops // steps + 1) * steps // stops) if steps else total
        burst = int(min(max(rate * SECONDS_PER_TICK, 1), total - done, stop - done))
