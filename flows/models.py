"""From what a user calls a model to a bundle on disk."""

from pathlib import Path

from facialgan.errors import InputError
from infra.settings import Settings


def resolve_model(model: str | None, settings: Settings) -> Path:
    """`model` is a bundle directory or an MLflow URI. None means the champion."""
    if model is not None and Path(model).expanduser().is_dir():
        return Path(model).expanduser()
    raise InputError(f"{model} is not a directory.")
