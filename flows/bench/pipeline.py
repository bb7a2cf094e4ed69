"""Times training through Prefect, Ray, MLflow and shards, against the bare step."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import psutil
import torch

from facialgan.config.evaluation import OFFLINE
from facialgan.config.loading import load_config
from facialgan.device import Compute
from facialgan.errors import FacialGANError, InputError
from facialgan.training import SUMMARY
from flows.bench.timing import median_seconds
from flows.bench.train import bare_step
from infra.processes import python_child
from infra.ray.launcher import available_resources
from infra.settings import Settings

TURN_SECONDS = 5
ONLY_THE_GAN = (
    "training.previews=1",
    "segmenter.steps=2",
    "retouching.size=null",
    f"evaluation={json.dumps(asdict(OFFLINE))}",
)
OURS_ALONE = dict.fromkeys(("FACIALGAN_STORAGE", "PREFECT_API_URL", "MLFLOW_TRACKING_URI", "RAY_ADDRESS"), "")


def bench_pipeline(data: str, preset: str, overrides: Sequence[str], workers: int, minutes: float) -> dict[str, Any]:
    """Runs `facialgan run` in a home of its own. The bare step has the cores and the batch of one worker.

    The two take turns, and all of the run's processes are stopped during the bare step's, so that a machine whose speed
    drifts slows both alike.
    """
    overrides = [*ONLY_THE_GAN, *overrides]
    config = load_config(preset, overrides=overrides, minutes=minutes)
    overrides.append(f"training.batch={config.training.batch}")  # or the budget might cut it
    Compute.choose().prepare_for_training()
    resources = available_resources(replace(Settings.from_environment(), ray_address=None))
    torch.set_num_threads(resources.cpus_per_worker(workers))
    step, facts = bare_step(config, max(config.training.batch // workers, 1))
    first = median_seconds(step, repeats=1, warmup=0)

    options = [f"--data={data}", f"--preset={preset}", f"--workers={workers}", f"--minutes={minutes}", "--json"]
    arguments = ["-c", "from flows.cli import main; main()", "run", *options, *(f"--set={one}" for one in overrides)]
    with (
        tempfile.TemporaryDirectory() as home,
        python_child(arguments, log=None, env=OURS_ALONE | {"FACIALGAN_HOME": home}, read_output=True) as keeper,
    ):
        while keeper.poll() is None and not any(Path(home).glob("storage/checkpoints/*/step-*")):
            time.sleep(0.2)  # the first checkpoint starts the run's clock
        end, seconds, stopped = time.monotonic() + 60 * minutes, list[float](), 0.0
        turn = max(min(TURN_SECONDS, 10 * minutes), 2 * first)  # the run's first step must be over by the first stop
        while keeper.poll() is None and time.monotonic() + 3 * turn + 2 * max(seconds, default=0) < end:
            time.sleep(turn)
            began = time.monotonic()
            with _stopped(psutil.Process(keeper.pid).children(recursive=True)):
                while (start := time.monotonic()) < began + turn:
                    step()
                    seconds.append(time.monotonic() - start)
            stopped += time.monotonic() - began
        if not (result := keeper.stdout and keeper.stdout.read()):
            raise FacialGANError("The run that was to be timed has failed.")
        run = json.loads((Path(json.loads(result)["model"]) / SUMMARY).read_text())

    if not seconds:
        raise InputError(f"A step takes {first:.1f} s here, too long for {minutes:g} minutes. Raise --minutes.")
    batch, curves = config.training.batch, run["curves"]
    warm_up = batch / curves["gan/images_per_second"][0][1]  # the first step, which the bare side leaves out too
    rate = (run["steps"] - 1) * batch / (run["seconds"] - warm_up - stopped)
    bare = facts["batch"] / statistics.fmean(seconds)
    waited = statistics.median(value for _, value in curves["gan/data_wait_seconds"])  # a stop can fall in a wait
    return {
        **facts,
        "workers": workers,
        "steps": run["steps"],
        "faces_per_second": rate,
        "bare_faces_per_second": bare,
        "ratio": rate / bare,
        "share_waiting_for_data": waited * rate / batch,
    }


@contextmanager
def _stopped(processes: Sequence[psutil.Process]) -> Iterator[None]:
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
