"""The third step of an edit: the generator's picture of the crop."""

from collections.abc import Sequence

import torch
from torch import Tensor

from facialgan.editing.changes import Edit
from facialgan.editing.engine import Engine
from facialgan.editing.locate import Pixels

CONTENTS_KEPT = 2  # the editor alternates between the painted shape and the unedited one of its thumbnails


def render(engine: Engine, edits: Sequence[Edit]) -> list[Pixels | None]:
    """None for an edit that does not restyle: it moves the photo's own pixels."""
    restyling = [edit for edit in edits if edit.restyles]
    pictures = dict(zip(restyling, _generate(engine, restyling) if restyling else [], strict=True))
    return [pictures.get(edit) for edit in edits]


def _generate(engine: Engine, edits: Sequence[Edit]) -> list[Pixels]:
    """A face is encoded once for each shape, however many styles follow."""
    contents = {edit: edit.portrait.contents.get(edit.target.tobytes(), ()) for edit in edits}
    if new := [edit for edit in edits if not contents[edit]]:
        crops, sources = [edit.portrait.crop for edit in new], [edit.portrait.labels for edit in new]
        contents.update(zip(new, engine.contents(crops, sources, [edit.target for edit in new]), strict=True))
    for edit in new:
        latest = [*edit.portrait.contents.items(), (edit.target.tobytes(), contents[edit])]
        edit.portrait.contents = dict(latest[-CONTENTS_KEPT:])
    return engine.paint([contents[edit] for edit in edits], [_style(engine, edit) for edit in edits])


def _style(engine: Engine, edit: Edit) -> Tensor:
    tables = [
        share * (engine.random_styles(style) if isinstance(style, int) else (style or edit.portrait).styles)
        for style, share in edit.look.shares
    ]
    style, portrait, strength = torch.stack(tables).sum(0)[edit.domain], edit.portrait, edit.look.strength
    return style if strength == 1 else portrait.styles[portrait.domain].lerp(style, strength)
