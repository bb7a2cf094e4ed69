"""One message for a full disk, which each library reports in its own way, or not at all."""

import shutil
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facialgan.errors import FacialGANError, InputError
from infra.settings import Settings

SIGNS = ("No space left on device", "Disk quota exceeded", "database or disk is full")
LEAST_BYTES = 2**20  # with less, a server or a worker that failed without saying why has failed of this


class DiskFull(FacialGANError):
    pass


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    try:
        yield
    except (InputError, DiskFull):  # these name their cause already
        raise
    except Exception as error:
        settings, story = Settings.from_environment(), "".join(traceback.format_exception(error))
        places = [settings.home, Path(settings.storage), Path(tempfile.gettempdir())]
        free = {place: shutil.disk_usage(place).free for place in places if place.is_dir()}
        if min(free.values()) > LEAST_BYTES and not any(sign in story for sign in SIGNS):
            raise
        room = ", ".join(f"{size / 1e6:,.0f} MB in {place}" for place, size in free.items())
        raise DiskFull(
            f"A disk or a quota is full. There is room for {room}. "
            "Make more, perhaps with `facialgan clean`; the same command then resumes."
        ) from error
