"""A stage's output is a folder named by a fingerprint of its inputs. It is checked before it is used again."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from facialgan.checksums import sha256_of
from facialgan.storage import fetch, file_system, is_remote, staged
from infra.locks import locked
from infra.settings import Settings

CHECKSUMS = "checksums.json"

log = logging.getLogger("facialgan")


@contextmanager
def publishing(location: str) -> Iterator[Path]:
    """A folder to write a stage's output into. It appears at `location` whole and checksummed, or not at all."""
    with staged(location) as folder:
        yield folder
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        (folder / CHECKSUMS).write_text(json.dumps({str(f.relative_to(folder)): sha256_of(f) for f in files}))


def cached(kind: str, name: str, settings: Settings, make: Callable[[str], object]) -> str:
    """Return the location of an output, after calling `make(location)` unless it is there already and sound."""
    location = f"{settings.storage}/{kind}/{name}"
    with locked(f"{kind}-{name}", settings):
        files, path = file_system(location)
        if files.exists(f"{path}/{CHECKSUMS}") and is_sound(location):
            log.info("Reusing %s.", location)
            return location
        if files.exists(path):
            log.warning("%s is incomplete or damaged, so it is made again.", location)
            files.rm(path, recursive=True)
        make(location)
    return location


def is_sound(location: str) -> bool:
    folder = fetch(location)  # a bucket that is away raises, since that is no reason to delete anything
    try:
        sound = all(sha256_of(folder / f) == sha for f, sha in json.loads((folder / CHECKSUMS).read_text()).items())
    except (FileNotFoundError, ValueError):
        sound = False
    if not sound and is_remote(location):
        shutil.rmtree(folder)  # our copy of it, which would otherwise be found again
    return sound
