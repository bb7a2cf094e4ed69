"""The Ray driver process. It reads a request from a file and writes events, one to a line, to standard output."""

import json
import logging
import os
import signal
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import AuthenticationError
from ray.util.queue import Empty, Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from infra.ray.events import Event

MAX_RESTARTS = 3
SECONDS_BETWEEN_WARNINGS = 60
OBJECT_STORE_BYTES = 200 * 2**20  # only sample pictures pass through it


def main(request: Mapping[str, Any]) -> None:
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Ray prints goes to the log
    os.chdir(request["scratch"])  # Ray puts our directory on its workers' path, where it could shadow our packages

    def send(event: Event) -> None:
        print(json.dumps(event), file=events, flush=True)

    try:
        _connect(request)
        # Ray Train takes Ctrl-C as the word to abort, and only then removes all of its actors from a cluster.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        if request["job"]:
            _train(request, send)
        else:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            send(["result", [[int(node.get(kind, 0)) for node in nodes] for kind in ("CPU", "GPU")]])
    except Exception as error:
        traceback.print_exc()
        send(["crash", f"Ray failed: {_last_line(error)}"])
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ray.shutdown()


def _connect(request: Mapping[str, Any]) -> None:
    if request["address"]:
        try:
            ray.init(request["address"])
        except AuthenticationError as error:
            raise ConnectionError("the cluster's token is needed, in RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH.") from error
        except ConnectionError as error:
            raise ConnectionError("this machine must be a node of the cluster; it can join with no CPUs.") from error
        return
    ray.init(
        "local",
        num_cpus=request["cpus"],
        resources={"TPU": 0},  # or Ray may ask a metadata address about them
        include_dashboard=False,
        dashboard_port=0,  # Ray Train calls it all the same, with the token; on its usual port anyone could listen
        object_store_memory=OBJECT_STORE_BYTES,
        _temp_dir=request["scratch"],
    )


def _train(request: Mapping[str, Any], send: Callable[[Event], None]) -> None:
    from ray.train import FailureConfig, RunConfig, ScalingConfig, UserCallback
    from ray.train.torch import TorchTrainer

    from infra.ray.worker import OneMachine, work

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    queue = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})  # so that it outlives a lost node

    class Losses(UserCallback):
        def after_exception(self, run_context: Any, worker_exceptions: Any) -> None:
            queue.put_nowait_batch([["stopped"], ["log", logging.WARNING, "A worker has failed or lost its node."]])

    trainer = TorchTrainer(
        lambda request: work(request, queue.put),
        torch_config=None if request["address"] else OneMachine(),
        train_loop_config=dict(request),
        scaling_config=ScalingConfig(
            num_workers=request["workers"],
            use_gpu=request["use_gpu"],
            resources_per_worker={"CPU": request["cpus_per_worker"]} | ({"GPU": 1} if request["use_gpu"] else {}),
        ),
        # Our checkpoints are our own, the same with and without Ray; so Ray's run needs only a name that is new,
        # and a folder for its controller, which runs here. In a bucket, pyarrow would look for AWS.
        run_config=RunConfig(  # type: ignore[call-arg]  # mypy sees Train v1
            name=f"facialgan-{uuid.uuid4().hex[:12]}",
            storage_path=f"{request['scratch']}/runs",
            # The job runs in a thread, whose own heap would give large tensors back to the system at every step.
            worker_runtime_env={"env_vars": {} if request["use_gpu"] else {"MALLOC_ARENA_MAX": "1"}},
            failure_config=FailureConfig(max_failures=MAX_RESTARTS),
            callbacks=[Losses()],  # type: ignore[list-item]
        ),
    )
    (relay := threading.Thread(target=_relay, args=(queue, request, send), daemon=True)).start()
    try:
        trainer.fit()
        queue.put(["result", None])
    except Exception as error:
        traceback.print_exc()
        queue.put(["crash", f"The workers failed {MAX_RESTARTS + 1} times, the last with: {_last_line(error)}"])
    relay.join()


def _relay(queue: Queue, request: Mapping[str, Any], send: Callable[[Event], None]) -> None:
    """Pass events on until the last. Ray waits for room without end and without a word, so that is timed here."""
    waiting_since: float | None = time.monotonic()
    while True:
        try:
            event = queue.get(timeout=min(SECONDS_BETWEEN_WARNINGS, request["max_wait"]))
        except Empty:
            if waiting_since is None:
                continue
            waited = time.monotonic() - waiting_since
            problem = f"The workers have not started in {waited:.0f} s. {_shortage(request)}"
            if waited < request["max_wait"]:
                event = ["log", logging.WARNING, f"{problem} Waiting, for up to {request['max_wait']} s."]
            else:
                event = ["error", f"{problem} The same command resumes the run."]
        if event[0] in ("started", "stopped"):
            waiting_since = time.monotonic() if event[0] == "stopped" else None
            continue
        send(event)
        if event[0] in ("result", "error", "crash"):
            return


def _shortage(request: Mapping[str, Any]) -> str:
    kind, each = ("GPU", 1) if request["use_gpu"] else ("CPU", request["cpus_per_worker"])
    total, free = ray.cluster_resources().get(kind, 0), ray.available_resources().get(kind, 0)
    return f"They need {each * request['workers']} {kind}s; Ray has {total:g}, with {free:g} free."


def _last_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1]


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
