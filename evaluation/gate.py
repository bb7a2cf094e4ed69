"""The rule that decides whether a challenger becomes champion."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from evaluation.report import Report
from facialgan.config.promotion import PromotionConfig

REALISM = ("kid_latent", "kid_reference")


@dataclass(frozen=True)
class Decision:
    promote: bool
    reasons: tuple[str, ...]


def decide(challenger: Report, champion: Report | None, rules: PromotionConfig, lpips_net: str) -> Decision:
    """Every comparison is written so that a missing or non-finite figure fails it."""
    parts = challenger.protocol["parts"]
    floors = {
        "domain_accuracy": rules.min_domain_accuracy,
        "identity_accuracy": rules.min_identity_accuracy,
        **{f"lpips_{lpips_net}_{guide}": rules.min_diversity for guide in ("latent", "reference")},
        **{f"edit_iou_{p}": rules.min_edit_iou_share * _read(challenger.metrics, f"real_iou_{p}") for p in parts},
    }
    needed = [*floors, *REALISM, *(f"real_iou_{part}" for part in parts)]
    if missing := [name for name in needed if math.isnan(_read(challenger.metrics, name))]:
        return Decision(False, (f"Missing or not finite: {', '.join(missing)}.",))

    faults = [
        f"{name} is {challenger.metrics[name]:.3f}, under the floor of {floor:.3f}."
        for name, floor in floors.items()
        if challenger.metrics[name] < floor
    ]
    if champion is None:
        return Decision(not faults, tuple(faults or ["It clears the floors, and there was no champion."]))
    if challenger.protocol["id"] != champion.protocol["id"]:
        return Decision(False, (*faults, "The champion was scored under another protocol, or on other faces."))

    new, old = (
        sum(_read(scores.metrics, name) for name in REALISM) / len(REALISM) for scores in (challenger, champion)
    )
    noise = rules.realism_margin * math.hypot(_realism_error(challenger), _realism_error(champion))
    realism = f"Mean KID is {new:.4f} against the champion's {old:.4f}; it must fall by more than {noise:.4f}."
    if not old - new > noise:
        faults.append(realism)
    faults += _losses(challenger, champion, list(floors), rules.max_loss)
    return Decision(not faults, tuple(faults or [realism, "It clears the floors, with no material loss elsewhere."]))


def _losses(challenger: Report, champion: Report, names: list[str], max_loss: float) -> Iterator[str]:
    for name in names:
        new, old = challenger.metrics[name], _read(champion.metrics, name)
        if not new >= old * (1 - max_loss):
            yield f"{name} is {new:.3f}, more than {max_loss:.0%} under the champion's {old:.3f}."


def _realism_error(scores: Report) -> float:
    """The two KIDs share their real faces, so their errors are averaged, not taken to be independent."""
    return sum(_read(scores.errors, name) for name in REALISM) / len(REALISM)


def _read(figures: Mapping[str, float], name: str) -> float:
    value = figures.get(name, math.nan)
    return value if math.isfinite(value) else math.nan
