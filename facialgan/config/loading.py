"""A preset, then a YAML file, then `a.b=c` overrides, into one frozen Config."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facialgan.config import Config
from facialgan.config.presets import preset_config
from facialgan.errors import InputError

SEGMENTER_SHARE = 0.1  # of the GAN's time budget
MIN_SEGMENTER_MINUTES = 0.5


def load_config(
    preset: str, file: str | Path | None = None, overrides: Sequence[str] = (), minutes: float | None = None
) -> Config:
    layers = [(str(file), _read(Path(file).expanduser()))] if file else []
    layers += [(f"--set {override}", _parse(override)) for override in overrides]
    if minutes is not None:
        layers.append(("--minutes", {"training": {"minutes": minutes}}))

    # The size decides the preset's widths, the architecture its recipe, and the budget its other stages' lengths.
    # What the user sets still wins.
    asked = _merge(preset_config(preset), layers)
    base = preset_config(preset, asked.model.size, asked.model.architecture)
    if budget := asked.training.minutes:
        segmenter = replace(base.segmenter, minutes=max(SEGMENTER_SHARE * budget, MIN_SEGMENTER_MINUTES))
        base = replace(base, segmenter=segmenter, evaluation=base.evaluation.fitted(budget))
    return _merge(base, layers)


def config_from(values: Mapping[str, Any]) -> Config:
    """The inverse of `dataclasses.asdict`."""
    return _merge(Config(), [("The stored config", values)])


def _read(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config file {file} cannot be read: {error}") from error


def _parse(override: str) -> Any:
    key, equals, text = override.partition("=")
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        equals = ""
    if not equals:
        raise InputError(f"--set {override}: write it as key=value, such as training.batch=16.")
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return value


def _merge(base: Config, layers: Sequence[tuple[str, Any]]) -> Config:
    merged = OmegaConf.structured(base)
    for origin, values in layers:
        if not isinstance(values, Mapping):
            raise InputError(f"{origin} must hold keys and values, such as `training: {{batch: 16}}`.")
        if "${" in repr(values):  # OmegaConf would expand these, which could copy a secret into a logged parameter
            raise InputError(f"{origin}: values cannot contain ${{...}}.")
        try:
            merged = cast(DictConfig, OmegaConf.merge(merged, values))
        except OmegaConfBaseException as error:
            raise InputError(f"{origin}: {_explain(error)}") from error
    try:
        return cast(Config, OmegaConf.to_object(merged))
    except OmegaConfBaseException as error:
        raise InputError(f"The config cannot be used: {_explain(error)}") from error


def _explain(error: OmegaConfBaseException) -> str:
    cause = str(error).partition("\n")[0]
    return f"{cause} (at {error.full_key})" if error.full_key else cause
