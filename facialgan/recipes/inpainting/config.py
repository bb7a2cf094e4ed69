"""The inpainting recipe has no settings left, since it is no longer trained."""

from facialgan.config.promotion import PromotionConfig
from facialgan.config.training import TrainingConfig
from facialgan.recipes import Defaults

DEFAULTS = Defaults(TrainingConfig(), PromotionConfig())
