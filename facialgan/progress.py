"""Progress bars and messages on stderr."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from tqdm import tqdm

from facialgan.training.tracking import Tracker


def progress_bar(name: str, total: int | None, **options: Any) -> tqdm:
    """A bar with the time remaining. Into a file or a pipe it prints only now and then."""
    return tqdm(desc=name, total=total, file=sys.stderr, mininterval=0.2 if sys.stderr.isatty() else 30, **options)


class TerminalTracker(Tracker):
    def __init__(self) -> None:
        self._bars: dict[str, tqdm] = {}

    def progress(self, name: str, done: int, total: int) -> None:
        if name not in self._bars:
            self._bars[name] = progress_bar(name, total, initial=done, smoothing=0.05)
        bar = self._bars[name]
        bar.total = total
        bar.update(done - bar.n)
        if done >= total:
            self._bars.pop(name).close()


class Relay(logging.Handler):
    """Passes the level and the text of each message on."""

    def __init__(self, send: Callable[[int, str], object]) -> None:
        super().__init__()
        self.send = send

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.levelno, record.getMessage())


@cache
def show_messages() -> None:
    """Print what the `facialgan` loggers say."""
    logger = logging.getLogger("facialgan")
    logger.addHandler(Relay(lambda _, text: tqdm.write(text, file=sys.stderr)))
    logger.setLevel(logging.INFO)
    logger.propagate = False
