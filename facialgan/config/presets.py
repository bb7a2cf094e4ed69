"""The named starting points for a run."""

from dataclasses import replace

from facialgan.config import Config, evaluation
from facialgan.config.model import ModelConfig
from facialgan.config.retouching import RetouchingConfig
from facialgan.config.training import Schedule
from facialgan.errors import InputError
from facialgan.recipes import defaults_of

# The channels at full resolution, and their ceiling, for each size.
WIDTHS = {32: (32, 64), 64: (32, 128), 128: (32, 256), 256: (64, 512), 512: (32, 512)}

PUBLISHED, OURS = "published", "layout"
LONG, BRIEF = Schedule(epochs=15, batch=16, learning_rate=2e-3), Schedule(steps=120, batch=4, learning_rate=5e-3)


def model_for(size: int, architecture: str) -> ModelConfig:
    width, max_width = WIDTHS[ModelConfig(size).size]
    segmenter_width = 32 if size >= 256 else 16
    if architecture == OURS:  # it works on windows, so its widths do not go by the size
        return ModelConfig(size, 64, 384, latent=32, segmenter_width=segmenter_width, architecture=OURS)
    return ModelConfig(
        size, width, max_width, mapping_width=max_width, segmenter_width=segmenter_width, architecture=architecture
    )


def paper(size: int = 256) -> Config:
    return Config(
        model=model_for(size, PUBLISHED), training=defaults_of(PUBLISHED).training, evaluation=evaluation.PAPER
    )


def full(size: int = 256) -> Config:
    return Config(
        preset="full",
        model=model_for(size, OURS),
        segmenter=Schedule(epochs=15, learning_rate=3e-3),
        retouching=RetouchingConfig(512, parser=LONG, teeth=LONG, folds=LONG, glasses=LONG),
        training=replace(defaults_of(OURS).training, default_steps=100_000, batch=16),
        evaluation=evaluation.FULL,
        promotion=defaults_of(OURS).floors,
    )


def small(size: int = 256) -> Config:
    return replace(
        full(size),
        preset="small",
        model=replace(model_for(size, OURS), width=32, max_width=192),
        segmenter=Schedule(epochs=8, batch=16, learning_rate=5e-3),
        retouching=RetouchingConfig(512),
        training=replace(defaults_of(OURS).training, default_steps=10_000),
        evaluation=evaluation.SMALL,
    )


def demo(size: int = 128) -> Config:
    return Config(
        preset="demo",
        registered_as="facialgan-demo",
        model=replace(model_for(size, OURS), width=16, max_width=64, segmenter_width=8),
        segmenter=Schedule(steps=250, batch=16, learning_rate=1e-2),
        retouching=RetouchingConfig(
            128, painter_width=8, parser=replace(BRIEF, steps=300, batch=8), teeth=BRIEF, folds=BRIEF, glasses=BRIEF
        ),
        training=replace(defaults_of(OURS).training, default_steps=500, previews=2),
        evaluation=evaluation.DEMO,
        promotion=defaults_of(OURS).floors,
    )


PRESETS = {preset.__name__: preset for preset in (demo, small, full, paper)}


def preset_config(name: str, size: int | None = None, architecture: str | None = None) -> Config:
    """A preset; or it with the widths that suit another size, or with another architecture and that one's recipe."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    config = PRESETS[name]() if size is None else PRESETS[name](size)
    if architecture in (None, config.model.architecture):
        return config
    model, own = model_for(config.model.size, str(architecture)), config.training
    defaults = defaults_of(model.architecture)
    recipe = replace(defaults.training, default_steps=own.default_steps, previews=own.previews)
    return replace(config, model=model, training=recipe, promotion=defaults.floors)
