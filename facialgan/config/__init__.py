"""Config says what is computed; settings say where."""

from dataclasses import dataclass, field

from facialgan.config.data import DataConfig
from facialgan.config.evaluation import EvaluationConfig
from facialgan.config.model import ModelConfig
from facialgan.config.promotion import PromotionConfig
from facialgan.config.training import OWN_SETTINGS, Schedule, TrainingConfig
from facialgan.errors import InputError


@dataclass(frozen=True)
class Config:
    """The defaults are the published recipe."""

    preset: str = "paper"
    registered_as: str = "facialgan"
    seed: int = 0
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    segmenter: Schedule = field(default_factory=lambda: Schedule(anneal=False))
    training: TrainingConfig = field(default_factory=TrainingConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)
    promotion: PromotionConfig = field(default_factory=PromotionConfig)

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}; it must not be negative.")
        for owner, names in OWN_SETTINGS.items():
            changed = [name for name in names if getattr(self.training, name) != getattr(TrainingConfig, name)]
            if changed and owner != self.model.architecture:
                raise InputError(
                    f"training.{changed[0]} would do nothing: it belongs to the {owner} recipe, "
                    f"and model.architecture is {self.model.architecture}."
                )
