"""Child processes that cannot be left behind."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from infra.privacy import NO_TELEMETRY


@contextmanager
def python_child(
    arguments: Sequence[str],
    *,
    log: Path | None,
    env: Mapping[str, str],
    read_output: bool = False,
    cwd: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run Python under `infra.keeper`, in a session of its own so that Ctrl-C reaches us alone.

    Its output goes to `log`, or else to our stderr; with `read_output`, its stdout is a pipe to us.
    """
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") if log else os.fdopen(os.dup(2), "wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-m", "infra.keeper", sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if read_output else output,
            stderr=output,
            # With a safe path, a `flows` or `infra` folder in the user's directory does not shadow ours.
            env={**os.environ, **NO_TELEMETRY, "PYTHONSAFEPATH": "1", **env},
            cwd=cwd,
            start_new_session=True,
        )
    with child:  # leaving it closes the keeper's input, and waits
        yield child


def this_process() -> str:
    """A name for this process that no later one will have."""
    return f"{socket.gethostname()} {os.getpid()} {psutil.Process().create_time():.0f}"


def is_gone(name: str) -> bool:
    """Whether the process that `this_process` named has ended. One on another machine is never known to have."""
    host, pid, created = name.split()
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - float(created)) > 5
    except psutil.NoSuchProcess:
        return True
