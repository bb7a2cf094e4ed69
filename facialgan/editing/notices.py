"""What a user should know about a result, and cannot see from having asked for it."""

from collections.abc import Iterator, Sequence

from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import Edit


def notices_of(edit: Edit, domains: Sequence[str]) -> Iterator[str]:
    portrait = edit.portrait
    yield from portrait.notices
    for style in (style for style, _ in edit.look.shares if isinstance(style, Portrait)):
        yield from style.notices
        if edit.look.domain is None and portrait.findings.engine.segmenter and style.domain != edit.domain:
            own, other = domains[edit.domain], domains[style.domain]
            yield f"The photo stays {own}. To follow the reference, ask for the domain {other}."
    if not edit.restyles:
        yield from _of_reshaping(edit)


def _of_reshaping(edit: Edit) -> Iterator[str]:
    portrait, anatomy, deformation = edit.portrait, edit.portrait.anatomy, edit.deformation
    if deformation.field is None and not portrait.unspectacled:
        yield "Nothing changed: the style is the photo's own, and no part has a new shape."
    for part in edit.reshape.parts:
        if part != "jaw" and not anatomy.pieces["mouth" if part == "lips" else part]:
            yield f"{portrait.name}: the {part} cannot be seen on face {portrait.number}, and stayed."
    for part, pieces in anatomy.pieces.items():
        if len(pieces) != len(edit.wanted.pieces[part]):
            yield f"A mask can move and resize the {part}, but only a restyle can add or take away a part."
    if (edit.reshape.open_mouth or edit.reshape.smile) and anatomy.lips and anatomy.lips_are_held:
        yield f"{portrait.name}: something lies across the mouth, so the lips stay as far apart as they were."
