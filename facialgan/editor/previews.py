"""Pictures of a window of the edited photo, at the screen's resolution, which are much quicker than the download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from facialgan.editing.alignment import Box
from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import Edit
from facialgan.editing.composite import composite
from facialgan.editing.render import render
from facialgan.editor.state import Window
from facialgan.editor.upload import Upload

LAYERS_KEPT = 12


@dataclass(frozen=True, eq=False)
class Rendered:
    asked: object  # what the page sent for it
    edit: Edit
    output: Any


class Previews:
    """Of one photo. Each face's latest edit is kept, so neither another face's slider nor a zoom renders it again."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self._latest: dict[int, Rendered] = {}
        self._finished: tuple[object, Image.Image] | None = None
        self._kept: dict[tuple[Any, ...], Image.Image] = {}  # the least recently used first

    @property
    def cost(self) -> int:
        return 4 * self._finished[1].width * self._finished[1].height if self._finished else 0

    def rendered(self, number: int, asked: object, plan: Callable[[], Edit], aside: bool) -> Rendered:
        if (latest := self._latest.get(number)) is None or latest.asked != asked:
            edit = plan()
            latest = Rendered(asked, edit, *render(self.upload.editor.engine, [edit]))
            if not aside:
                self._latest[number] = latest
        return latest

    def finished(self, asked: object, make: Callable[[], Image.Image]) -> Image.Image:
        if self._finished is None or self._finished[0] != asked:
            self._finished = asked, make()
        return self._finished[1]

    def box(self, window: Window) -> Box:
        """What the photo has of it, and never empty."""
        size = self.upload.first.photo.size
        left, top = (min(max(edge, 0), side - 1) for edge, side in zip(window.box[:2], size, strict=True))
        return left, top, min(max(window.box[2], left + 1), size[0]), min(max(window.box[3], top + 1), size[1])

    def picture(self, faces: Sequence[Rendered], window: Window) -> tuple[Image.Image, Box]:
        """With the box that it shows. An aligned photo is one face, and is always shown whole."""
        first = self.upload.first
        box = (0, 0, *first.photo.size) if first.aligned else self.box(window)
        width, height = np.maximum(np.rint(np.subtract(box[2:], box[:2]) * window.scale), 1).astype(int).tolist()
        bare = tuple(face.edit.portrait for face in faces if face.edit.portrait.unspectacled)
        return self._layers(tuple(faces), bare, box, (width, height)), box

    def _layers(self, *key: Any) -> Image.Image:
        picture = self._kept.pop(key, None) or self._layered(*key)
        self._kept = dict([*self._kept.items(), (key, picture)][-LAYERS_KEPT:])
        return picture

    def _layered(
        self, faces: tuple[Rendered, ...], bare: tuple[Portrait, ...], box: Box, size: tuple[int, int]
    ) -> Image.Image:
        """The photo, then each pair of glasses taken off, then each edit. What lies under the top layer is kept."""
        if faces:
            edit, (across, down) = faces[-1].edit, np.subtract(box[2:], box[:2]) / size
            matrix = edit.portrait.matrix @ np.array([[across, 0, box[0]], [0, down, box[1]], [0, 0, 1]])
            return composite(edit, faces[-1].output, (self._layers(faces[:-1], bare, box, size), matrix))
        picture = (bare[-1] if bare else self.upload.first).photo.resize(size, box=box, reducing_gap=2.0)
        if len(bare) < 2:
            return picture
        changed = (np.asarray(picture) != self._layers((), (), box, size)).any(2)
        return Image.composite(picture, self._layers((), bare[:-1], box, size), Image.fromarray(changed))
