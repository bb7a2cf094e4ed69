"""The inpainting recipe's settings."""

from dataclasses import dataclass

from facialgan.config.promotion import PromotionConfig
from facialgan.config.training import TrainingConfig
from facialgan.recipes import Defaults


@dataclass(frozen=True)
class Training(TrainingConfig):
    features: str | None = "timm/resnet18.tv_in1k:model.safetensors"  # the critic's frozen ResNet-18; None: random
    reconstruction_weight: float = 3.0
    domain_weight: float = 1.5
    smile_weight: float = 0.5

    def pretrained(self) -> dict[str, str | None]:
        return {"features": self.features}


DEFAULTS = Defaults(
    Training(learning_rate=1.5e-3, mapping_learning_rate=1e-2, weight_decay=0, ema=0.998, segmentation_weight=0.5),
    PromotionConfig(min_domain_accuracy=0.85, min_edit_iou_share=0.8, min_identity_accuracy=0.75, min_diversity=0.1),
    faces_per_gpu=8,
)
