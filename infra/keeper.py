"""Runs a command, and ends it and all that it started as soon as standard input closes.

The other end of that pipe closes however our parent dies, `kill -9` included, so no server or worker outlives it.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable

import psutil

GRACE_SECONDS = 8


def keep(command: list[str]) -> int:
    """This process must lead a session: an orphan is no longer anyone's child, but stays in its session."""
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    ended = threading.Event()

    def end_after(wait: Callable[..., object], *arguments: int) -> None:
        wait(*arguments)
        ended.set()

    (exited := threading.Thread(target=end_after, args=(child.wait,))).start()
    threading.Thread(target=end_after, args=(os.read, 0, 1), daemon=True).start()
    ended.wait()
    family = psutil.Process().children(recursive=True)  # some may have sessions of their own
    child.terminate()
    exited.join(GRACE_SECONDS)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process in family or os.getsid(process.pid) == os.getpid() != process.pid:
                process.kill()
    exited.join()
    return child.returncode


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
