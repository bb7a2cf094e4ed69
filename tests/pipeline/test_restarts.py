"""Existing Prefect and MLflow servers go away in mid-training, and come back."""

import contextlib
import json
from pathlib import Path

import pytest

from infra.services.servers import mlflow_server, mlflow_token, prefect_client_environment, prefect_server
from infra.settings import Settings

pytestmark = pytest.mark.slow


def test_neither_training_nor_its_metrics_are_lost(workspace, drawn_folder):
    servers = Settings(workspace.folder / "servers", "unused")
    (servers.home / "mlflow").mkdir(parents=True)

    @contextlib.contextmanager
    def running():
        with prefect_server(servers, for_people=True) as prefect, mlflow_server(servers) as mlflow:
            prefect.wait()
            mlflow.wait()
            tracking = {"MLFLOW_TRACKING_URI": mlflow.url, "MLFLOW_TRACKING_TOKEN": mlflow_token(servers)}
            yield prefect_client_environment(servers, prefect.url) | tracking

    with running() as env:
        command = workspace.run(drawn_folder, "--workers", 1, "--minutes", 1, "--set", "training.steps=null", **env)
        command.until(workspace.saved_step)
    stopped_at = workspace.saved_step()
    command.until(lambda: workspace.saved_step() > stopped_at + 100)
    with running() as again:
        if again != env:
            pytest.skip("another program holds the servers' usual ports")
        result = command.json()

    client = type(workspace.mlflow)(servers.embedded_mlflow_uri)
    curve = json.loads(Path(result["model"], "training.json").read_text())["curves"]["gan/images_per_second"]
    logged = client.get_metric_history(result["run_id"], "gan/images_per_second")
    assert {point.step for point in logged} == {step for step, _ in curve}
    assert (client.get_run(result["run_id"]).info.status, result["resumed_from"]) == ("FINISHED", 0)
