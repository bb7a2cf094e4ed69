import json
from dataclasses import asdict

from tests.tiny import tiny_config


def test_the_pipeline_is_timed_against_the_bare_step_and_nothing_is_left(workspace, drawn_folder):
    tiny = [f"--set=model={json.dumps(asdict(tiny_config().model))}", "--set=training.features=null"]
    command = workspace.start(
        "facialgan", "bench", "pipeline", "--data", drawn_folder, "--minutes", 0.2, "--json", *tiny
    )
    result = command.json()
    assert result["steps"] > 1
    assert result["ratio"] == result["faces_per_second"] / result["bare_faces_per_second"] > 0
    assert 0 < result["share_waiting_for_data"] < 1
    assert not (workspace.home / "mlflow").exists()
    assert command.addresses <= {"127.0.0.1", "::1"}
    command.leaves_nothing()
