import json
from dataclasses import asdict

import pytest

from tests.tiny import tiny_config


@pytest.mark.slow
def test_the_pipeline_is_timed_against_the_bare_step_and_nothing_is_left(workspace, drawn_folder):
    tiny = [f"--set=model={json.dumps(asdict(tiny_config().model))}", "--set=training.features=null"]
    command = workspace.start(
        "facialgan", "bench", "pipeline", "--data", drawn_folder, "--minutes", 0.2, "--json", *tiny
    )
    result = command.json()
    assert result["steps"] > 1
    # Both sides take the same step, and the run's also draws faces and logs. The bounds leave room for a busy machine.
    assert 0.1 < result["ratio"] < 3
    assert result["faces_per_second"] > result["steps"] * result["batch"] / 12  # the stops are not counted against it
    assert 0 < result["share_waiting_for_data"] < 1
    assert not (workspace.home / "mlflow").exists()
    assert command.addresses <= {"127.0.0.1", "::1"}
    command.leaves_nothing()
