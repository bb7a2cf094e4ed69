"""What runs in a Ray Train worker, and our changes to how Ray starts and watches them."""

import logging
import os
import pkgutil
import socket
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
import ray.train.torch
import torch
from ray.train import UserCallback
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch.config import _set_torch_distributed_env_vars, _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback

from facialgan.errors import FacialGANError
from facialgan.training.tracking import Tracker
from infra.events import Event, EventLogHandler, EventTracker
from infra.privacy import NO_TELEMETRY
from infra.provenance import code_version


def work(request: dict[str, Any]) -> None:
    os.environ.update(NO_TELEMETRY)
    if home := request.get("home"):  # Ray's own HOME is a private one; caches and credentials are in the user's
        os.environ["HOME"] = home
    torch.set_num_threads(max(request["cpus_per_worker"], 1))
    send, tracker = request["queue"].put, Tracker()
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


@dataclass
class FailureNotice(UserCallback):
    """Runs in Ray's controller, which would tell only its own log."""

    send: Callable[[Event], object]

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        self.send(["stopped"])
        self.send(["log", logging.WARNING, "A worker has failed or lost its node."])


class Trainer(TorchTrainer):
    """Without Ray's detached cleaner, which on a cluster with no dashboard would outlive a cancelled run for good.

    Each driver trains once, and Ray frees the workers' places when it ends.
    """

    def _create_default_callbacks(self) -> list[Any]:
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [c for c in callbacks if not isinstance(c, PlacementGroupCleanerCallback)]


class _FileStoreBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_set_torch_distributed_env_vars)
        group = {
            "backend": backend_config.backend,
            "world_size": len(worker_group),
            "init_method": f"file://{backend_config.folder}/group-{uuid.uuid4().hex}",
        }
        start = worker_group.execute_single_async
        ray.get(
            [start(rank, _setup_torch_process_group, world_rank=rank, **group) for rank in range(len(worker_group))]
        )


@dataclass
class OneMachineConfig(TorchConfig):
    """The ranks meet through a file in `folder`. Torch's TCP store would listen on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[_FileStoreBackend]:
        return _FileStoreBackend
