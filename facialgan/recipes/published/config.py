"""The published settings."""

from dataclasses import dataclass

from facialgan.config.promotion import PromotionConfig
from facialgan.config.training import TrainingConfig
from facialgan.recipes import Defaults


@dataclass(frozen=True)
class Training(TrainingConfig):
    segmentation_weight: float = 2.0
    r1_weight: float = 1.0
    style_weight: float = 1.0
    diversity_weight: float = 1.0  # at the start; it falls linearly to zero
    cycle_weight: float = 1.0


DEFAULTS = Defaults(
    Training(), PromotionConfig(), least_batch=8, model_keys=("mapping_width", "mask_per_part", "whole_face_skips")
)
