"""The served model. MLflow keeps this file's source and runs it beside a copy of `facialgan`: no pickle."""

import io
from functools import cached_property
from typing import Any

import pandas as pd
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from PIL import Image

import facialgan
from facialgan.errors import InputError
from facialgan.labels import PARTS

FILES = ("reference", "blend_reference", "mask", "source_mask")
# MLflow's parameters cannot be null, so these values stand for "not given".
UNSET = {"domain": "", "source_domain": "", "seed": -1, "blend_seed": -1, "blend": -1.0}
TYPES = {str: "string", int: "long", float: "double"}

SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("binary", "photo"), *(ColSpec("binary", name, required=False) for name in FILES)]),
    outputs=Schema([ColSpec("binary", "image"), *(ColSpec("string", name) for name in ("domain", "notice", "error"))]),
    params=ParamSchema(
        [
            *(ParamSpec(name, TYPES[type(value)], value) for name, value in UNSET.items()),
            ParamSpec("smile", "double", 0.0),
            *(ParamSpec(f"scale_{part}", "double", 1.0) for part in PARTS),
            *(ParamSpec(f"shift_{part}", "double", [0.0, 0.0], (-1,)) for part in PARTS),
            ParamSpec("aligned", "boolean", False),
            ParamSpec("face", "long", 1),
            ParamSpec("format", "string", "png"),
        ]
    ),
)


def example() -> tuple[pd.DataFrame, dict[str, Any]]:
    """A plain square, declared aligned, so that trying the example needs no detector."""
    Image.new("RGB", (32, 32), "tan").save(file := io.BytesIO(), "PNG")
    return pd.DataFrame({"photo": [file.getvalue()]}), {"aligned": True, "seed": 1}


class FaceEditorModel(PythonModel):
    """A row in is an encoded photo. A row out is the edited photo, or else an `error` that says why not."""

    def load_context(self, context: PythonModelContext) -> None:
        self.bundle = context.artifacts["bundle"]

    @cached_property
    def editor(self) -> "facialgan.FaceEditor":
        return facialgan.FaceEditor.load(self.bundle)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """MLflow fills in every parameter that the caller left out."""
        options = {name: value for name, value in (params or {}).items() if value != UNSET.get(name)}
        for change in ("scale", "shift"):
            options[change] = {part: options.pop(f"{change}_{part}") for part in PARTS}
        kind = options.pop("format")
        return pd.DataFrame([self._edit(row, options, kind) for row in model_input.to_dict("records")])

    def _edit(self, row: dict[str, Any], options: dict[str, Any], kind: str) -> dict[str, Any]:
        # Only bytes go on: the editor would take text for the name of a file on the server.
        files = {name: bytes(value) for name, value in row.items() if isinstance(value, bytes | bytearray) and value}
        try:
            result = self.editor.edit(**{"photo": b"", **files, **options})
            image = result.encode(kind)
        except InputError as error:
            return {"image": b"", "domain": "", "notice": "", "error": str(error)}
        return {"image": image, "domain": result.domain, "notice": " ".join(result.notices), "error": ""}


set_model(FaceEditorModel())
