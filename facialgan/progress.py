"""Progress bars and messages on stderr."""

import logging
import sys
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


class _BetweenBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), file=sys.stderr)


def show_messages() -> None:
    """Print what the `facialgan` loggers say."""
    logger = logging.getLogger("facialgan")
    if not any(isinstance(handler, _BetweenBars) for handler in logger.handlers):
        logger.addHandler(_BetweenBars())
        logger.setLevel(logging.INFO)
        logger.propagate = False
