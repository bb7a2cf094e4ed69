"""What runs in a Ray Train worker."""

import logging
import os
import pkgutil
import socket
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray.train.torch
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero

from facialgan.errors import FacialGANError
from facialgan.progress import Relay
from facialgan.training.tracking import Tracker
from infra.disk import naming_a_full_disk
from infra.gpus import check_gpus
from infra.privacy import NO_TELEMETRY
from infra.provenance import code_version
from infra.ray.events import Event, EventTracker


class _NoGroup(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see the other ranks' GPUs


class OneMachine(ray.train.torch.TorchConfig):
    """Leaves the process group to `work`. Ray would form it through a TCP store, which listens on every interface."""

    backend_cls = _NoGroup


def work(request: dict[str, Any], send: Callable[[Event], object]) -> None:
    os.environ.update(NO_TELEMETRY)
    with suppress(OSError):  # where a config's relative paths start from; another node may not have it
        os.chdir(request["directory"])
    torch.set_num_threads(max(request["cpus_per_worker"], 1))
    context, host, tracker = ray.train.get_context(), socket.gethostname(), Tracker()
    rank, world = context.get_world_rank(), context.get_world_size()
    send(["started"])
    if request["address"]:
        send(["log", logging.INFO, f"Rank {rank} of the {request['name']} runs on {host}."])
        if code_version() != request["code"]:
            send(["log", logging.WARNING, f"{host} has FacialGAN {code_version()}, not {request['code']}."])
    else:
        os.environ["HOME"] = request["home"]  # Ray's own is a private one; caches and credentials are in the user's
        if world > 1:
            meeting = broadcast_from_rank_zero(f"file://{request['scratch']}/group-{uuid.uuid4().hex}")
            backend = "nccl" if request["use_gpu"] else "gloo"
            torch.distributed.init_process_group(backend, meeting, world_size=world, rank=rank)
    if rank == 0:
        tracker = EventTracker(send)
        logging.getLogger("facialgan").addHandler(Relay(lambda level, text: send(["log", level, text])))
        logging.getLogger("facialgan").setLevel(logging.INFO)
    try:
        if request["use_gpu"]:
            check_gpus()
        with naming_a_full_disk():
            pkgutil.resolve_name(request["job"])(request["arguments"], ray.train.torch.get_device(), tracker)
    except FacialGANError as error:  # a restart would only meet it again
        send(["error", str(error)])
