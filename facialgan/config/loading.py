"""A preset, then a YAML file, then `a.b=c` overrides, into one frozen Config."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facialgan.config import Config
from facialgan.config.budget import Cpu, cut_for, fitted, scaled_for
from facialgan.config.presets import preset_config
from facialgan.errors import InputError
from facialgan.recipes import NAMES, defaults_of

DEFAULT_PRESET = "full"


class _Loader(yaml.SafeLoader):
    """YAML forbids a repeated key, but PyYAML keeps the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}. Join the two.")
        return super().construct_mapping(node, deep)


def load_config(
    preset: str | None,
    file: str | Path | None = None,
    overrides: Sequence[str] = (),
    minutes: float | None = None,
    cpu: Cpu | None = None,
    domains: int = 2,
    gpus: int = 0,
) -> Config:
    """The size decides the preset's widths, the architecture its recipe, and a budget the other stages' lengths, on
    a `cpu` more so. The `gpus` decide the batch. What the user sets wins over all of these.
    """
    layers = [(str(file), _read(Path(file).expanduser()))] if file else []
    layers += [(f"--set {override}", _parse(override)) for override in overrides]
    if minutes is not None:
        layers.append(("--minutes", {"training": {"minutes": minutes}}))

    preset = _preset(preset, layers)
    shape = _merge(preset_config(preset), [(origin, {"model": values.get("model", {})}) for origin, values in layers])
    base = preset_config(preset, shape.model.size, shape.model.architecture)
    _drop_other_recipes_keys(layers, base)
    asked = _merge(base, layers).training
    if (gpus := asked.gpus or gpus) and not any("batch" in values.get("training", {}) for _, values in layers):
        base = scaled_for(gpus, base)
    if asked.minutes:
        base = fitted(base, asked.minutes)
        base = cut_for(cpu, base, asked.minutes, domains) if cpu else base
    if base.training.batch != asked.batch:  # the hardware has changed it
        base = replace(base, training=replace(base.training, batch=math.lcm(base.training.batch, asked.accumulate)))
    return _merge(base, layers)


def config_from(values: Mapping[str, Any]) -> Config:
    """The inverse of `dataclasses.asdict`."""
    return _merge(Config(training=defaults_of(values["model"]["architecture"]).training), [("The config", values)])


def _preset(given: str | None, layers: Sequence[tuple[str, Any]]) -> str:
    """The key `preset` chooses one, as `--preset` does."""
    for origin, values in layers:
        if "preset" in values:
            if given not in (None, values["preset"]):
                raise InputError(f"{origin} names the preset {values['preset']}, but {given} was asked for.")
            given = str(values["preset"])
    return given or DEFAULT_PRESET


def _drop_other_recipes_keys(layers: Sequence[tuple[str, Any]], base: Config) -> None:
    """A run's `config.yaml` may list them at their defaults. With any other value they are refused."""
    own = base.model.architecture
    for other in set(NAMES) - {own}:
        defaults = defaults_of(other)
        keys = {("model", key): getattr(base.model, key) for key in defaults.model_keys}
        keys |= {("training", key): v for key, v in vars(defaults.training).items() if not hasattr(base.training, key)}
        for (section, key), default in keys.items():
            for _, values in layers:
                if isinstance(values.get(section), dict) and values[section].pop(key, default) != default:
                    raise InputError(
                        f"{section}.{key} would do nothing: it belongs to the {other} recipe, "
                        f"and model.architecture is {own}."
                    )


def _read(file: Path) -> Any:
    try:
        values = yaml.load(file.read_bytes(), _Loader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config file {file} cannot be read: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{file} must hold keys and values, such as `training: {{batch: 16}}`.")
    return values


def _parse(override: str) -> Any:
    key, equals, text = override.partition("=")
    try:
        value = yaml.load(text, _Loader)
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
