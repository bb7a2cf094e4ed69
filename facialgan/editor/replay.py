"""The download, made by the very steps of the command lines that the page shows for it."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from facialgan.editing.analyse import Portrait
from facialgan.editing.output import Edited
from facialgan.editing.request import ALL, EditRequest
from facialgan.editor.state import REFERENCES
from facialgan.editor.upload import Upload
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import Labels


@dataclass(frozen=True, eq=False)
class Mask:
    upload: Upload
    number: int  # of its face
    labels: Labels

    @cached_property
    def name(self) -> str:
        """Another mask has another name, so a browser never numbers it and a command never finds an older one."""
        face = self.upload.face(self.number)
        digest = hashlib.sha256(self.labels.tobytes() + face.matrix.tobytes()).hexdigest()[:6]
        stem = re.sub(r"[^\w-]+", "_", PurePath(self.upload.name).stem)[:40].strip("_-")  # as any browser saves it
        return f"{stem or 'photo'}-mask-{digest}.png"

    @property
    def image(self) -> Image.Image:
        return labels_image(self.upload.face(self.number).mask_of(self.labels))


@dataclass(frozen=True)
class Step:
    """One face's edit. The request's references are portraits, and its masks are `Mask`s."""

    number: int
    request: EditRequest

    @property
    def masks(self) -> dict[str, Mask]:
        return {name: mask for name in ("source_mask", "mask") if (mask := getattr(self.request, name))}


def edited(upload: Upload, steps: Sequence[Step]) -> Edited:
    steps = steps or [Step(1, EditRequest())]
    *_, portrait = _portraits(upload, steps)
    return _apply(upload, portrait, steps[-1])


def commands(upload: Upload, steps: Sequence[Step], model: str | None) -> str:
    """One for each edited face. Each edits the output of the one before."""
    steps, lines, photo = steps or [Step(1, EditRequest())], [], _as_file(upload.name)
    for step, portrait in zip(steps, _portraits(upload, steps), strict=True):
        references = {name: one for name in REFERENCES if (one := getattr(step.request, name))}
        cropped = any(one.aligned for one in references.values()) if references else portrait.aligned
        files: dict[str, Any] = {name: _as_file(one.name) for name, one in (references | step.masks).items()}
        request = replace(
            step.request,
            **files,
            aligned=portrait.aligned,
            reference_aligned=None if cropped == portrait.aligned else cropped,
            face=portrait.number,
        )
        out = "replayed.png" if step is steps[-1] else f"replayed-{step.number}.png"
        options = [*request.arguments(), *(["--model", model] if model else [])]
        lines.append(shlex.join(["facialgan", "edit", photo, *options, "-o", out]))
        photo = out
    return " &&\n".join(lines)


def _portraits(upload: Upload, steps: Sequence[Step]) -> Iterator[Portrait]:
    """Each step's face, in the picture that the steps before it have made."""
    yield (portrait := upload.face(steps[0].number))
    for done, step in pairwise(steps):
        image = _apply(upload, portrait, done).image
        yield (portrait := _found_again(upload, image, step))


def _found_again(upload: Upload, image: Image.Image, step: Step) -> Portrait:
    """Faces are numbered by their size, which an edit can change. So this one is known by its place."""
    editor, place = upload.editor, upload.first.found[step.number - 1]
    found = editor.open(image, EditRequest(face=ALL), upload.name).found
    reaches = [place.reach(face.points.mean(0)) for face in found]
    if min(reaches) > 1:
        raise InputError(f"Face {step.number} cannot be found once the faces before it are edited. Edit them less.")
    own = step.masks["source_mask"].image if "source_mask" in step.masks else None
    return editor.open(image, EditRequest(face=int(np.argmin(reaches)) + 1, source_mask=own), upload.name)


def _apply(upload: Upload, portrait: Portrait, step: Step) -> Edited:
    mask = step.masks["mask"].image if "mask" in step.masks else None
    return upload.editor.edit(portrait, replace(step.request, mask=mask, source_mask=None))


def _as_file(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name
