"""Making the next batch while the networks work on this one."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Prefetcher(ThreadPoolExecutor, Generic[Item]):
    """`make` is a pure function of the step, so working ahead changes no result."""

    def __init__(self, make: Callable[[int], Item]) -> None:
        super().__init__(1, "prefetch")
        self._make = make
        self._ahead: dict[int, Future[Item]] = {}

    def take(self, step: int) -> tuple[Item, float]:
        """The item, and the seconds spent waiting for it."""
        began = time.perf_counter()
        item = (self._ahead.get(step) or self.submit(self._make, step)).result()
        self._ahead = {step + 1: self.submit(self._make, step + 1)}
        return item, time.perf_counter() - began
