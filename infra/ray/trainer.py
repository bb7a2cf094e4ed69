"""Ray Train's trainer, with no actor but the workers.

Ray would add its controller, a dataset manager, a barrier and more, each as a process that takes seconds to start and
then wakes a hundred times a second. On a CPU, all of torch's threads wait for the one that such a process displaces.
"""

import asyncio
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch.config import _set_torch_distributed_env_vars, _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.callbacks import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.train.v2._internal.execution.controller import TrainController
from ray.train.v2._internal.execution.scaling_policy import FixedScalingPolicy
from ray.train.v2._internal.execution.worker_group import WorkerGroup

from infra.ray.events import Event
from infra.ray.worker import SECONDS_PER_POLL, RayTrainWorker


class Trainer(TorchTrainer):
    """Passes the workers' events to `send`. Without a `rendezvous` folder, they may be on several machines."""

    def __init__(self, *args: Any, send: Callable[[Event], object], rendezvous: str | None, **kwargs: Any) -> None:
        torch_config = _OneMachineConfig(folder=rendezvous) if rendezvous else TorchConfig()
        super().__init__(*args, torch_config=torch_config, **kwargs)
        self._relay, self._one_machine = _Relay(send), bool(rendezvous)

    def _create_default_callbacks(self) -> list[Any]:
        # The cleaner would outlive a cancelled run for good; Ray frees the workers' places when the driver ends.
        unwanted = DatasetsCallback, PlacementGroupCleanerCallback
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [*(callback for callback in callbacks if not isinstance(callback, unwanted)), self._relay]

    def _initialize_and_run_controller(self, **arguments: Any) -> Any:
        if self._one_machine:
            arguments["scaling_policy"] = _NoAutoscaler(arguments["scaling_policy"].scaling_config)
        controller = _Controller(**arguments)
        asyncio.run(controller.run())
        return controller.get_result()


class _Workers(WorkerGroup):
    """They get no handle on the controller or the barrier, so a job cannot call `ray.train.report`."""

    _worker_cls = RayTrainWorker

    def _init_train_context_on_workers(self, workers: list[Any], sync_actor: Any, train_context_args: Any) -> None:
        ray.kill(sync_actor)
        shared = {"train_run_context": self._train_run_context, "storage_context": self._storage_context}
        shared |= {"worker_callbacks": self._worker_callbacks_to_propagate}
        shared |= {"synchronization_actor": None, "controller_actor": None}
        ray.get(
            [w.actor.init_train_context.remote(distributed_context=w.distributed_context, **shared) for w in workers]
        )


class _Controller(TrainController):
    worker_group_cls = _Workers

    async def _poll_workers(self) -> Any:
        """With no pause, since the leader takes its time to answer."""
        workers: Any = self.get_worker_group()
        return workers.poll_status(timeout=5 * SECONDS_PER_POLL)


@dataclass
class _Relay(WorkerGroupCallback):
    send: Callable[[Event], object]

    def after_worker_group_poll_status(self, worker_group_status: Any) -> None:
        for status in worker_group_status.worker_statuses.values():
            for event in getattr(status, "events", ()):  # the controller makes up the status of a silent worker
                self.send(event)
        if worker_group_status.errors:
            self.send(["stopped"])
            self.send(["log", logging.WARNING, "A worker has failed or lost its node."])


class _NoAutoscaler(FixedScalingPolicy):
    def after_controller_start(self, train_run_context: Any) -> None:
        pass

    def _maybe_send_resource_request(self) -> None:
        pass


class _FileStoreBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_set_torch_distributed_env_vars)
        if (world := len(worker_group)) == 1:  # it has no one to meet, and a group's thread polls
            return
        group = {
            "backend": backend_config.backend,
            "world_size": world,
            "init_method": f"file://{backend_config.folder}/group-{uuid.uuid4().hex}",
        }
        start = worker_group.execute_single_async
        ray.get([start(rank, _setup_torch_process_group, world_rank=rank, **group) for rank in range(world)])


@dataclass
class _OneMachineConfig(TorchConfig):
    """The ranks meet through a file in `folder`. Torch's TCP store would listen on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[_FileStoreBackend]:
        return _FileStoreBackend
