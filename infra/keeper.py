"""Runs a command, and ends it and all that it started as soon as standard input closes.

The other end of that pipe closes however our parent dies, `kill -9` included, so no server or worker outlives it.
"""

import contextlib
import select
import subprocess
import sys

import psutil

GRACE_SECONDS = 8


def keep(command: list[str]) -> int:
    child = psutil.Popen(command, stdin=subprocess.DEVNULL)
    family: set[psutil.Process] = set()
    ended = False
    while not ended and child.poll() is None:
        ended = bool(select.select([sys.stdin], [], [], 1)[0])
        # Remember descendants while they can be found: an orphan is no longer anyone's child.
        with contextlib.suppress(psutil.Error):
            family = {process for process in family if process.is_running()} | set(child.children(recursive=True))
    with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
        child.terminate()
        child.wait(GRACE_SECONDS)
    for process in (child, *family):
        with contextlib.suppress(psutil.Error):
            process.kill()
    return child.wait() or 0


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
