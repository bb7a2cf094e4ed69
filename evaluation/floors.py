"""The least that a model must do, whoever the champion is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from evaluation.report import Report
from facialgan.config.promotion import PromotionConfig

GUIDES = ("latent", "reference")


@dataclass(frozen=True)
class Floor:
    name: str  # of a metric
    bound: float
    ceiling: bool = False  # less is better

    @property
    def of_a_judge(self) -> bool:
        return self.name.startswith("real_")

    def holds(self, report: Report, errors: float = 0) -> bool:
        """To within so many standard errors. A missing or non-finite figure fails."""
        lead = read(report.metrics, self.name) - self.bound
        return (-lead if self.ceiling else lead) + errors * report.errors.get(self.name, 0) >= 0


def floors(report: Report, rules: PromotionConfig) -> list[Floor]:
    """None is asked of a part that the data's masks lack."""
    parts, metrics, net = report.protocol["parts"], report.metrics, report.protocol["lpips_net"]
    photo = [
        ("restyle_worst_identity", rules.min_restyle_identity or None, False),
        ("restyle_worst_skin_shift", rules.max_skin_shift, True),
        ("restyle_face_detail", rules.min_face_detail or None, False),
    ]
    if report.protocol["hair"]:
        photo += [
            ("restyle_hair_detail", rules.min_hair_detail or None, False),
            ("restyle_backdrop_spoiled", rules.max_backdrop_spoiled, True),
            ("restyle_hair_colour_followed", rules.min_hair_colour_followed or None, False),
            ("restyle_hair_shape_followed", rules.min_hair_shape_followed or None, False),
        ]
    reshaped = [name for name in metrics if name.startswith("reshape_followed_") and rules.min_followed]
    return [
        *(Floor(name, bound, ceiling) for name, bound, ceiling in photo if bound is not None),
        Floor("domain_accuracy", rules.min_domain_accuracy),
        Floor("identity_accuracy", rules.min_identity_accuracy),
        *(Floor(f"lpips_{net}_{guide}", rules.min_diversity) for guide in GUIDES),
        *(Floor(f"edit_iou_{part}", rules.min_edit_iou_share * read(metrics, f"real_iou_{part}")) for part in parts),
        *(Floor(name, rules.min_followed) for name in reshaped),
        Floor("real_domain_accuracy", rules.min_judge_accuracy),
        *(Floor(f"real_iou_{part}", rules.min_judge_iou) for part in parts),
    ]


def realism(report: Report) -> list[str]:
    """A loss on ImageNet's features flatters Inception's KID, so that decides only where DINOv2 is left out."""
    kid = "kid_dinov2" if "fid_dinov2" in report.protocol["networks"] else "kid"
    return [f"{kid}_{guide}" for guide in GUIDES]


def read(figures: Mapping[str, float], name: str) -> float:
    value = figures.get(name, math.nan)
    return value if math.isfinite(value) else math.nan
