"""What the page can ask for. It sends its whole state each time, so the server remembers nothing but photos."""

import base64
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import Base64Bytes, BaseModel, create_model

from facialgan import masks
from facialgan.editing.changes import Edit
from facialgan.editing.composite import composite
from facialgan.editing.face_editor import FaceEditor
from facialgan.editing.output import encode
from facialgan.editing.render import render
from facialgan.editing.request import OPTIONS, EditRequest, Option, PerPart, Picture
from facialgan.editor.guard import UPLOAD_LIMIT
from facialgan.editor.shelf import Shelf, Upload
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import BACKGROUND, CELEBAMASK, MOUTH, PALETTE, SKIN, Labels, Scheme
from facialgan.warping.anatomy import SIDE
from facialgan.warping.reshape import OPENING_RANGE

THUMBNAIL = 128  # pixels
SAMPLE = "sample.png"
SETTLED = ("mask", "source_mask", "source_domain", "aligned", "reference_aligned", "face")  # when a photo is opened

View = Literal["face", "whole", "thumbnail"]
Download = Literal["edited.png", "mask.png", "source-mask.png", "sample.png"]


def _field(option: Option) -> tuple[Any, Any]:
    """A picture is the token of a photo that the page has sent."""
    if isinstance(option.kind, PerPart):
        return dict[str, float | tuple[float, ...]], {}
    kind = str if option.kind is Path else list[str] if option.kind is list else option.kind
    return kind | None if option.default is None else kind, option.default


class _Painting(BaseModel, extra="forbid"):
    photo: str
    labels: Base64Bytes | None = None  # as painted, a byte per pixel of the fine crop; the sliders apply to these


_OPTIONS: dict[str, Any] = {option.name: _field(option) for option in OPTIONS if option.name not in SETTLED}
State: Any = create_model("State", __base__=_Painting, **_OPTIONS)


class Studio:
    """Not thread-safe: the app calls it from one thread."""

    def __init__(self, editor: FaceEditor, sample: tuple[Image.Image, Labels], model: str | None = None) -> None:
        """`sample` is an aligned drawing and its mask. `model` is what `facialgan edit --model` calls this one."""
        if editor.engine.segmenter is None:
            raise InputError("The editor needs a model with a segmenter. Import it again with --segmenter MODEL.")
        self.editor, self.sample, self.model, self.shelf = editor, sample, model, Shelf()
        self.drawn = editor.provenance.get("preset") == "demo"

    def describe(self) -> dict[str, Any]:
        scheme, painters = self.editor.scheme, self.editor.engine.painters
        brushes = {name: scheme.numbers[name] for name in self.editor.parts if name in scheme.numbers}
        ranges = {"scale": masks.SCALE_RANGE, "shift": masks.SHIFT_RANGE, "smile": masks.SMILE_RANGE}
        return {
            "size": self.editor.size,
            "side": SIDE,
            "domains": self.editor.domains,
            "drawn": self.drawn,
            "parts": self.editor.parts,
            "shown": list(brushes.values()),
            "brushes": _brushes(scheme, brushes),
            "opens": "teeth" in painters,
            "removes": "glasses" in painters,
            "palette": PALETTE,
            "ranges": ranges | {"opening": OPENING_RANGE},
            "uploadLimit": UPLOAD_LIMIT,
        }

    def open_sample(self) -> dict[str, Any]:
        image, labels = self.sample
        labels = labels if labels.max() < len(self.editor.scheme.parts) else CELEBAMASK.merge(labels)
        mask = None if self.drawn else labels_image(labels)  # a segmenter of photos cannot read a drawing
        return self._hold(Upload(self.editor.open(image, EditRequest(aligned=True, source_mask=mask)), SAMPLE))

    def open(self, content: bytes, name: str, aligned: bool, face: int) -> dict[str, Any]:
        return self._hold(Upload(self.editor.open(content, EditRequest(aligned=aligned, face=face), name), name, face))

    def read_mask(self, token: str, content: bytes) -> dict[str, str]:
        portrait = self.shelf.get(token).portrait
        return {"labels": _text(portrait.labels_of(portrait.read_mask(content)).tobytes())}

    def preview(self, state: State, view: View) -> dict[str, str]:
        upload, edit = self.shelf.get(state.photo), self._edit(state)
        (generated,) = render(self.editor.engine, [edit])
        picture = composite(edit, generated, upload.view(edit.portrait, view == "whole"))
        if view == "thumbnail":
            return {"picture": _data_url(picture.resize((THUMBNAIL, THUMBNAIL)))}
        return {"picture": _data_url(picture), "command": self._command(state)}

    def download(self, state: State, what: Download) -> bytes:
        portrait = self.shelf.get(state.photo).portrait
        if what == SAMPLE:
            return encode(self.sample[0], "PNG")
        if what == "source-mask.png":
            return encode(self.editor.segment(portrait), "PNG")
        painted = self._painted(state)
        mask = labels_image(portrait.mask_of(portrait.anatomy.labels if painted is None else painted))
        if what == "mask.png":
            return encode(mask, "PNG")
        # From the mask as it is downloaded, by the steps of `facialgan edit`, so that a replay is the same picture.
        return self.editor.edit(portrait, replace(self._request(state), mask=mask)).encode()

    def _hold(self, upload: Upload) -> dict[str, Any]:
        portrait = upload.portrait
        return {
            "name": upload.name,
            "faces": portrait.faces,
            "domain": self.editor.domains[portrait.domain],
            "labels": _text(portrait.anatomy.labels.tobytes()),
            "views": {view: _data_url(upload.view(portrait, view == "whole")[0]) for view in ("face", "whole")},
            "notices": portrait.notices,
            "token": self.shelf.put(upload),
        }

    def _request(self, state: State, picture: Callable[[Upload], Picture] = lambda one: one.portrait) -> EditRequest:
        request = EditRequest(**state.model_dump(include=set(_OPTIONS)))
        tokens = {name: getattr(request, name) for name in ("reference", "blend_reference")}
        return replace(request, **{name: picture(self.shelf.get(token)) for name, token in tokens.items() if token})

    def _edit(self, state: State) -> Edit:
        return self.editor.plan(self.shelf.get(state.photo).portrait, self._request(state), self._painted(state))

    def _painted(self, state: State) -> Labels | None:
        if state.labels is None:
            return None
        painted, parts = np.frombuffer(state.labels, np.uint8), len(self.editor.scheme.parts)
        if len(painted) != SIDE**2 or painted.max() >= parts:
            raise InputError(f"The painted mask must be {SIDE**2} classes from 0 to {parts - 1}.")
        return painted.reshape(SIDE, SIDE)

    def _command(self, state: State) -> str:
        """The command line that makes the downloaded picture from the downloaded mask."""
        upload, references = self.shelf.get(state.photo), self._request(state).pictures
        aligned = upload.portrait.aligned
        request = replace(
            self._request(state, lambda one: _as_file(one.name)),
            mask="mask.png",
            source_mask=None if upload.portrait.given_mask is None else "source-mask.png",
            aligned=aligned,
            reference_aligned=next((one.aligned for one in references if one.aligned != aligned), None),
            face=upload.face,
        )
        model = ["--model", self.model] if self.model else []
        return shlex.join(
            ["facialgan", "edit", _as_file(upload.name), *request.arguments(), *model, "-o", "replayed.png"]
        )


def _brushes(scheme: Scheme, parts: dict[str, int]) -> list[dict[str, Any]]:
    """For each brush, what it turns each part into. The scheme says what a part grows over, and what it leaves."""
    own, merged = np.arange(len(scheme.parts)), scheme.merge(np.arange(len(scheme.parts), dtype=np.uint8))
    brushes = [
        (name, number, np.where(scheme.under(number) | ((merged == MOUTH) & (merged[number] == MOUTH)), number, own))
        for name, number in parts.items()
    ]
    erased = [scheme.fill(number) if number in parts.values() else number for number in own.tolist()]
    return [
        *({"name": name, "colour": number, "becomes": becomes.tolist()} for name, number, becomes in brushes),
        {"name": "eraser", "becomes": erased},
        {"name": "jaw out", "shows": SKIN, "becomes": np.where(merged == BACKGROUND, SKIN, own).tolist()},
        {"name": "jaw in", "shows": SKIN, "becomes": np.where(own == SKIN, BACKGROUND, own).tolist()},
    ]


def _as_file(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _data_url(image: Image.Image) -> str:
    return f"data:image/jpeg;base64,{_text(encode(image, 'JPEG', quality=92))}"
