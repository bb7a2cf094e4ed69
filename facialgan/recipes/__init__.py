"""A recipe is one folder here, named as `model.architecture` names it.

Its `config.DEFAULTS` needs no torch, so that a config is quick to read. Its `spec.RECIPE` holds all the rest.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from facialgan.errors import InputError

if TYPE_CHECKING:
    from facialgan.config.promotion import PromotionConfig
    from facialgan.config.training import TrainingConfig
    from facialgan.recipes.spec import Learning, Recipe

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


@dataclass(frozen=True)
class Defaults:
    training: "TrainingConfig"  # of a subclass, with the recipe's own settings
    floors: "PromotionConfig"
    least_batch: int = 1  # any smaller is known to harm it
    faces_per_gpu: int = 1  # the fewest that keep one busy
    model_keys: tuple[str, ...] = ()  # the fields of ModelConfig that only its networks read
    regional: bool = False  # its generator finishes a collage of regions, rather than translate the whole crop


def defaults_of(name: str) -> Defaults:
    return import_module(f"{__name__}.{name}.config").DEFAULTS


def recipe_of(name: str) -> "Recipe":
    return import_module(f"{__name__}.{name}.spec").RECIPE


def learning_of(name: str) -> "Learning":
    if (learning := recipe_of(name).learning) is None:
        raise InputError(
            f"Models of the {name} recipe still edit, but can no longer be trained or fine-tuned. Train one afresh."
        )
    return learning
