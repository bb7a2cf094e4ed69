"""What runs in a Ray Train worker."""

import logging
import os
import pkgutil
import queue
import socket
import threading
from contextlib import suppress
from typing import Any

import ray.train.torch
import torch
from ray.train.v2._internal.execution.worker_group import worker

from facialgan.errors import FacialGANError
from facialgan.training.tracking import Tracker
from infra.privacy import NO_TELEMETRY
from infra.provenance import code_version
from infra.ray.events import Event, EventLogHandler, EventTracker

SECONDS_PER_POLL = 5.0  # at most. Between polls, an actor's main thread would wake a hundred times a second

_events: queue.SimpleQueue[Event] = queue.SimpleQueue()
_ended = threading.Event()


def work(request: dict[str, Any]) -> None:
    os.environ.update(NO_TELEMETRY)
    if home := request.get("home"):  # Ray's own HOME is a private one; caches and credentials are in the user's
        os.environ["HOME"] = home
    with suppress(OSError):  # where a config's relative paths start from; another node may not have it
        os.chdir(request["directory"])
    torch.set_num_threads(max(request["cpus_per_worker"], 1))
    send, tracker = _events.put, Tracker()
    rank, host = ray.train.get_context().get_world_rank(), socket.gethostname()
    send(["started"])
    if request["address"]:
        send(["log", logging.INFO, f"Rank {rank} of the {request['name']} runs on {host}."])
        if code_version() != request["code"]:
            send(["log", logging.WARNING, f"{host} has FacialGAN {code_version()}, not {request['code']}."])
    if rank == 0:
        tracker = EventTracker(send)
        logging.getLogger("facialgan").addHandler(EventLogHandler(send))
        logging.getLogger("facialgan").setLevel(logging.INFO)
    try:
        pkgutil.resolve_name(request["job"])(request["arguments"], ray.train.torch.get_device(), tracker)
    except FacialGANError as error:  # a restart would only meet it again
        send(["error", str(error)])
    finally:
        _ended.set()
        send(["ended"])


class RayTrainWorker(worker.RayTrainWorker):
    def poll_status(self) -> Any:
        """With the job's `events`. The leader answers when it has one, so none waits here to be lost in a crash."""
        events = []
        if ray.train.get_context().get_world_rank() == 0:
            with suppress(queue.Empty):
                events.append(_events.get(timeout=0.05 if _ended.is_set() else SECONDS_PER_POLL))
        status: Any = super().poll_status()
        status.events = events + [_events.get() for _ in range(_events.qsize())]
        return status
