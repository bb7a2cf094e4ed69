"""Runs a job under Ray Train. The Ray driver is a child process, because `ray.init` takes over signal handling."""

import json
import os
import site
import socket
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from facialgan.errors import FacialGANError, InputError
from facialgan.training.tracking import Tracker
from infra.processes import python_child
from infra.provenance import code_version
from infra.ray.events import replay
from infra.settings import Settings

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
MAX_TEMP_PATH = 25  # bytes: Ray's socket paths under it must fit the system's limit of 107
CPUS_PER_GPU = 13
MAX_WAIT_SECONDS = 30 * 60  # for room on the cluster: long enough for a lost node to be replaced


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
        """The most that lets every worker be placed. A worker on a GPU needs only one more than its loaders."""
        if self.use_gpu:
            return min(CPUS_PER_GPU, *(cpus // gpus for cpus, gpus in zip(self.cpus, self.gpus, strict=True) if gpus))
        fitting = (n for n in range(1, max(self.cpus) + 1) if sum(cpus // n for cpus in self.cpus) >= workers)
        return max(fitting, default=1)


def available_resources(settings: Settings) -> Resources:
    if settings.ray_address:
        return _cluster_resources(settings)
    import joblib  # unlike the standard library, it knows a container's quota
    import torch

    return Resources((joblib.cpu_count(),), (torch.cuda.device_count(),))


@cache
def _cluster_resources(settings: Settings) -> Resources:
    """Asked once, so that a stage that starts while the GPU nodes are away waits for them and takes no CPU instead."""
    if settings.ray_address != "auto":
        _check_head(str(settings.ray_address))
    cpus, gpus = _drive({"job": None}, settings, Tracker())
    return Resources(tuple(cpus), tuple(gpus))


def _check_head(address: str) -> None:
    """Ray would try for minutes."""
    try:
        head = urlsplit(f"//{address}")
        if "/" in address or not head.port:
            raise ValueError(address)
        socket.create_connection((head.hostname, head.port), timeout=5).close()
    except ValueError:
        raise InputError("RAY_ADDRESS must be `auto` or the head's HOST:PORT, not a ray:// or http:// URL.") from None
    except OSError as error:
        raise InputError(f"Ray does not answer at RAY_ADDRESS ({error}). Start it, or unset that.") from None


def launch(
    job: str,
    arguments: Mapping[str, Any],
    *,
    workers: int,
    resources: Resources,
    settings: Settings,
    tracker: Tracker,
    name: str = "job",
) -> None:
    """Call `module:function` as `function(arguments, device, tracker)` on each worker, in a torch process group.

    If a worker dies, all are started again, so the function must resume by itself.
    """
    request = {
        "job": job,
        "name": name,
        "arguments": arguments,
        "code": code_version(),
        "directory": str(Path.cwd()),
        "max_wait": MAX_WAIT_SECONDS,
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
        env = {
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_ENABLE_AUTO_CONNECT": "0",  # or a call made while Ray shuts down would start another
            "RAY_DEDUP_LOGS_SKIP_REGEX": "State API may be temporarily unavailable",  # each second, with no dashboard
            "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer to start
        }
        place = {"address": settings.ray_address, "scratch": scratch}
        if not settings.ray_address:
            env |= _private_cluster(Path(scratch))
            place |= {"home": str(Path.home())}
        file = Path(scratch, "request.json")
        file.write_text(json.dumps({**request, **place}))
        with python_child(["-m", "infra.ray.driver", str(file)], log=log, env=env, read_output=True) as driver:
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
        "GLOO_SOCKET_IFNAME": LOOPBACK,
        "NCCL_SOCKET_IFNAME": LOOPBACK,
    }
