"""The same edit on many files. A photo that cannot be edited is reported, and the rest go on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from facialgan.editing.output import Edited, format_options, refuse_overwriting
from facialgan.errors import InputError
from facialgan.images import SUFFIXES
from facialgan.progress import progress_bar

NO_MEMORY = re.compile("out of memory|allocate memory|Insufficient memory|bad_alloc")


def plan(photos: Sequence[Path], out: Path, kind: str, other_inputs: Sequence[Path] = ()) -> dict[Path, Path]:
    """The output of each photo. `out` is a file if it is named like a picture, and otherwise a folder."""
    if _is_picture(out) and not out.is_dir():
        if len(photos) > 1 or photos[0].is_dir():
            raise InputError(f"{out} names one picture. For several photos, the output must be a folder.")
        format_options(out.suffix)
        outputs = {photos[0]: out}
    else:
        format_options(kind)
        outputs = _into_folder(_find(photos, out), out, kind.lower().removeprefix("."))
    refuse_overwriting(outputs.values(), [*outputs, *other_inputs])
    return outputs


def edit_all(outputs: dict[Path, Path], edit: Callable[[Path], Edited]) -> dict[str, list[dict[str, Any]]]:
    """With only one photo there is nothing to go on to, so its error is raised."""
    edited, skipped, alone = [], [], len(outputs) == 1
    with progress_bar("Editing", len(outputs), unit="photo", disable=alone) as bar:
        for photo, output in outputs.items():
            try:
                with _within_memory(photo):
                    result = edit(photo)
                    result.save(output)
            except InputError as error:
                if alone:
                    raise
                reason = str(error) if str(photo) in str(error) else f"{photo}: {error}"
                skipped.append({"file": str(photo), "reason": reason})
            else:
                edited.append({"photo": photo, "output": output, "domain": result.domain, "notices": result.notices})
            bar.update()
    return {"edited": edited, "skipped": skipped}


@contextmanager
def _within_memory(photo: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, cv2.error) as error:  # torch and OpenCV have no class for it on a CPU
        if not isinstance(error, MemoryError) and not NO_MEMORY.search(str(error)):
            raise
        raise InputError(f"{photo} cannot be edited: there is not enough memory for it.") from error


def _is_picture(file: Path) -> bool:
    return file.suffix[1:].lower() in SUFFIXES


def _find(photos: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each photo, with its path below the folder that it was found in. Earlier outputs are not edited again."""
    found = {}
    for given in photos:
        if not given.is_dir():
            found[given] = Path(given.name)
            continue
        if out.resolve() == given.resolve():
            raise InputError(f"{out} is the folder of the inputs, which are never overwritten. Choose another output.")
        nested = out.resolve().is_relative_to(given.resolve())
        for file in sorted(given.rglob("*")):
            name = file.relative_to(given)
            hidden = any(part.startswith(".") for part in name.parts)
            earlier = nested and file.resolve().is_relative_to(out.resolve())
            if _is_picture(file) and file.is_file() and not hidden and not earlier:
                found[file] = name
    if not found:
        raise InputError(f"There are no photos in {', '.join(map(str, photos))}.")
    return found


def _into_folder(names: dict[Path, Path], out: Path, kind: str) -> dict[Path, Path]:
    """`a.jpg` and `a.png` become `a.png` and `a-2.png`. Some file systems ignore case, so that is ignored here."""
    outputs, taken, clashes = {}, set(), Counter[Path]()
    for photo, name in names.items():
        output = first = name.with_suffix(f".{kind}")
        while str(output).casefold() in taken:
            clashes[first] += 1
            output = first.with_stem(f"{first.stem}-{clashes[first] + 1}")
        taken.add(str(output).casefold())
        outputs[photo] = out / output
    return outputs
