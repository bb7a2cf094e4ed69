"""How `--minutes` and the hardware size a run. Nothing here goes by a clock, so a rerun resumes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from facialgan.config import Config
from facialgan.config.training import Schedule
from facialgan.recipes import defaults_of

# As shares of the GAN's budget. The champion is evaluated too.
SEGMENTER, CLASSIFIER, JUDGE_SEGMENTER, EMBEDDER, PREVIEWS = 0.1, 0.05, 0.1, 0.03, 0.06
RETOUCHING = {"parser": 0.16, "teeth": 0.07, "folds": 0.025, "glasses": 0.035}
# For each count: its share; the core-seconds in bf16 that one takes at any size, and more at 256 px; and the least.
COUNTS = {
    "sources": (0.1, 0.4, 1.7, 4),
    "edit_sources": (0.08, 0.4, 2.2, 4),
    "sweep_sources": (0.02, 0.1, 6.0, 1),
    "real_faces": (0.02, 0.12, 0.0, 16),
    "probe_sources": (0.006, 0.02, 1.4, 2),
}
PREVIEW_SECONDS = 4, 32
WITHOUT_BF16 = 0.35  # of the speed


@dataclass(frozen=True)
class Cpu:
    cores: int
    bf16: bool


def fitted(config: Config, minutes: float) -> Config:
    """On any hardware, the segmenter, the parser, the painters and the judges stop early."""
    judges, rounded = config.evaluation.judges, _rounded(minutes)
    judges = replace(
        judges,
        classifier=_at_most(judges.classifier, minutes=CLASSIFIER * rounded),
        segmenter=_at_most(judges.segmenter, minutes=JUDGE_SEGMENTER * rounded),
        embedder=_at_most(judges.embedder, minutes=EMBEDDER * rounded),
    )
    segmenter = _at_most(config.segmenter, minutes=SEGMENTER * minutes)
    limits = {name: {"minutes": share * minutes} for name, share in RETOUCHING.items()}
    config = _retouching_within(config, limits)
    return replace(config, segmenter=segmenter, evaluation=replace(config.evaluation, judges=judges))


def cut_for(cpu: Cpu, config: Config, minutes: float, domains: int) -> Config:
    """Fewer faces are scored, and batches and judges shrink, so that what little time there is makes enough steps."""
    seconds = 60 * _rounded(minutes) * cpu.cores * (1 if cpu.bf16 else WITHOUT_BF16)
    size, directions = config.model.size, max(domains * (domains - 1), 1)

    def afforded(share: float, fixed: float, growing: float, least: int) -> int:
        return max(int(share * seconds / (fixed + growing * (size / 256) ** 2)), least)

    def smaller(schedule: Schedule, pixels: int) -> Schedule:
        return _at_most(schedule, batch=max(pixels // size, 4))

    judges = _at_most(config.evaluation.judges, classifier_size=112, segmenter_width=12)
    judges = replace(
        judges, classifier=_at_most(judges.classifier, batch=32), segmenter=smaller(judges.segmenter, 1024)
    )
    counts = {name: afforded(share / directions, *cost) for name, (share, *cost) in COUNTS.items()}  # type: ignore[arg-type]
    evaluation = _at_most(
        replace(config.evaluation, judges=judges), outputs=2 if size > 64 else 3, fid_outputs=1, **counts
    )
    batch = max(512 // size, 1 << (cpu.cores - 1).bit_length(), defaults_of(config.model.architecture).least_batch)
    training = _at_most(config.training, batch=batch, previews=afforded(PREVIEWS, *PREVIEW_SECONDS, 1))
    config = _retouching_within(config, {name: {"batch": 8} for name in RETOUCHING})
    return replace(config, segmenter=smaller(config.segmenter, 1024), training=training, evaluation=evaluation)


def scaled_for(gpus: int, config: Config) -> Config:
    """Every GPU gets an equal share. The rates grow as the root of the batch, and a run sees as many faces."""
    own, least = config.training, defaults_of(config.model.architecture).faces_per_gpu
    batch = gpus * max(math.ceil(own.batch / gpus), min(least, own.batch))
    if (growth := batch / own.batch) == 1:
        return config
    training = replace(
        own,
        batch=batch,
        gpus=gpus,
        learning_rate=own.learning_rate * growth**0.5,
        mapping_learning_rate=own.mapping_learning_rate * growth**0.5,
        ema=own.ema**growth,
        default_steps=math.ceil(own.default_steps / growth),
    )
    return replace(config, training=training)


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Such as "training.batch 16 to 2"."""
    if is_dataclass(old):
        for name, value in vars(old).items():
            yield from differences(value, getattr(new, name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key} {'all' if old is None else old} to {new}"


def _retouching_within(config: Config, limits: dict[str, dict[str, float]]) -> Config:
    schedules = {name: _at_most(getattr(config.retouching, name), **limit) for name, limit in limits.items()}
    return replace(config, retouching=replace(config.retouching, **schedules))


def _rounded(minutes: float) -> float:
    """To a power of two, so that similar budgets share their judges and their scores stay comparable."""
    return 2.0 ** round(math.log2(minutes))


def _at_most(section: Any, **limits: float) -> Any:
    return replace(section, **{name: min(limit, getattr(section, name) or limit) for name, limit in limits.items()})
