"""Folders that may be local or remote. A location is a path or a URL such as s3://bucket/folder."""

import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from facialgan.checksums import fingerprint
from facialgan.errors import FacialGANError, InputError

SCHEMES = ("s3", "gs", "az", "abfs")


def is_remote(location: str) -> bool:
    return "://" in location


def absolute(location: str | Path) -> str:
    """The one spelling of a location, which holds from any working directory."""
    location = str(location)
    return location.rstrip("/") if is_remote(location) else str(Path(location).expanduser().resolve())


def locate(data: str) -> str:
    """A URL as it is; a path made absolute, since workers and deployments run in other directories."""
    if is_remote(data):
        return data
    if not data.strip() or not (path := Path(data).expanduser().absolute()).exists():
        raise InputError(f"The data {data!r} does not exist (looked for from {Path.cwd()}).")
    return str(path)


def read_file(location: str) -> bytes:
    """Raises FileNotFoundError if there is no such file."""
    if not is_remote(location):
        return Path(location).expanduser().read_bytes()
    with _remote(location) as (store, path):
        return store.cat_file(path)


def write_file(location: str, data: bytes, exclusive: bool = False) -> None:
    """To a remote location. If `exclusive`, it fails if the file exists, even for writers who come at once."""
    with _remote(location) as (store, path):
        store.pipe_file(path, data, mode="create" if exclusive else "overwrite")


def check_storage(location: str) -> None:
    """That it can be written to. A folder is made, but never a bucket: its name may be a slip."""
    if is_remote(location):
        _check_bucket(location)
        write_file(f"{location}/.writable", b"")
        return
    try:
        Path(location).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=location).close()
    except OSError as error:
        raise InputError(f"The storage {location} cannot be written to: {error}") from error


def _check_bucket(location: str) -> None:
    """Some servers would create it at the first write."""
    with _remote(location) as (store, path), suppress(PermissionError):  # keys may be good for one prefix alone
        try:
            store.info(bucket := path.partition("/")[0])
        except FileNotFoundError:
            raise InputError(f"There is no bucket {bucket}, for {location}. Check its name, or create it.") from None


def listing(location: str) -> dict[str, str]:
    """The files under a remote location, or "." for a file, each with a stamp that changes when the file does."""
    with _remote(location) as (store, path):
        found = store.find(path, detail=True)
    return {
        os.path.relpath(name, path): f"{info['size']} {info.get('ETag') or info.get('etag') or info.get('mtime')}"
        for name, info in sorted(found.items())
        if not name.endswith("/")
    }


def fetch(location: str, cache: Path | None = None) -> Path:
    """A local folder or file as it is. A remote one is mirrored under `cache`, once for each state of its files."""
    if not is_remote(location):
        return Path(location).expanduser()
    location = absolute(location)
    if not (files := listing(location)):
        raise InputError(f"There is nothing at {location}.")
    if any(name.startswith("../") for name in files):
        raise InputError(f"{location} holds a file whose name leads out of it.")
    cache = cache or Path(os.environ.get("FACIALGAN_HOME") or "~/.facialgan").expanduser() / "cache" / "remote"
    cache.mkdir(0o700, parents=True, exist_ok=True)
    mirror = cache / fingerprint(location, files)
    targets = {name: location.rpartition("/")[2] if name == "." else name for name in files}
    with _locked(cache):  # the ranks on one machine all ask at once
        if not mirror.exists():
            with staged(str(mirror)) as folder, _remote(location) as (store, path):
                for name, target in targets.items():
                    (folder / target).parent.mkdir(parents=True, exist_ok=True)
                    store.get_file(path if name == "." else f"{path}/{name}", str(folder / target))
    return mirror / targets["."] if list(files) == ["."] else mirror


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Where to write a local file, which takes its name only once it is whole. A link is followed."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        yield (partial := Path(folder, file.name))
        with suppress(FileNotFoundError):  # a private file stays so
            shutil.copymode(file, partial)
        partial.replace(file)


@contextmanager
def staged(location: str) -> Iterator[Path]:
    """A folder to write into. On success it replaces what is at `location`; on failure nothing there changes.

    Object stores cannot rename. There the top-level JSON files, which describe the others in each of our formats,
    are the first to be removed and the last to arrive, so that half a folder never opens.
    """
    if is_remote(location):
        _check_bucket(location)
        with tempfile.TemporaryDirectory(prefix="facialgan-") as name:
            yield Path(name)
            _upload(Path(name), location)
        return
    target = Path(absolute(location))
    prefix = f".{target.name}.partial-"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for abandoned in target.parent.glob(f"{glob.escape(prefix)}*/new"):  # a killed writer holds no lock
            with suppress(OSError), _locked(abandoned.parent, wait=False):
                shutil.rmtree(abandoned.parent)
        work = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    except OSError as error:
        raise InputError(f"{location} cannot be written: {error.strerror}.") from error
    try:
        with _locked(work):
            (work / "new").mkdir()
            yield work / "new"
            if target.exists():
                target.rename(work / "old")
            (work / "new").rename(target)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _upload(folder: Path, location: str) -> None:
    def describes(name: str) -> bool:
        return name.endswith(".json") and "/" not in name

    new = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    old = listing(location)
    with _remote(location) as (store, path):
        for name in sorted(old, key=describes, reverse=True):
            store.rm_file(f"{path}/{name}")
        for name in sorted(new, key=describes):
            store.put_file(str(folder / name), f"{path}/{name}")


def file_system(location: str) -> tuple[Any, str]:
    """An fsspec file system that remembers no listing, since other machines write there too, and the path in it."""
    if is_remote(location) and (location.partition("://")[0] not in SCHEMES or "::" in location):
        raise InputError(f"{location} is neither a path nor a URL that starts with {'://, '.join(SCHEMES)}://.")
    from fsspec import url_to_fs

    store, path = url_to_fs(location, use_listings_cache=False)
    return store, path.rstrip("/")


@contextmanager
def _remote(location: str) -> Iterator[tuple[Any, str]]:
    try:
        yield file_system(location)
    except (FileNotFoundError, FacialGANError):
        raise
    except Exception as error:  # each store's client has its own family of errors
        raise InputError(f"{location} cannot be reached: {error}") from error


@contextmanager
def _locked(folder: Path, wait: bool = True) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(handle)
