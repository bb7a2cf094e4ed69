"""Pictures of a window of the edited photo, at the screen's resolution, which are much quicker than the download."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from facialgan.editing.alignment import Box
from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import Edit
from facialgan.editing.composite import composite
from facialgan.editing.render import render
from facialgan.editor.state import Window
from facialgan.editor.upload import Upload

WINDOWS_KEPT = 6


class Rendered(NamedTuple):
    asked: object  # what the page sent for it
    edit: Edit
    output: Any


class Previews:
    """Of one photo. Each face's latest edit is kept, so neither another face's slider nor a zoom renders it again."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self._latest: dict[int, Rendered] = {}
        self._finished: tuple[object, Image.Image] | None = None
        self._cut = lru_cache(WINDOWS_KEPT)(_cut)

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
        extent = np.subtract(box[2:], box[:2])
        width, height = np.maximum(np.rint(extent * window.scale), 1).astype(int).tolist()
        picture = original = self._cut(first, box, (width, height))
        for face in faces:
            if face.edit.portrait.unspectacled:
                bare = self._cut(face.edit.portrait, box, (width, height))
                picture = Image.composite(bare, picture, Image.fromarray((np.asarray(bare) != original).any(2)))
        to_photo = np.array([[extent[0] / width, 0, box[0]], [0, extent[1] / height, box[1]], [0, 0, 1]])
        for face in faces:
            picture = composite(face.edit, face.output, (picture, face.edit.portrait.matrix @ to_photo))
        return picture, box


def _cut(portrait: Portrait, box: Box, size: tuple[int, int]) -> Image.Image:
    return portrait.photo.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2.0)
