import os
from pathlib import Path

import pytest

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
