"""What the page can ask for. It sends its whole state each time, so the server remembers nothing but photos."""

import base64
import shlex
from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import Base64Bytes, BaseModel

from facialgan import masks
from facialgan.editing.blending import paste
from facialgan.editing.changes import Look, Reshape
from facialgan.editing.face_editor import FaceEditor
from facialgan.editing.output import encode
from facialgan.editor.guard import UPLOAD_LIMIT
from facialgan.editor.shelf import Shelf, Upload
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import PALETTE, PARTS, SKIN

THUMBNAIL = 128  # pixels
SAMPLE = "sample.png"

View = Literal["face", "whole", "thumbnail"]
Download = Literal["edited.png", "mask.png", "source-mask.png", "sample.png"]


class State(BaseModel):
    """A style is the token of a reference photo, a seed, or null for the photo's own."""

    photo: str
    labels: Base64Bytes | None = None  # as painted, a byte per pixel of the crop; the sliders apply to these
    scale: dict[str, float] = {}
    shift: dict[str, tuple[float, float]] = {}
    smile: float = 0.0
    style: str | int | None = None
    second: str | int | None = None
    blend: float = 0.0
    domain: str | None = None


class Studio:
    """Not thread-safe: the app calls it from one thread."""

    def __init__(self, editor: FaceEditor, sample: tuple[Image.Image, masks.Labels], model: str | None = None) -> None:
        """`sample` is an aligned drawing and its mask. `model` is what `facialgan edit --model` calls this one."""
        if editor.engine.segmenter is None:
            raise InputError("The editor needs a model with a segmenter. Import it again with --segmenter MODEL.")
        self.editor, self.sample, self.model, self.shelf = editor, sample, model, Shelf()
        self.drawn = editor.provenance.get("preset") == "demo"

    def describe(self) -> dict[str, Any]:
        return {
            "size": self.editor.size,
            "domains": self.editor.domains,
            "drawn": self.drawn,
            "parts": PARTS,
            "skin": SKIN,
            "palette": PALETTE,
            "ranges": {"scale": masks.SCALE_RANGE, "shift": masks.SHIFT_RANGE, "smile": masks.SMILE_RANGE},
            "uploadLimit": UPLOAD_LIMIT,
        }

    def open_sample(self) -> dict[str, Any]:
        image, labels = self.sample
        mask = None if self.drawn else labels_image(labels)  # a segmenter of photos cannot read a drawing
        return self._hold(Upload(self.editor.open(image, aligned=True, mask=mask), SAMPLE))

    def open(self, content: bytes, name: str, aligned: bool, face: int) -> dict[str, Any]:
        return self._hold(Upload(self.editor.open(content, aligned=aligned, face=face, name=name), name, face))

    def read_mask(self, token: str, content: bytes) -> dict[str, str]:
        portrait = self.shelf.get(token).portrait
        return {"labels": _text(portrait.labels_of(self.editor.read_mask(content, portrait)).tobytes())}

    def preview(self, state: State, view: View) -> dict[str, str]:
        upload = self.shelf.get(state.photo)
        target, look = self._target(state, upload), self._look(state)
        patch = self.editor.generate(upload.portrait, target, look)
        if view == "thumbnail":
            return {"picture": _data_url(Image.fromarray(patch.pixels).resize((THUMBNAIL, THUMBNAIL)))}
        picture = paste(*(upload.face_view if view == "face" else upload.whole_view), patch)
        return {"picture": _data_url(picture), "labels": _text(target.tobytes()), "command": self._command(state)}

    def download(self, state: State, what: Download) -> bytes:
        upload = self.shelf.get(state.photo)
        portrait = upload.portrait
        if what == SAMPLE:
            return encode(self.sample[0], "PNG")
        if what == "source-mask.png":
            return encode(self.editor.segment(portrait), "PNG")
        mask = labels_image(portrait.mask_of(self._target(state, upload)))
        if what == "mask.png":
            return encode(mask, "PNG")
        # From the mask as it is downloaded, by the steps of `facialgan edit`, so that a replay is the same picture.
        return self.editor.apply(portrait, self._look(state), Reshape(), mask).encode()

    def _hold(self, upload: Upload) -> dict[str, Any]:
        portrait = upload.portrait
        return {
            "name": upload.name,
            "faces": portrait.faces,
            "domain": self.editor.domains[portrait.domain],
            "labels": _text(portrait.labels.tobytes()),
            "views": {"face": _data_url(upload.face_view[0]), "whole": _data_url(upload.whole_view[0])},
            "notices": portrait.notices,
            "token": self.shelf.put(upload),
        }

    def _target(self, state: State, upload: Upload) -> masks.Labels:
        labels = upload.portrait.labels
        if state.labels is not None:
            if len(state.labels) != labels.size or (painted := np.frombuffer(state.labels, np.uint8)).max() > SKIN:
                raise InputError(f"The painted mask must be {labels.size} classes from 0 to {SKIN}.")
            labels = painted.reshape(labels.shape)
        return Reshape(state.scale, state.shift, state.smile).apply(labels)

    def _look(self, state: State) -> Look:
        first, second = (self.shelf.get(s).portrait if isinstance(s, str) else s for s in (state.style, state.second))
        return Look(first, second, state.blend, self.editor.domain_index(state.domain))

    def _command(self, state: State) -> str:
        """The command line that makes the downloaded picture from the downloaded mask."""
        upload = self.shelf.get(state.photo)
        words = ["facialgan", "edit", _as_file(upload.name), "--mask", "mask.png"]
        words += ["--model", self.model] if self.model else []
        words += ["--aligned"] * upload.portrait.aligned
        words += ["--face", str(upload.face)] * (upload.face != 1)
        words += ["--source-mask", "source-mask.png"] * (upload.portrait.given_mask is not None)
        for prefix, style in [("--", state.style), *[("--blend-", state.second)] * bool(state.blend)]:
            if isinstance(style, int):
                words += [f"{prefix}seed", str(style)]
            elif style is not None:
                reference = self.shelf.get(style)
                words += [f"{prefix}reference", _as_file(reference.name)]
                if reference.portrait.aligned != upload.portrait.aligned:
                    words.append("--reference-aligned" if reference.portrait.aligned else "--reference-unaligned")
        words += ["--blend", str(state.blend)] * bool(state.blend)
        words += ["--domain", str(state.domain)] * (state.domain is not None)
        return shlex.join([*words, "-o", "replayed.png"])


def _as_file(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _data_url(image: Image.Image) -> str:
    return f"data:image/jpeg;base64,{_text(encode(image, 'JPEG', quality=92))}"
