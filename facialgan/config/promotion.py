"""When a new model replaces the champion."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PromotionConfig:
    """The default floors are the published recipe's."""

    min_domain_accuracy: float = 0.8
    min_edit_iou_share: float = 0.6  # for each part, of the judge's IoU on real faces
    min_identity_accuracy: float = 0.55  # 0.5 is chance
    min_diversity: float = 0.02  # LPIPS between one source's outputs
    min_followed: float = 0.3  # of a reshape. A model that cannot find a part scores 0
    min_judge_accuracy: float = 0.7  # of the domain, on real faces
    min_judge_iou: float = 0.3  # of each part, likewise
    realism_margin: float = 2.0  # standard errors by which KID must fall, and beyond which a loss counts
    max_loss: float = 0.05  # the share of the champion's score that identity, domain or IoU may lose
