import os
from pathlib import Path

import pytest
import torch

from facialgan.errors import FacialGANError
from facialgan.training.tracking import Tracker
from infra.ray.launcher import Resources, launch
from infra.settings import Settings


class Heard(Tracker):
    def __init__(self):
        self.steps = []

    def metrics(self, values, step):
        self.steps.append(step)


def crash(arguments, device, tracker):
    for step in range(3):
        tracker.metrics({}, step)
    os.write(2, f"last words, with {os.environ.get('MALLOC_ARENA_MAX')} heap".encode())
    raise ValueError(Path("relative.txt").read_text())


def test_a_job_that_always_crashes_is_heard_to_its_end_each_time_and_its_cause_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    Path("relative.txt").write_text("a bug")
    settings, heard = Settings(tmp_path, str(tmp_path)), Heard()
    with pytest.raises(FacialGANError, match="failed 4 times, the last with: ValueError: a bug"):
        launch(f"{__name__}:crash", {}, workers=1, resources=Resources((1,), (0,)), settings=settings, tracker=heard)
    assert heard.steps == [0, 1, 2] * 4
    (log,) = tmp_path.glob("logs/ray-*")
    assert log.read_text().count("last words, with 1 heap") == 4


def report(arguments, device, tracker):
    import ray.train

    rank = ray.train.get_context().get_world_rank()
    if saved := ray.train.get_checkpoint():
        torch.distributed.all_reduce(total := torch.tensor(rank + 1))
        tracker.metrics({}, int(Path(saved.path, "step").read_text()) + int(total))
        return
    Path(f"rank-{rank}").mkdir()
    Path(f"rank-{rank}", "step").write_text("40")
    ray.train.report({"loss": 1.0}, ray.train.Checkpoint.from_directory("rank-0") if rank == 0 else None)
    ray.train.get_all_reported_checkpoints()  # waits until it is committed
    os._exit(1)


def test_a_job_can_report_a_checkpoint_to_ray_and_gets_it_back_in_a_new_group(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    settings, heard = Settings(tmp_path, str(tmp_path)), Heard()
    launch(f"{__name__}:report", {}, workers=2, resources=Resources((2,), (0,)), settings=settings, tracker=heard)
    assert heard.steps == [40 + 1 + 2]
