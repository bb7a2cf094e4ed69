"""The layout recipe's settings."""

from dataclasses import dataclass

from facialgan.config.promotion import REGIONAL
from facialgan.config.training import TrainingConfig
from facialgan.recipes import Defaults


@dataclass(frozen=True)
class Training(TrainingConfig):
    features: str | None = "timm/resnet18.tv_in1k:model.safetensors"  # the critic's frozen ResNet-18; None: random
    reconstruction_weight: float = 1.2
    domain_weight: float = 2.0

    def pretrained(self) -> dict[str, str | None]:
        return {"features": self.features}


DEFAULTS = Defaults(
    Training(batch=2, learning_rate=1e-3, mapping_learning_rate=1e-3, weight_decay=0, ema=0.995),
    REGIONAL,
    faces_per_gpu=8,
    regional=True,
)
