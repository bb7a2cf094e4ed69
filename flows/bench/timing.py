"""What every benchmark reports."""

import resource
import statistics
import time
from collections.abc import Callable


def median_seconds(work: Callable[[], object], repeats: int = 3, warmup: int = 1) -> float:
    """Time `work`, which must itself wait for any device that it uses."""
    seconds = []
    for _ in range(warmup + repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[warmup:])


def peak_memory_mb() -> float:
    """The most resident memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
