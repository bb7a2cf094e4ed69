"""`facialgan run` with nothing started, against real Prefect, Ray and MLflow."""

import contextlib
import signal
import sqlite3
from pathlib import Path

import pytest

from facialgan.bundle import Bundle, describe
from tests.pipeline.conftest import alive

STEPS = ("--set", "training.steps=200")


@pytest.fixture(scope="module")
def first(workspace, drawn_folder):
    """A run on two workers, one of which is killed in mid-training."""
    command = workspace.run(drawn_folder, "--workers", 2, *STEPS)
    command.until(workspace.saved_step)
    next(p for p in filter(alive, command.family) if "".join(p.cmdline()).startswith("ray::RayTrainWorker")).kill()
    return command, command.json()


def test_training_goes_on_after_a_worker_is_killed(first):
    command, result = first
    assert 0 < result["resumed_from"] < result["steps"] == 200
    assert "Training resumes from step" in command.err.read_text()
    assert "A worker has failed" in command.err.read_text()
    assert "leaked" not in command.err.read_text()


def test_the_result_names_the_model_the_report_and_what_was_not_measured(first):
    _, result = first
    assert Bundle.load(result["model"]).domains == ("female", "male")
    assert "<html" in Path(result["report"]).read_text()
    assert {"domain_accuracy", "identity_accuracy", "edit_iou_mouth"} <= result["metrics"].keys()
    assert "fid_latent" in result["not_measured"].keys() - result["metrics"].keys()
    assert (result["version"], result["promoted"]) == (1, False)
    assert result["audit"]["skipped"] == 0
    assert "The split is by a hash of each person or picture." in result["audit"]["notes"]


def test_nothing_listens_or_connects_beyond_loopback_and_nothing_is_left(first):
    command, _ = first
    assert {"127.0.0.1"} <= command.addresses <= {"127.0.0.1", "::1"}
    command.leaves_nothing()


def test_no_call_of_the_flow_or_of_ray_goes_to_the_proxy(first, workspace):
    assert workspace.proxy.requests == []


def test_one_mlflow_run_holds_everything(first, workspace):
    client, result = workspace.mlflow, first[1]
    run = client.get_run(result["run_id"])
    assert (run.info.status, run.info.run_name) == ("FINISHED", "small on faces")
    assert [(one.dataset.name, one.dataset.digest) for one in run.inputs.dataset_inputs] == [
        ("faces", run.data.params["dataset.fingerprint"])
    ]
    description = run.data.tags["mlflow.note.content"]
    assert description.startswith("facialgan version 1 is not the champion.")
    assert f"(http://127.0.0.1:4200/flow-runs/flow-run/{run.data.tags['prefect_flow_run']})" in description
    assert run.data.params["training.steps"] == "200"
    assert run.data.params["dataset.fingerprint"] == describe(Path(result["model"]))["provenance"]["data"]
    assert run.data.tags["code_version"] == describe(Path(result["model"]))["provenance"]["code"]
    assert {"segmenter/dice", "gan/generator/pixels", "gan/images_per_second", "probe/score"} <= run.data.metrics.keys()
    assert {name: run.data.metrics[name] for name in result["metrics"]} == result["metrics"]
    assert {"audit", "config.yaml", "report", "checkpoint.safetensors"} <= {
        f.path for f in client.list_artifacts(run.info.run_id)
    }
    assert len(client.list_artifacts(run.info.run_id, "samples")) >= 3
    assert client.get_model_version_by_alias("facialgan", "challenger").run_id == run.info.run_id


def test_prefect_has_the_graph_and_little_beside_the_summary(first, workspace):
    with contextlib.closing(sqlite3.connect(workspace.home / "prefect" / "prefect.db")) as database:
        tasks = database.execute(
            "select name, id, task_inputs, state_name from task_run order by start_time"
        ).fetchall()[:6]
        artifacts = database.execute("select key, description from artifact order by key").fetchall()
    names = {identifier: name.rpartition("-")[0] for name, identifier, *_ in tasks}
    graph = {names[task]: {names[other] for other in names if other in inputs} for _, task, inputs, _ in tasks}
    assert graph["train_gan"] == {"shard", "pretrain_segmenter", "train_judges"}
    assert graph["register"] >= {"train_gan", "evaluate"}
    assert {state for *_, state in tasks} == {"Completed"}
    assert [key for key, _ in artifacts] == [f"facialgan-{key}" for key in ("data", "mlflow", "samples", "summary")]
    assert [text for _, text in artifacts[2:]] == ["Step 200", "facialgan version 1 is not the champion."]


def test_a_rerun_reuses_every_stage_and_returns_the_same_version(first, workspace, drawn_folder):
    command = workspace.run(drawn_folder, "--workers", 1, *STEPS)
    result = command.json()
    assert command.err.read_text().count("Reusing") == 6
    assert {key: result[key] for key in ("model", "version", "metrics")} == {
        key: first[1][key] for key in ("model", "version", "metrics")
    }


def test_a_run_survives_kill_and_ctrl_c_and_the_same_command_resumes(first, workspace, drawn_folder):
    options, reached = (*STEPS, "--set", "training.learning_rate=2e-3"), 0
    for how, workers in ((signal.SIGKILL, 1), (signal.SIGINT, 0)):
        command = workspace.run(drawn_folder, "--workers", workers, *options)
        command.until(lambda before=reached: workspace.saved_step() > before)
        command.process.send_signal(how)
        command.finish(None).leaves_nothing()
        assert "Traceback" not in command.err.read_text()
        reached = workspace.saved_step()
    result = workspace.run(drawn_folder, "--workers", 0, *options).json()
    assert (result["resumed_from"], result["steps"], result["version"]) == (reached, 200, 2)
    runs = workspace.mlflow.search_runs([workspace.mlflow.get_run(result["run_id"]).info.experiment_id], max_results=3)
    assert [run.info.status for run in runs] == ["FINISHED", "KILLED", "KILLED"]


def test_bad_input_is_one_message_and_no_traceback(workspace, drawn_folder):
    message = workspace.run(drawn_folder, "--set", "training.bacth=2").finish(1).err.read_text()
    assert len(message.splitlines()) == 1
    assert "bacth" in message
