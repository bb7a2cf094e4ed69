"""Measurements by name, with their errors, and the reasons for those that could not be made."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass
class Scores:
    metrics: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # standard errors
    not_measured: dict[str, str] = field(default_factory=dict)

    def put(self, name: str, value: float, error: float | None = None) -> None:
        if not math.isfinite(value):
            return self.skip([name], "The result is not a finite number.")
        self.metrics[name] = value
        if error is not None:
            self.errors[name] = error
        return None

    def put_mean(self, name: str, batches: Sequence[Tensor], otherwise: str = "There are no faces for it.") -> None:
        """The mean of one value per face."""
        values = torch.cat([batch.cpu().double() for batch in batches]) if batches else torch.empty(0)
        if len(values):
            self.put(name, float(values.mean()), float(values.std()) / len(values) ** 0.5 if len(values) > 1 else None)
        else:
            self.skip([name], otherwise)

    def put_share(self, name: str, gaps: Sequence[tuple[float, float]], otherwise: str) -> None:
        """The share of a gap that is closed, from what each face has left of it and what it had at first."""
        left, whole = torch.tensor(gaps, dtype=torch.float64).reshape(-1, 2).T
        if whole.sum() > 0:
            ratio = left.sum() / whole.sum()
            self.put_mean(name, [1 - ratio - (left - ratio * whole) / whole.mean()])  # the delta method
        else:
            self.skip([name], otherwise)

    def skip(self, names: Iterable[str], reason: str) -> None:
        self.not_measured |= dict.fromkeys(names, reason)

    def update(self, other: "Scores") -> None:
        self.metrics |= other.metrics
        self.errors |= other.errors
        self.not_measured |= other.not_measured


def average(directions: Sequence[Scores]) -> Scores:
    """Each direction counts equally, however many faces it has. One that lacks a metric is left out of that mean."""
    result = Scores()
    for name in dict.fromkeys(name for scores in directions for name in scores.metrics):
        having = [scores for scores in directions if name in scores.metrics]
        error = None
        if all(name in scores.errors for scores in having):
            error = math.hypot(*(scores.errors[name] for scores in having)) / len(having)
        result.put(name, statistics.fmean(scores.metrics[name] for scores in having), error)
    for scores in directions:
        result.not_measured |= {name: why for name, why in scores.not_measured.items() if name not in result.metrics}
    return result
