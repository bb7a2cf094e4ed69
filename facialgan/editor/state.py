"""What the page sends. It sends all of its work each time, so the server remembers nothing but pictures."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, create_model

from facialgan.editing.request import OPTIONS, Option, PerPart

SETTLED = ("mask", "source_mask", "source_domain", "aligned", "reference_aligned", "face")  # by the photo itself
REFERENCES = ("reference", "blend_reference")


def _field(option: Option) -> tuple[Any, Any]:
    """A picture is the key of one that the page has sent."""
    if isinstance(option.kind, PerPart):
        return dict[str, float | tuple[float, ...]], {}
    kind = str if option.kind is Path else list[str] if option.kind is list else option.kind
    return kind | None if option.default is None else kind, option.default


class _Painted(BaseModel, extra="forbid"):
    paint: list[NonNegativeInt] | None = None  # as `strokes.runs` gives it; the sliders apply on top of this


FIELDS: dict[str, Any] = {option.name: _field(option) for option in OPTIONS if option.name not in SETTLED}
FaceEdit: Any = create_model("FaceEdit", __base__=_Painted, **FIELDS)


class Work(BaseModel, extra="forbid"):
    photo: str
    faces: dict[PositiveInt, FaceEdit] = {}  # those that are edited, by their numbers


class Window(BaseModel, extra="forbid", frozen=True):
    """A box of the photo, at a scale."""

    box: tuple[int, int, int, int]  # left, top, right, bottom; it may reach beyond the photo
    scale: Annotated[float, Field(gt=0, le=1)]


class Preview(Work):
    window: Window
    exact: bool = False  # the pixels of the download, whatever the window's scale
    aside: bool = False  # of a choice that has not been made, as a thumbnail is
