"""Everything about a run that can be settled, or refused, before it starts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evaluation.stages import check_judges
from facialgan.bundle import describe
from facialgan.config import Config
from facialgan.config.loading import load_config
from facialgan.config.model import INPAINTING, PUBLISHED, ModelConfig
from facialgan.config.training import TrainingConfig
from facialgan.errors import InputError
from facialgan.networks import Features
from facialgan.storage import file_system
from flows import stages
from flows.models import open_registry, resolve_model
from flows.sources import locate
from infra.ray.launcher import Resources, available_resources
from infra.settings import Settings

MIN_GOOD_BATCH = 8

log = logging.getLogger("facialgan")


@dataclass(frozen=True)
class Plan:
    source: str | None  # None: the demo's drawn faces
    config: Config
    workers: int  # 0: in this process, without Ray
    start: Path | None


def make_plan(
    settings: Settings,
    *,
    data: str | None,
    preset: str | None,
    config_file: str | None = None,
    overrides: Sequence[str] = (),
    workers: int | None = None,
    minutes: float | None = None,
    from_model: str | None = None,
    from_champion: bool = False,
) -> Plan:
    if not data:
        if preset != "demo":
            log.warning("No data is configured, so this runs the demo on drawn faces. Pass data to train on your own.")
        preset = "demo"
    source = locate(data) if data else None
    config = load_config(preset or "full", config_file, overrides, minutes)

    if from_champion and not from_model:
        registry = open_registry(config.registered_as, settings)
        champion = registry.holding("champion")
        from_model = registry.uri(champion.number) if champion else None
    start = resolve_model(from_model, settings, with_checkpoint=True) if from_model else None
    if start:
        model = ModelConfig(**describe(start)["model"])
        own = f"model.architecture={model.architecture}"  # which brings its recipe
        config = load_config(preset or "full", config_file, [own, *overrides], minutes)
        config = _shaped_like(model, config, load_config(config.preset, overrides=[own]).model)

    resources = available_resources(settings)
    workers = _checked_workers(workers, resources, config.training)
    if config.model.architecture == PUBLISHED and config.training.batch < MIN_GOOD_BATCH:
        log.warning("A batch under %d is known to cost the published recipe variety of style.", MIN_GOOD_BATCH)
    if config.model.architecture == INPAINTING:
        Features(config.training.features)
    _check_storage(settings)
    if budget := config.training.minutes:
        log.info("The GAN will train for %s%g minutes.", "at most " * bool(config.training.steps), budget)
    else:
        stages.estimate(config, settings)

    check_judges(config.evaluation, arcface=settings.arcface, detector=settings.detector)
    return Plan(source, config, workers, start)


def _shaped_like(model: ModelConfig, config: Config, preset_model: ModelConfig) -> Config:
    if config.model not in (preset_model, model):
        raise InputError("A fine-tuned model keeps the shape of the one it starts from: leave the model.* keys out.")
    if model != config.model:
        log.info("The networks take the shape of the starting model: %s, at %d px.", model.architecture, model.size)
    return replace(config, model=model)


def _checked_workers(workers: int | None, resources: Resources, recipe: TrainingConfig) -> int:
    batch = recipe.batch
    if workers is None:
        workers = max(n for n in range(1, max(sum(resources.gpus), 1) + 1) if batch % (n * recipe.accumulate) == 0)
    if not 0 <= workers <= resources.max_workers:
        unit = "GPU" if resources.use_gpu else "CPU core"
        raise InputError(
            f"There cannot be {workers} workers: each needs a {unit}, and there are {resources.max_workers}."
        )
    if workers and batch % (workers * recipe.accumulate):
        pieces = f" with {recipe.accumulate} pieces each" * (recipe.accumulate > 1)
        raise InputError(
            f"The batch of {batch} does not divide among {workers} workers{pieces}. Change one of the numbers."
        )
    return workers


def _check_storage(settings: Settings) -> None:
    try:
        files, root = file_system(settings.storage)
        files.makedirs(root, exist_ok=True)
        files.pipe_file(f"{root}/.writable", b"")
    except Exception as error:  # each file system raises its own
        raise InputError(f"The storage {settings.storage} cannot be written to: {error}") from error
