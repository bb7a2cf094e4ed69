"""Locks that hold for every machine that shares the storage."""

import itertools
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from filelock import FileLock, Timeout

from facialgan.errors import InputError
from facialgan.storage import check_storage, is_remote, listing, read_file, write_file
from infra.settings import Settings

LEASE_SECONDS = 90.0
WAITING = "Another run holds %s. Waiting for it."

log = logging.getLogger("facialgan")
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


@contextmanager
def locked(name: str, settings: Settings) -> Iterator[None]:
    """Re-entrant."""
    location = f"{settings.storage}/locks/{name}.lock"
    if location in _held.get():
        yield
        return
    check_storage(settings.storage)
    with (_lease if is_remote(location) else _file_lock)(location):
        before = _held.set(_held.get() | {location})
        try:
            yield
        finally:
            _held.reset(before)


@contextmanager
def _file_lock(location: str) -> Iterator[None]:
    lock = FileLock(location)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        log.info(WAITING, location)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def _lease(location: str) -> Iterator[None]:
    """A bucket cannot tell that a holder has died, so a holder keeps rewriting its file, and empties it at the end."""
    turn, done = _take_turn(location), threading.Event()

    def renew() -> None:
        for beat in itertools.count(1):
            over = done.wait(LEASE_SECONDS / 10)
            with suppress(InputError):  # the bucket is away, for those who wait too
                write_file(turn, b"" if over else b"%d" % beat)
            if over:
                return

    (renewing := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        renewing.join()


def _take_turn(location: str) -> str:
    """Turns are numbered files, each of which only one writer can create. No two machines' clocks are compared."""
    seen, since = None, 0.0
    while True:
        last = max(map(int, listing(location)), default=0)
        beat = read_file(f"{location}/{last}") if last else b""
        if beat and seen is None:
            log.info(WAITING, location)
        if (last, beat) != seen:
            seen, since = (last, beat), time.monotonic()
        if not beat or time.monotonic() - since > LEASE_SECONDS:
            try:
                write_file(turn := f"{location}/{last + 1}", b"0", exclusive=True)
                return turn
            except InputError:  # servers differ in how they say that another was quicker
                if str(last + 1) not in listing(location):
                    raise
        time.sleep(LEASE_SECONDS / 30)
