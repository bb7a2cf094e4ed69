"""A run whose limit is raised goes on from where the finished one ended."""

import glob
import json
import logging
import math
import operator
from dataclasses import replace

from facialgan.bundle import DESCRIPTION
from facialgan.config.training import TrainingConfig
from facialgan.storage import file_system, read_file
from facialgan.training import SUMMARY
from facialgan.training.run import share_done
from flows.cache import is_sound

log = logging.getLogger("facialgan")


def unlimited(training: TrainingConfig) -> TrainingConfig:
    """Without what says how long it runs."""
    return replace(training, steps=None, minutes=None, default_steps=1, previews=1)


def shorter_run(models: str, line: str, training: TrainingConfig) -> str | None:
    """The location of the longest sound model of this line whose limits `training` raises."""
    (files, path), found = file_system(models), []
    for file in files.glob(f"{glob.escape(path)}/{line}-*/{DESCRIPTION}"):
        if is_sound(location := f"{models}/{file.split('/')[-2]}"):
            old = json.loads(read_file(f"{location}/{DESCRIPTION}"))["provenance"]["config"]["training"]
            before = _limits(replace(training, **{key: old[key] for key in ("steps", "minutes", "default_steps")}))
            raised = before != _limits(training) and all(map(operator.le, before, _limits(training)))
            end = json.loads(read_file(f"{location}/{SUMMARY}"))
            if raised and share_done(end["steps"], end["seconds"], training.step_limit, training.minutes) < 1:
                found.append((end["steps"], location))
    if not found:
        return None
    steps, location = max(found)
    log.info("This run continues a finished one of %d steps. To begin again, use --afresh.", steps)
    return location


def _limits(training: TrainingConfig) -> tuple[float, float]:
    return training.step_limit or math.inf, training.minutes or math.inf
