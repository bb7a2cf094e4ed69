"""Everything about a run that can be settled, or refused, before it starts."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from evaluation.judges.panel import check_judges
from facialgan.bundle import describe
from facialgan.config import Config
from facialgan.config.budget import Cpu, differences
from facialgan.config.loading import load_config
from facialgan.config.model import ModelConfig
from facialgan.config.training import TrainingConfig
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.recipes import defaults_of, learning_of
from facialgan.storage import check_storage, locate
from facialgan.training.retouching import first_trunk
from flows.bench.timing import median_seconds
from flows.bench.train import bare_step
from flows.models import open_registry, resolve_model
from infra.gpus import check_gpus
from infra.ray.launcher import Resources, available_resources
from infra.settings import Settings

SLOW_ON_A_CPU = 256  # pixels
DAY = 86400

log = logging.getLogger("facialgan")


@dataclass(frozen=True)
class Plan:
    source: str | None  # None: the demo's drawn faces
    config: Config  # for data of two domains
    workers: int  # 0: in this process, without Ray
    start: Path | None
    configure: Callable[..., Config]  # takes `cpu` and `domains`, as `load_config` does
    cpu: Cpu | None

    def config_for(self, domains: int) -> tuple[Config, list[str]]:
        """With what was cut so that a CPU keeps to the budget."""
        config = self.configure(cpu=self.cpu, domains=domains)
        return config, list(differences(self.configure(), config))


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
    config = load_config(preset, config_file, overrides, minutes)
    if not settings.ray_address:
        check_gpus()

    start = resolve_model(from_model, settings, with_checkpoint=True) if from_model else None
    if from_champion and not start:
        start = _champion_to_tune(config, settings)
    shape = start and ModelConfig(**describe(start)["model"])
    if shape:
        own = f"model.architecture={shape.architecture}"  # which brings its recipe
        asked, usual = (
            load_config(config.preset, config_file, [own, *overrides]),
            load_config(config.preset, None, [own]),
        )
        if asked.model not in (usual.model, shape):
            raise InputError(
                "A fine-tuned model keeps the shape of the one it starts from: leave the model.* keys out."
            )
        if shape != asked.model:
            log.info("The networks take the shape of the starting model: %s, at %d px.", shape.architecture, shape.size)
        overrides = [own, f"model.size={shape.size}", *overrides]

    resources = available_resources(settings)
    gpus = 0 if workers == 0 else sum(resources.gpus)

    def configure(**hardware: Any) -> Config:
        loaded = load_config(config.preset, config_file, overrides, minutes, gpus=gpus, **hardware)
        return replace(loaded, model=shape or loaded.model)

    cpu = (
        None
        if resources.use_gpu
        else Cpu(max(resources.cpus), Compute.choose(config.training.precision, "cpu").precision == "bf16")
    )
    config = configure(cpu=cpu)
    workers = _checked_workers(workers, resources, config.training)
    if scaled := config.training.gpus:
        batch, rate = config.training.batch, config.training.learning_rate
        log.info(
            "For %d GPUs the batch is %d and the rate %.2g. To resume on fewer, set training.gpus=%d.",
            scaled,
            batch,
            rate,
            scaled,
        )
    if 0 < workers < gpus:
        log.warning(
            "Only %d of the %d GPUs train: the batch of %d is shared among that many.",
            workers,
            gpus,
            config.training.batch,
        )
    if config.training.batch < (least := defaults_of(config.model.architecture).least_batch):
        log.warning("A batch under %d is known to harm the %s recipe.", least, config.model.architecture)
    learning_of(config.model.architecture).frozen(config.training)  # that they can be loaded
    if config.retouching.size:
        first_trunk(config.retouching)
    check_storage(settings.storage)
    if config.training.minutes:
        log.info("The GAN's budget is %g minutes.", config.training.minutes)
    elif cpu:
        _announce_duration(config)
    check_judges(config.evaluation, arcface=settings.arcface, detector=settings.detector)
    return Plan(source, config, workers, start, configure, cpu)


def _champion_to_tune(config: Config, settings: Settings) -> Path | None:
    registry = open_registry(config.registered_as, settings)
    if not (champion := registry.holding("champion")):
        log.info("There is no champion yet, so this run trains afresh.")
        return None
    model = resolve_model(registry.uri(champion.number), settings, with_checkpoint=True)
    if (its := ModelConfig(**describe(model)["model"]).architecture) != (ours := config.model.architecture):
        message = "The champion, version %d, is of the %s recipe and this run is of the %s one, so it trains afresh."
        log.warning(message, champion.number, its, ours)
        return None
    log.info("This run fine-tunes the champion, version %d.", champion.number)
    return model


def _announce_duration(config: Config) -> None:
    """From a step on a few faces. A run that nobody would mean to start on a CPU is refused."""
    recipe, size = config.training, config.model.size
    faces, steps = min(recipe.batch, max((128 // size) ** 2, 1)), recipe.step_limit or 0
    step, _ = bare_step(replace(config, training=replace(recipe, accumulate=1, compile=False)), faces)
    seconds = median_seconds(step, repeats=1) * steps * recipe.batch / faces
    time = f"{seconds / DAY:.0f} days" if seconds > 2 * DAY else tqdm.format_interval(seconds)
    estimate = f"{steps:,} steps at {size} px will take about {time} on one CPU"
    if size >= SLOW_ON_A_CPU and not recipe.steps:
        raise InputError(
            f"There is no GPU, and {estimate}. Use the preset `small`, or set a limit with minutes or training.steps."
        )
    log.info("The GAN's %s.", estimate)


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
