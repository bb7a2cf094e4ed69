"""The files of a source, whether it is a folder or a zip. They are only ever read."""

import hashlib
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from facialgan import storage
from facialgan.checksums import fingerprint
from facialgan.data.manifest import INDEX, MANIFEST
from facialgan.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_EXPANSION = 100  # of a zip that unpacks to more than MAX_FILE_BYTES; pictures hardly compress at all
JUNK = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir"})


@dataclass(frozen=True, slots=True, eq=False)
class File:
    name: str  # within its source; that of an empty folder ends with a slash
    origin: Path | zipfile.ZipFile

    @property
    def suffix(self) -> str:
        return self.name.rpartition(".")[2].lower()

    def read(self) -> bytes:
        opened: IO[bytes]
        try:
            if isinstance(self.origin, Path):
                if (path := self.origin / self.name).exists() and not path.is_file():
                    raise OSError("it is not an ordinary file")  # opening a pipe would wait for ever
                size, opened = path.stat().st_size, path.open("rb")
            else:
                size, opened = self.origin.getinfo(self.name).file_size, self.origin.open(self.name)
            with opened as stream:
                if size > MAX_FILE_BYTES:
                    raise OSError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")
                return stream.read(size + 1)  # a zip may lie about the size
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def path_parts(name: str) -> tuple[str, ...]:
    """A path as we compare it: whatever its letter case, its slashes and the way that its accents are stored."""
    return tuple(part for part in fold(name).replace("\\", "/").split("/") if part not in ("", "."))


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").lower()


@contextmanager
def open_source(source: str) -> Iterator[list[File]]:
    """Its files, sorted by name, without the ones that operating systems leave behind."""
    path = storage.fetch(source)
    if path.is_dir():
        yield [File(name, path) for name in sorted(_walk(path))]
        return
    with _open_zip(path) as archive:
        names = sorted(name for name in set(archive.namelist()) if not any(map(_is_junk, path_parts(name))))
        yield [
            File(name, archive)
            for name, following in zip(names, [*names[1:], ""], strict=False)
            if not (name.endswith("/") and following.startswith(name))  # a folder that holds something
        ]


def source_stamp(source: str) -> str:
    """Changes when a source's files do, as told by their names, sizes and dates."""
    if storage.is_remote(source):
        return fingerprint(storage.listing(source))
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source} does not exist.")
    stamp = hashlib.sha256()
    for name in sorted(_walk(path)) if path.is_dir() else [""]:
        with suppress(OSError):  # such as a broken link, which sharding will list
            status = (path / name).stat()
            stamp.update(repr((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return stamp.hexdigest()[:16]


def _is_junk(name: str) -> bool:
    """Excel keeps a file `~$NAME` beside a workbook that is open."""
    return name.startswith((".", "~$")) or name.lower() in JUNK


def _walk(root: Path) -> Iterator[str]:
    """Follows links, but enters no folder twice, and no shard directory."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    seen = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        path = Path(folder)
        if path.resolve() in seen or (path != root and {MANIFEST, INDEX} <= set(names)):
            folders.clear()
            continue
        seen.add(path.resolve())
        folders[:] = sorted(name for name in folders if not _is_junk(name))
        prefix = "" if path == root else f"{path.relative_to(root).as_posix()}/"
        names = [name for name in names if not _is_junk(name)]
        yield from (prefix + name for name in names)
        if prefix and not names and not folders:
            yield prefix


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        try:
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS writes UTF-8 names without saying so
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(path)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except (OSError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path} is neither a folder nor a complete zip: {error}.") from error
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > max(MAX_FILE_BYTES, MAX_EXPANSION * path.stat().st_size):
        fault = f"would unpack to {unpacked >> 20:,} MB, over the limit of {MAX_EXPANSION} times its size"
    elif any(member.flag_bits & 1 for member in members):
        fault = "needs a password"
    elif any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        fault = "is compressed by another method than Deflate"
    else:
        return archive
    archive.close()
    raise InputError(f"{path} {fault}. If you trust it, unpack it and give the folder.")
