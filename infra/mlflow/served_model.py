"""The served model. MLflow keeps this file's source and runs it beside a copy of `facialgan`: no pickle."""

import io
import logging
import re
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowException
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from PIL import Image

import facialgan
from facialgan.editing.request import OPTIONS, Option, PerPart
from facialgan.errors import InputError

# For each kind of option: MLflow's type, and what stands for "not given", since its parameters cannot be null.
TYPES = {
    str: ("string", ""),
    int: ("long", -1),
    float: ("double", -1.0),
    bool: ("boolean", False),
    list: ("string", ""),
}
PLAIN = [option for option in OPTIONS if option.kind in TYPES and not option.opposite]
PER_PART = [option for option in OPTIONS if isinstance(option.kind, PerPart)]


def signature(parts: Iterable[str]) -> ModelSignature:
    params = [ParamSpec("format", "string", "png")]
    for option in PLAIN:
        kind, unset = TYPES[option.kind]
        params.append(ParamSpec(option.name, kind, unset if option.default is None else option.default))
    for part in parts:
        for option in PER_PART:
            neutral = np.array(option.kind.neutral)
            params.append(
                ParamSpec(f"{option.name}_{part}", "double", neutral.tolist(), (-1,) if neutral.ndim else None)
            )
            params += [ParamSpec(f"{axis}_{part}", "double", option.kind.neutral) for axis in option.kind.axes]
    files = [ColSpec("binary", option.name, required=False) for option in OPTIONS if option.kind is Path]
    outputs = [ColSpec("binary", "image"), *(ColSpec("string", name) for name in ("domain", "notice", "error"))]
    return ModelSignature(Schema([ColSpec("binary", "photo"), *files]), Schema([*outputs]), ParamSchema(params))


def example() -> tuple[pd.DataFrame, dict[str, Any]]:
    """A plain square, declared aligned, so that trying the example needs no detector."""
    Image.new("RGB", (32, 32), "tan").save(file := io.BytesIO(), "PNG")
    return pd.DataFrame({"photo": [file.getvalue()]}), {"aligned": True, "seed": 1}


class _Dropped(logging.Handler):
    """MLflow drops unknown parameters and columns before a model sees them. Its warnings are their only trace."""

    def __init__(self) -> None:
        super().__init__()
        self._by_thread: dict[int | None, str] = {}
        logger = logging.getLogger("mlflow.models.utils")
        logger.setLevel(logging.WARNING)
        logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.match(r"Unrecognized params (.*?) are ignored|Found extra inputs.*`(.*)`", record.getMessage()):
            self._by_thread[record.thread] = f"parameters {found[1]}" if found[1] else f"columns {found[2]}"

    def refuse(self) -> None:
        if names := self._by_thread.pop(threading.get_ident(), None):
            raise MlflowException.invalid_parameter_value(f"This model has no {names}. Its signature lists its own.")


class FaceEditorModel(PythonModel):
    """A row in is an encoded photo. A row out is the edited photo, or else an `error` that says why not."""

    def load_context(self, context: PythonModelContext) -> None:
        self.bundle, self.dropped = context.artifacts["bundle"], _Dropped()

    @cached_property
    def editor(self) -> "facialgan.FaceEditor":
        return facialgan.FaceEditor.load(self.bundle)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """MLflow fills in every parameter that the caller left out."""
        self.dropped.refuse()
        given = [
            option for option in PLAIN if option.default is not None or params[option.name] != TYPES[option.kind][1]
        ]
        options = {option.name: _plain(option, params[option.name]) for option in given}
        for option in PER_PART:
            options[option.name] = {part: _of_part(option, part, params) for part in self.editor.parts}
        return pd.DataFrame([self._edit(row, options, params["format"]) for row in model_input.to_dict("records")])

    def _edit(self, row: dict[str, Any], options: dict[str, Any], kind: str) -> dict[str, Any]:
        # Only bytes go on: the editor would take text for the name of a file on the server.
        files = {name: bytes(value) for name, value in row.items() if isinstance(value, bytes | bytearray) and value}
        try:
            result = self.editor.edit(**{"photo": b"", **files, **options})
            image = result.encode(kind)
        except InputError as error:
            return {"image": b"", "domain": "", "notice": "", "error": str(error)}
        return {"image": image, "domain": result.domain, "notice": " ".join(result.notices), "error": ""}


def _plain(option: Option, value: Any) -> Any:
    """A parameter has one type: 0 stands for an option's word, and commas part a list."""
    return value.split(",") if option.kind is list else option.word if option.word and value == 0 else value


def _of_part(option: Option, part: str, params: dict[str, Any]) -> Any:
    value = params[f"{option.name}_{part}"]
    return [value * params[f"{axis}_{part}"] for axis in option.kind.axes] or value


set_model(FaceEditorModel())
