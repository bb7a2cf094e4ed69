"""Config says what is computed; settings say where."""

from dataclasses import dataclass, field

from facialgan.config.data import DataConfig
from facialgan.config.evaluation import EvaluationConfig
from facialgan.config.model import ModelConfig
from facialgan.config.promotion import PromotionConfig
from facialgan.config.retouching import RetouchingConfig
from facialgan.config.training import Schedule, TrainingConfig
from facialgan.errors import InputError


@dataclass(frozen=True)
class Config:
    """`training` is of the class that the recipe of `model.architecture` has for it."""

    preset: str = "paper"
    registered_as: str = "facialgan"
    seed: int = 0
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    segmenter: Schedule = field(default_factory=lambda: Schedule(anneal=False))
    retouching: RetouchingConfig = field(default_factory=RetouchingConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)
    promotion: PromotionConfig = field(default_factory=PromotionConfig)

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}; it must not be negative.")
