"""`facialgan up`, driven by the stock `prefect` command from another shell in the same directory."""

import contextlib
import signal
import sqlite3
import stat

import httpx
import pytest


@pytest.fixture(scope="module")
def up(workspace, drawn_folder):
    return workspace.up(drawn_folder, "--workers", 0)


def test_the_stock_command_runs_the_deployment_to_the_end(up, workspace, drawn_folder):
    pasted = ["-p", f'data="{drawn_folder}\\n"', "-p", "minutes=0.02", "--flow-run-name", "my-trial"]
    workspace.start("prefect", "deployment", "run", "facialgan/full", *pasted, "--watch").finish()
    version = up.mlflow.get("/api/2.0/mlflow/model-versions/get?name=facialgan&version=1").json()
    run_id = version["model_version"]["run_id"]
    report = up.mlflow.get("/get-artifact", params={"run_id": run_id, "path": "report/report.html"})
    assert "<html" in report.text
    (flow_run,), run = up.flow_runs("COMPLETED"), workspace.mlflow.get_run(run_id)
    assert flow_run["name"] == run.info.run_name == "my-trial"
    assert f"({up.urls['prefect']}/flow-runs/flow-run/{flow_run['id']})" in run.data.tags["mlflow.note.content"]
    links = up.api.post("/artifacts/filter", json={"artifacts": {"key": {"any_": ["facialgan-mlflow"]}}}).json()
    assert f"{up.urls['mlflow']}/#/experiments/1/runs/{run_id}" in links[0]["data"]


@pytest.mark.slow
def test_retraining_ends_early_on_unchanged_data_unless_it_is_to_start_afresh(up, workspace):
    def said(*options):
        before = len(up.command.err.read_text())
        command = "prefect", "deployment", "run", "facialgan/retrain", "-p", "minutes=0.02", *options, "--watch"
        workspace.start(*command).finish()
        return up.command.err.read_text()[before:]

    workspace.mlflow.set_registered_model_alias("facialgan", "champion", "1")
    assert "nothing to do" in said()
    afresh = said("-p", "afresh=true")
    assert "facialgan version 1 is" in afresh  # the run from random weights, which is found finished
    assert "fine-tunes" not in afresh


def test_a_web_page_cannot_drive_either_service(up):
    prefect, page = f"{up.urls['prefect']}/api", {"Origin": "https://example.com"}
    assert httpx.post(f"{prefect}/deployments/filter", headers=page).status_code == 401
    assert "access-control-allow-origin" not in up.api.post("/deployments/filter", headers=page).headers
    token = {"Authorization": f"Bearer {up.urls['mlflow_login'].partition('=')[2]}"}
    for headers in (page | token, {"Host": "example.com"} | token):
        answer = up.mlflow.post("/api/2.0/mlflow/experiments/create", json={"name": "x"}, headers=headers)
        assert answer.status_code == 403


def test_another_user_can_neither_read_mlflow_nor_change_it_nor_enter_the_home(up, workspace):
    mlflow, alias = up.urls["mlflow"], {"name": "facialgan", "alias": "champion", "version": "1"}
    for path in ("/", "/?token=guess", "/ajax-api/2.0/mlflow/experiments/get?experiment_id=1", "/get-artifact"):
        assert httpx.get(mlflow + path).status_code == 401
    assert httpx.post(f"{mlflow}/api/2.0/mlflow/registered-models/alias", json=alias).status_code == 401
    assert "<html" in up.mlflow.get("/").text
    assert stat.S_IMODE(workspace.home.stat().st_mode) == 0o700
    assert up.urls["mlflow_login"].partition("=")[2] not in (workspace.home / "logs" / "mlflow.log").read_text()


def test_prefect_answers_for_its_catalogue_without_asking_github(up):
    assert up.api.get("/collections/views/aggregate-worker-metadata").json() == {}


def test_the_password_stays_private(up, workspace):
    for file in (workspace.folder / "prefect.toml", workspace.home / "prefect" / "password"):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for log in (up.command.out, up.command.err, *workspace.home.glob("logs/*")):
        assert up.password.partition(":")[2] not in log.read_text()


def test_env_points_at_the_services_and_a_second_up_is_refused(up, workspace):
    exports = workspace.start("facialgan", "env", "--json").json()
    assert (exports["PREFECT_API_URL"], exports["MLFLOW_TRACKING_URI"]) == (
        f"{up.urls['prefect']}/api",
        up.urls["mlflow"],
    )
    assert "facialgan" in workspace.start("mlflow", "experiments", "search", **exports).finish().out.read_text()
    assert exports["no_proxy"].startswith("intranet.test,")
    assert "already running" in workspace.start("facialgan", "up").finish(1).err.read_text()


def test_a_cancel_in_prefect_ends_the_run_and_its_workers(up, workspace):
    idle = set(up.command.family)
    workspace.start("prefect", "deployment", "run", "facialgan/full", "-p", "minutes=30", "-p", "workers=1").finish()
    up.command.until(workspace.saved_step)
    (running,) = up.flow_runs("RUNNING")
    bars = {"artifacts": {"type": {"any_": ["progress"]}}}
    assert len(up.command.until(lambda: up.api.post("/artifacts/filter", json=bars).json())) == 1
    workspace.start("prefect", "flow-run", "cancel", running["id"]).finish()
    up.command.until(lambda: up.flow_runs("CANCELLED"))
    up.command.until(lambda: not any(process.is_running() for process in up.command.family - idle))
    assert workspace.mlflow.search_runs(["1"], max_results=1)[0].info.status == "KILLED"


def test_ctrl_c_leaves_nothing_behind(up, workspace):
    up.command.process.send_signal(signal.SIGINT)
    up.command.finish().leaves_nothing()
    assert up.command.addresses <= {"127.0.0.1", "::1"}
    assert not (workspace.folder / "prefect.toml").exists()


def test_the_proxy_has_heard_nothing_of_all_that_but_gets_a_download(up, workspace, drawn_folder):
    assert workspace.proxy.requests == []
    features = ("--set", "training.features=owner/repository:model.safetensors")
    command = workspace.run(drawn_folder, *features, HF_ENDPOINT="http://hub.test", HF_HUB_OFFLINE="0")
    assert "could not be downloaded" in command.finish(1).err.read_text()
    with contextlib.closing(sqlite3.connect(workspace.home / "prefect" / "prefect.db")) as database:
        assert database.execute("select 1 from log where message like 'Error: %could not be downloaded%'").fetchall()
    assert workspace.proxy.requests and all("http://hub.test/" in line for line in workspace.proxy.requests)
