"""The options of an edit. Python's keywords, the command line, serving and the browser editor are all made from them.

It imports nothing heavy, since `--help` reads it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from facialgan.errors import InputError

Picture = Any  # a path, bytes or a PIL image; a reference may also be a Portrait

ALL = "all"  # of the faces, or of a style
TAKES = ("hair", "hair_colour", "makeup", "skin", "backdrop", ALL)


@dataclass(frozen=True)
class PerPart:
    """The kind of an option that gives numbers for each of some parts."""

    example: str
    neutral: float | tuple[float, ...]
    axes: tuple[str, ...] = ()  # the names of two numbers that may be given in place of one

    def parse(self, flag: str, texts: Iterable[str]) -> dict[str, Any]:
        """Read each `part=number,number`. Where there are `axes`, one number may stand for both."""
        values = {}
        for text in texts:
            part, _, given = text.partition("=")
            try:
                numbers = tuple(map(float, given.split(",")))
            except ValueError:
                numbers = ()
            if len(numbers) != 2 and not (len(numbers) == 1 and self.axes):
                raise InputError(f"{flag} {text} cannot be read. Write it like {flag} {self.example}.")
            values[part] = numbers if len(numbers) > 1 else numbers[0]
        return values


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    kind: Any  # Path for a picture, a PerPart, list for any number of words, or a plain type
    help: str
    opposite: str = ""  # the flag that says no, where that differs from saying nothing
    word: str = ""  # one that may be given in place of a number

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def parse(self, given: Any) -> Any:
        """From what a command line has for it."""
        if isinstance(self.kind, PerPart):
            return self.kind.parse(self.flag, given or ())
        if self.word and given != self.word:
            try:
                return self.kind(given)
            except ValueError as error:
                raise InputError(f"{self.flag} {given} cannot be read. It is a number, or {self.word}.") from error
        return given


def option_of(kind: Any, help: str, default: Any = None, **more: str) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help, **more})


@dataclass(frozen=True)
class EditRequest:
    """With no style and no other domain, the photo's own pixels are moved."""

    reference: Picture = option_of(Path, "Take the style of this photo.")
    seed: int | None = option_of(int, "Take a random style.")
    blend_reference: Picture = option_of(Path, "Blend in the style of this photo.")
    blend_seed: int | None = option_of(int, "Blend in a random style.")
    blend: float | None = option_of(float, "The share of the second style, or else of the photo's own.")
    take: Sequence[str] | None = option_of(list, f"What comes from the style: {', '.join(TAKES)}. By default, hair.")
    strength: float = option_of(float, "How far a restyle goes, from 0 to 1.", 1.0)
    domain: str | None = option_of(str, "The result's domain. By default, the photo's own.")
    mask: Picture = option_of(Path, "The new shape: a mask from `segment`, repainted.")
    scale: Mapping[str, float | Sequence[float]] | None = option_of(
        PerPart("mouth=1.2", 1.0, ("width", "height")), "Resize a part. With nose=0.85,1, its width and its height."
    )
    shift: Mapping[str, Sequence[float]] | None = option_of(
        PerPart("nose=0,0.02", (0.0, 0.0)), "Move a part right and down, in shares of the crop."
    )
    smile: float = option_of(float, "From -1 to 1.", 0.0)
    open_mouth: float = option_of(float, "From -1, which closes it, to 1.", 0.0)
    remove: Sequence[str] | None = option_of(list, "Take off: glasses.")
    source_mask: Picture = option_of(Path, "The photo's own mask, instead of the segmenter's.")
    source_domain: str | None = option_of(str, "The photo's own domain, instead of the predicted one.")
    aligned: bool = option_of(bool, "The photo is already a CelebA-HQ crop, or a drawn face.", False)
    reference_aligned: bool | None = option_of(bool, "By default, as the photo is.", opposite="--reference-unaligned")
    face: int | str = option_of(int, "Which face, counting from the largest, or all.", 1, word=ALL)

    @property
    def pictures(self) -> list[Picture]:
        return [
            value for option in OPTIONS if option.kind is Path and (value := getattr(self, option.name)) is not None
        ]

    def arguments(self) -> Iterator[str]:
        """As `facialgan edit` takes them. The pictures must be paths."""
        for option in OPTIONS:
            if (value := getattr(self, option.name)) == option.default:
                continue
            if option.kind is bool:
                yield option.flag if value else option.opposite
            elif isinstance(option.kind, PerPart):
                for part, numbers in value.items():
                    text = ",".join(map(str, numbers)) if isinstance(numbers, Sequence) else numbers
                    yield f"{option.flag}={part}={text}"
            elif option.kind is list:
                yield from (f"{option.flag}={word}" for word in value)
            else:
                yield from (option.flag, str(value))


OPTIONS = tuple(Option(item.name, item.default, **item.metadata) for item in fields(EditRequest))
