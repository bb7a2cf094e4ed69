"""Runs a job under Ray Train. The Ray driver is a child process, because `ray.init` takes over signal handling."""

import json
import os
import site
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from facialgan.errors import FacialGANError
from facialgan.training.tracking import Tracker
from infra.events import replay
from infra.processes import python_child
from infra.settings import Settings

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
MAX_TEMP_PATH = 25  # bytes: Ray's socket paths under it must fit the system's limit of 107


@dataclass(frozen=True)
class Resources:
    """What each node has."""

    cpus: tuple[int, ...]
    gpus: tuple[int, ...]

    @property
    def use_gpu(self) -> bool:
        return any(self.gpus)

    @property
    def max_workers(self) -> int:
        return sum(self.gpus if self.use_gpu else self.cpus)

    def cpus_per_worker(self, workers: int) -> int:
        """The most that lets every worker be placed. A worker on a GPU needs few."""
        if self.use_gpu:
            return min(4, *(cpus // gpus for cpus, gpus in zip(self.cpus, self.gpus, strict=True) if gpus))
        return max(n for n in range(1, max(self.cpus) + 1) if sum(cpus // n for cpus in self.cpus) >= workers)


def available_resources(settings: Settings) -> Resources:
    if settings.ray_address:
        cpus, gpus = _drive({"job": None}, settings, Tracker())
        return Resources(tuple(cpus), tuple(gpus))
    import torch
    from ray._private.utils import get_num_cpus  # unlike the standard library, it knows a container's quota

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count() or 1
    return Resources((max(min(allowed, get_num_cpus()), 1),), (torch.cuda.device_count(),))


def launch(
    job: str, arguments: Mapping[str, Any], *, workers: int, resources: Resources, settings: Settings, tracker: Tracker
) -> None:
    """Call `module:function` as `function(arguments, device, tracker)` on each worker, in a torch process group.

    If a worker dies, all are started again, so the function must resume by itself.
    """
    request = {
        "job": job,
        "arguments": arguments,
        "workers": workers,
        "cpus_per_worker": resources.cpus_per_worker(workers),
        "use_gpu": resources.use_gpu,
        "cpus": sum(resources.cpus),
    }
    _drive(request, settings, tracker)


def _drive(request: Mapping[str, Any], settings: Settings, tracker: Tracker) -> Any:
    log = settings.home / "logs" / f"ray-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= MAX_TEMP_PATH else "/tmp"
    with tempfile.TemporaryDirectory(prefix="fg", dir=parent, ignore_cleanup_errors=True) as scratch:
        env = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5"}
        place = {"address": settings.ray_address, "storage": f"{settings.storage}/ray", "scratch": scratch}
        if not settings.ray_address:
            env |= _private_cluster(Path(scratch))
            place |= {"storage": f"{scratch}/runs", "home": str(Path.home())}
        file = Path(scratch, "request.json")
        file.write_text(json.dumps({**request, **place}))
        with python_child(["-m", "infra.ray_driver", str(file)], log=log, env=env, read_output=True) as driver:
            for line in driver.stdout or ():
                match event := json.loads(line):
                    case ["result", result]:
                        return result
                    case ["error", message]:
                        raise FacialGANError(message)
                    case ["crash", message]:
                        raise FacialGANError(f"{message} Ray's log is {log}.")
                replay(event, tracker)
    raise FacialGANError(f"Ray ended before its work did. Its log is {log}.")


def _private_cluster(scratch: Path) -> dict[str, str]:
    """The environment in which Ray listens on loopback only, and contacts nothing."""
    # Opted out or not, Ray asks the cloud providers' metadata addresses where it runs, unless this file is in HOME.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this is what selects loopback on Linux too
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer to start
        "GLOO_SOCKET_IFNAME": LOOPBACK,
        "NCCL_SOCKET_IFNAME": LOOPBACK,
    }
