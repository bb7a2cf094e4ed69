"""The rule that decides whether a challenger becomes champion."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from evaluation.report import Report
from facialgan.config.promotion import PromotionConfig

GUIDES = ("latent", "reference")


@dataclass(frozen=True)
class Decision:
    promote: bool
    reasons: tuple[str, ...]


def decide(challenger: Report, champion: Report | None, rules: PromotionConfig, lpips_net: str) -> Decision:
    """Every comparison is written so that a missing or non-finite figure fails it."""
    parts, metrics = challenger.protocol["parts"], challenger.metrics
    # A loss on ImageNet's features flatters Inception's KID, so that decides only where DINOv2 is left out.
    kid = "kid_dinov2" if "fid_dinov2" in challenger.protocol["networks"] else "kid"
    realism = [f"{kid}_{guide}" for guide in GUIDES]
    judges = {"real_domain_accuracy": rules.min_judge_accuracy, **{f"real_iou_{p}": rules.min_judge_iou for p in parts}}
    compared = {
        "domain_accuracy": rules.min_domain_accuracy,
        "identity_accuracy": rules.min_identity_accuracy,
        **{f"edit_iou_{part}": rules.min_edit_iou_share * _read(metrics, f"real_iou_{part}") for part in parts},
    }
    floors = compared | {f"lpips_{lpips_net}_{guide}": rules.min_diversity for guide in GUIDES}  # artefacts raise it
    reshaped = [name for name in metrics if name.startswith("reshape_followed_") and rules.min_followed]
    floors |= dict.fromkeys(reshaped, rules.min_followed)
    if missing := [name for name in (*floors, *realism, *judges) if math.isnan(_read(metrics, name))]:
        return Decision(False, (f"Missing or not finite: {', '.join(missing)}.",))

    faults = [
        f"{lead}{name} is {metrics[name]:.3f}, under the floor of {floor:.3f}."
        for lead, some in (("A judge is too weak to tell: ", judges), ("", floors))
        for name, floor in some.items()
        if metrics[name] < floor
    ]
    if champion is None:
        return Decision(not faults, tuple(faults or ["It clears the floors, and there was no champion."]))
    if challenger.protocol["id"] != champion.protocol["id"]:
        return Decision(False, (*faults, "The champion was scored under another protocol, or on other faces."))

    # The two KIDs share their real faces, so their errors are averaged, not taken to be independent.
    new, old = (_mean(report.metrics, realism) for report in (challenger, champion))
    noise = rules.realism_margin * math.hypot(*(_mean(report.errors, realism) for report in (challenger, champion)))
    label = "Mean KID" if kid == "kid" else "Mean KID on DINOv2"
    verdict = f"{label} is {new:.4f} against the champion's {old:.4f}; it must fall by more than {noise:.4f}."
    if not old - new > noise:
        faults.append(verdict)
    faults += _losses(challenger, champion, list(compared), rules)
    return Decision(not faults, tuple(faults or [verdict, "It clears the floors, with no material loss elsewhere."]))


def _losses(challenger: Report, champion: Report, names: list[str], rules: PromotionConfig) -> Iterator[str]:
    for name in names:
        new, old = challenger.metrics[name], _read(champion.metrics, name)
        noise = rules.realism_margin * math.hypot(*(report.errors.get(name, 0) for report in (challenger, champion)))
        if not old - new <= max(old * rules.max_loss, noise):
            yield f"{name} is {new:.3f}, under the champion's {old:.3f} by over {rules.max_loss:.0%} and its noise."


def _mean(figures: Mapping[str, float], names: list[str]) -> float:
    return sum(_read(figures, name) for name in names) / len(names)


def _read(figures: Mapping[str, float], name: str) -> float:
    value = figures.get(name, math.nan)
    return value if math.isfinite(value) else math.nan
