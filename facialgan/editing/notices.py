"""What a user should know about a result, and cannot see from having asked for it."""

from collections.abc import Iterator, Sequence

from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import Edit
from facialgan.editing.request import ALL
from facialgan.restyling.dyeing import dye_of

OTHER_POSE = 0.25  # a difference of `Face.turn`


def notices_of(edit: Edit, domains: Sequence[str]) -> Iterator[str]:
    portrait, regional = edit.portrait, edit.portrait.findings.engine.regional
    yield from portrait.notices
    for reference in (style for style, _ in edit.look.shares if isinstance(style, Portrait)):
        yield from reference.notices
        yield from _of_regions(edit, reference) if regional else _of_domains(edit, reference, domains)
    if edit.restyles and edit.look.shares != [(None, 1)]:
        yield from _of_the_photo(edit)
    if regional or not edit.restyles:
        yield from _of_reshaping(edit)


def _of_domains(edit: Edit, reference: Portrait, domains: Sequence[str]) -> Iterator[str]:
    if edit.look.domain is None and edit.portrait.findings.engine.segmenter and reference.domain != edit.domain:
        own, other = domains[edit.domain], domains[reference.domain]
        yield f"The photo stays {own}. To follow the reference, ask for the domain {other}."


def _of_regions(edit: Edit, reference: Portrait) -> Iterator[str]:
    take = edit.look.take
    turns = [one.found[one.number - 1].turn for one in (edit.portrait, reference) if one.found]
    if take & {"hair", ALL} and len(turns) == 2 and abs(turns[0] - turns[1]) > OTHER_POSE:
        yield f"{reference.name} shows a head from another angle than the photo, so its hair may sit badly."
    if "hair_colour" in take and not take & {"hair", ALL} and dye_of(reference.surroundings.person) is None:
        yield f"{reference.name} shows too little hair to take a colour from."


def _of_the_photo(edit: Edit) -> Iterator[str]:
    portrait, take = edit.portrait, edit.look.take
    if not portrait.findings.engine.regional or "hair" not in portrait.scheme.present:
        if not portrait.aligned:
            yield "This model cannot tell regions apart, so it restyles all that is around the face."
        return
    person = portrait.surroundings.person
    if take & {"hair", ALL} and not (portrait.aligned and ALL in take) and person.shape("hat").any():
        yield f"{portrait.name}: the hat stays on, and the new hair shows only below it."
    if take == {"hair_colour"} and dye_of(person) is None:
        yield f"{portrait.name} shows too little hair to colour."
    if take & {"backdrop", ALL} and not portrait.aligned and person.rim.any():
        yield f"{portrait.name}: beyond the head and shoulders, the new backdrop fades into the old."


def _of_reshaping(edit: Edit) -> Iterator[str]:
    portrait, anatomy, deformation = edit.portrait, edit.portrait.anatomy, edit.deformation
    if deformation.field is None and not portrait.unspectacled and not edit.restyles:
        yield "Nothing changed: the style is the photo's own, and no part has a new shape."
    for part in edit.reshape.parts:
        if part != "jaw" and not anatomy.pieces["mouth" if part == "lips" else part]:
            yield f"{portrait.name}: the {part} cannot be seen on face {portrait.number}, and stayed."
    for part, pieces in anatomy.pieces.items():
        if len(pieces) != len(edit.wanted.pieces[part]):
            yield f"A mask can move and resize the {part}, but not add or take away a part."
    if (edit.reshape.open_mouth or edit.reshape.smile) and anatomy.lips and anatomy.lips_are_held:
        yield f"{portrait.name}: something lies across the mouth, so the lips stay as far apart as they were."
