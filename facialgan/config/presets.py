"""The named starting points for a run."""

from dataclasses import replace

from facialgan.config import Config, evaluation
from facialgan.config.model import ModelConfig
from facialgan.config.training import Schedule, TrainingConfig
from facialgan.errors import InputError

# The channels at full resolution, and their ceiling, for each size.
WIDTHS = {32: (32, 64), 64: (32, 128), 128: (32, 256), 256: (64, 512), 512: (32, 512)}

FAST_RECIPE = TrainingConfig(
    learning_rate=5e-4, mapping_learning_rate=5e-6, alternate_guides=True, published_edits=False, r1_every=8
)


def model_for(size: int, published: bool = False) -> ModelConfig:
    width, max_width = WIDTHS[ModelConfig(size).size]
    return ModelConfig(
        size,
        width,
        max_width,
        mapping_width=max_width,
        mask_per_part=not published,
        whole_face_skips=not published,
        segmenter_width=32 if size >= 256 else 16,
    )


def paper(size: int = 256) -> Config:
    return Config(model=model_for(size, published=True), evaluation=evaluation.PAPER)


def full(size: int = 256) -> Config:
    return Config(
        preset="full",
        model=model_for(size),
        segmenter=Schedule(epochs=15, learning_rate=3e-3),
        training=replace(FAST_RECIPE, default_steps=100_000),
        evaluation=evaluation.FULL,
    )


def small(size: int = 64) -> Config:
    return replace(
        full(size),
        preset="small",
        segmenter=Schedule(epochs=8, batch=16, learning_rate=5e-3),
        training=replace(FAST_RECIPE, default_steps=5000),
        evaluation=evaluation.SMALL,
    )


def demo(size: int = 64) -> Config:
    return Config(
        preset="demo",
        registered_as="facialgan-demo",
        model=replace(model_for(size), width=16, max_width=64, mapping_width=64, segmenter_width=8),
        segmenter=Schedule(steps=250, batch=16, learning_rate=1e-2),
        # So short a run draws cleaner faces with less pull from the segmenter and more from the cycle.
        training=replace(
            FAST_RECIPE,
            default_steps=1000,
            learning_rate=1e-3,
            segmentation_weight=1,
            cycle_weight=2,
            r1_weight=0.3,
            previews=4,
        ),
        evaluation=evaluation.DEMO,
    )


PRESETS = {preset.__name__: preset for preset in (demo, small, full, paper)}


def preset_config(name: str, size: int | None = None) -> Config:
    """A preset, at its own size or with the widths that suit another."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]() if size is None else PRESETS[name](size)
