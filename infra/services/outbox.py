"""Calls to a server, made in order from a thread, so that one that is slow or restarting does not hold up training."""

import contextvars
import logging
import queue
import threading
import time
from collections.abc import Callable
from functools import partial

RETRY_SECONDS = 5

log = logging.getLogger("facialgan")


class Outbox:
    """A call that fails is made again for as long as `worth_retrying` says so of its error."""

    def __init__(self, server: str, worth_retrying: Callable[[Exception], bool]) -> None:
        self._server, self._worth_retrying, self._failing = server, worth_retrying, False
        self._calls: queue.Queue[Callable[[], object]] = queue.Queue()
        threading.Thread(target=self._work, daemon=True).start()

    def put(self, call: Callable[[], object]) -> None:
        self._calls.put(partial(contextvars.copy_context().run, call))

    def flush(self, seconds: float) -> bool:
        """Wait until every call so far is done with, and say whether it was in time."""
        self._calls.put((done := threading.Event()).set)
        return done.wait(seconds)

    def _work(self) -> None:
        while True:
            call = self._calls.get()
            while not self._attempt(call):
                time.sleep(RETRY_SECONDS)

    def _attempt(self, call: Callable[[], object]) -> bool:
        try:
            call()
        except Exception as error:
            if not self._failing:  # the type alone: the message may hold an address with its password
                log.warning("%s did not take a record (%s). The run goes on.", self._server, type(error).__name__)
            self._failing = True
            return not self._worth_retrying(error)
        self._failing = False
        return True
