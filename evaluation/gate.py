"""The rule that decides whether a challenger becomes champion."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from evaluation.floors import floors, read, realism
from evaluation.report import Report
from facialgan.config.promotion import PromotionConfig

# The photo measures that are compared, and the span of which `max_loss` is a share; it is negative if less is better.
# Detail and diversity are no more than floors, since artefacts raise them.
PHOTO_SPANS = {
    "restyle_worst_identity": 1.0,
    "restyle_worst_skin_shift": -20.0,
    "restyle_backdrop_spoiled": -0.2,
    "restyle_hair_colour_followed": 1.0,
    "restyle_hair_shape_followed": 1.0,
}


@dataclass(frozen=True)
class Decision:
    promote: bool
    reasons: tuple[str, ...]


def decide(
    challenger: Report,
    champion: Report | None,
    rules: PromotionConfig,
    regressions: Mapping[str, tuple[Report, Report]] | None = None,
) -> Decision:
    """`regressions` has the two models' reports on each of the champion's regression sets, by its name.

    Every comparison is written so that a missing or non-finite figure fails it.
    """
    faults = list(_under_floors(challenger, rules))
    if champion is None:
        return Decision(not faults, tuple(faults or ["It clears the floors, and there was no champion."]))
    if challenger.protocol["id"] != champion.protocol["id"]:
        return Decision(False, (*faults, "The champion was scored under another protocol, or on other faces."))

    duel = _Duel(challenger, champion, rules)
    new, old, noise = duel.realism()
    gains = [*duel.photo_gains()]
    if unfit := duel.floors_that_only_the_champion_misses():
        gains.insert(0, f"The champion misses floors that this model clears: {', '.join(unfit)}.")
    verdict = f"{duel.label} is {new:.3g} against the champion's {old:.3g}"
    if old - new > noise:
        gains.insert(0, f"{verdict}, a fall of more than the noise of {noise:.3g}.")
    elif not new - old <= noise:
        faults.append(f"{verdict}, a rise of more than the noise of {noise:.3g}.")
    elif not gains:
        faults.append(f"It is no better: {verdict}, within the noise of {noise:.3g}, and no photo measure gains.")
    faults += duel.losses()
    for name, pair in (regressions or {}).items():
        faults += [f"It forgets {name}: {fault}" for fault in _Duel(*pair, rules).forgotten()]
    kept = f", nor on {' or '.join(regressions)}" if regressions else ""
    return Decision(not faults, tuple(faults or [*gains, f"It clears the floors, with no material loss here{kept}."]))


def _under_floors(report: Report, rules: PromotionConfig) -> Iterator[str]:
    every = floors(report, rules)
    names = [*(floor.name for floor in every), *realism(report)]
    if missing := [name for name in names if math.isnan(read(report.metrics, name))]:
        causes = dict.fromkeys(report.not_measured[name] for name in missing if name in report.not_measured)
        yield " ".join([f"Missing or not finite: {', '.join(missing)}.", *causes])
    for floor in every:
        if floor.name not in missing and not math.isnan(floor.bound) and not floor.holds(report):
            lead = "A judge is too weak to tell: " if floor.of_a_judge else ""
            side = "over the limit" if floor.ceiling else "under the floor"
            yield f"{lead}{floor.name} is {report.metrics[floor.name]:.3f}, {side} of {floor.bound:.3f}."


@dataclass(frozen=True)
class _Duel:
    """Two reports of one protocol."""

    new: Report
    old: Report
    rules: PromotionConfig

    @property
    def label(self) -> str:
        return "Mean KID on DINOv2" if "dinov2" in realism(self.new)[0] else "Mean KID"

    def realism(self) -> tuple[float, float, float]:
        """Both models' mean KID, and its noise. The two guides share their real faces, so their errors are averaged."""

        def mean(figures: Mapping[str, float]) -> float:
            return statistics.fmean(read(figures, name) for name in realism(self.new))

        noise = self.rules.realism_margin * math.hypot(mean(self.new.errors), mean(self.old.errors))
        return mean(self.new.metrics), mean(self.old.metrics), noise

    def floors_that_only_the_champion_misses(self) -> list[str]:
        """By more than its noise. Such a champion, of an older recipe for instance, is no standard to be held to."""
        measured = [floor for floor in floors(self.new, self.rules) if floor.name in self.old.metrics]
        if not all(floor.holds(self.new) for floor in measured):
            return []
        return [floor.name for floor in measured if not floor.holds(self.old, self.rules.realism_margin)]

    def photo_gains(self) -> Iterator[str]:
        for name, span in PHOTO_SPANS.items():
            if self._change(name, span) > self._tolerance(name, span):
                new, old = self.new.metrics[name], self.old.metrics[name]
                yield f"{name} is {new:.3f}, better than the champion's {old:.3f}."

    def losses(self) -> Iterator[str]:
        if self.floors_that_only_the_champion_misses():
            return
        shares = ["domain_accuracy", "identity_accuracy", *(f"edit_iou_{part}" for part in self.new.protocol["parts"])]
        for name, span in ({name: read(self.old.metrics, name) for name in shares} | PHOTO_SPANS).items():
            if name in self.old.metrics and not -self._change(name, span) <= self._tolerance(name, span):
                new, old = read(self.new.metrics, name), self.old.metrics[name]
                yield f"{name} is {new:.3f} against the champion's {old:.3f}, a material loss that is beyond its noise."

    def forgotten(self) -> Iterator[str]:
        new, old, noise = self.realism()
        if not new - old <= (allowed := max(noise, self.rules.max_forgetting * old)):
            yield f"{self.label} is {new:.3g} against the champion's {old:.3g}, and may rise by {allowed:.3g}."
        yield from self.losses()

    def _change(self, name: str, span: float) -> float:
        """Above 0 for the better."""
        return math.copysign(1, span) * (read(self.new.metrics, name) - read(self.old.metrics, name))

    def _tolerance(self, name: str, span: float) -> float:
        noise = math.hypot(*(report.errors.get(name, 0) for report in (self.new, self.old)))
        return max(self.rules.max_loss * abs(span), self.rules.realism_margin * noise)
