"""How many CPU cores this process may use. It imports nothing heavy, since sharding's workers ask too."""

import os


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
