"""The third step of an edit: the restyle, in the generator's frame."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from facialgan.editing.alignment import Matrix
from facialgan.editing.changes import Edit
from facialgan.editing.collaging import collaged
from facialgan.editing.engine import Engine
from facialgan.editing.generators import Finisher
from facialgan.editing.tone import Tone
from facialgan.editing.translating import translated


class Restyle(Protocol):
    def onto(self, photo: Image.Image, matrix: Matrix, tone: Tone | None) -> Image.Image:
        """A new picture. `matrix` takes the photo, or a view of it, to the crop."""


def render(engine: Engine, edits: Sequence[Edit]) -> list[Restyle | None]:
    """None for an edit that does not restyle: it moves the photo's own pixels."""
    if not (asked := [edit for edit in edits if edit.restyles]):
        return [None] * len(edits)
    generator = engine.generator
    restyles = collaged(generator, asked) if isinstance(generator, Finisher) else translated(generator, asked)
    found = dict[Edit, Restyle](zip(asked, restyles, strict=True))
    return [found.get(edit) for edit in edits]
