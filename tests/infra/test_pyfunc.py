import base64
import io
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import mlflow
import numpy as np
import psutil
import pytest
from PIL import Image

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.bundle import describe
from facialgan.editing.output import encode
from infra.mlflow.pyfunc import download_bundle, log_bundle
from tests.tiny_model import tiny_model

CHAMPION = "models:/facialgan@champion"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    mlflow.set_tracking_uri(uri := f"sqlite:///{folder}/mlflow.db")
    client = mlflow.MlflowClient()
    run = client.create_run(client.create_experiment("test", str(folder / "artifacts"))).info.run_id
    version = client.create_model_version(
        client.create_registered_model("facialgan").name, log_bundle(tiny_model(), run), run
    )
    client.set_registered_model_alias("facialgan", "champion", version.version)
    assert client.get_run(run).info.status == "RUNNING"
    yield uri
    mlflow.set_tracking_uri(None)


@pytest.fixture(scope="module")
def invoke(store, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = psutil.Popen(
        ["mlflow", "models", "serve", "-m", CHAMPION, "--env-manager", "local", "--port", str(port)],
        env={**os.environ, "MLFLOW_TRACKING_URI": store, "PATH": path},
        cwd=tmp_path_factory.mktemp("serving"),
        stdout=subprocess.DEVNULL,
    )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            deadline = time.monotonic() + 120
            while True:
                try:
                    client.get("/ping")
                    break
                except httpx.ConnectError:
                    assert server.poll() is None and time.monotonic() < deadline
                    time.sleep(0.2)
            yield lambda request: client.post("/invocations", json=request).raise_for_status().json()["predictions"]
    finally:
        for process in (processes := [*server.children(recursive=True), server]):
            process.kill()
        psutil.wait_procs(processes, timeout=10)


def text(image):
    return base64.b64encode(encode(image, "PNG")).decode()


def picture(row):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(row["image"]))))


def test_the_bundle_comes_back_as_it_was_logged(store, tmp_path):
    assert describe(download_bundle(CHAMPION, tmp_path / "bundle")) == describe(tiny_model())


def test_the_logged_example_is_served(invoke, tmp_path):
    folder = Path(mlflow.artifacts.download_artifacts(CHAMPION, dst_path=str(tmp_path)))
    (row,) = invoke(json.loads((folder / "serving_input_example.json").read_text()))
    assert picture(row).shape == (32, 32, 3)
    assert not list(folder.rglob("*.pkl"))


def test_photos_of_any_size_are_served_as_the_editor_edits_them(invoke):
    small, large, reference = draw_face(0, 50)[0], draw_face(1, 300)[0], draw_face(2, 64)[0]
    rows = [
        {"photo": text(small), "reference": text(reference)},
        {"photo": base64.b64encode(b"me.jpg").decode(), "reference": ""},
        {"photo": text(large), "reference": ""},
    ]
    params = {"aligned": True, "scale_mouth": 1.4, "shift_nose": [0.0, 0.02], "width_jaw": 0.9, "face": 0}
    first, bad, last = invoke({"dataframe_records": rows, "params": params})
    editor, options = (
        FaceEditor.load(tiny_model()),
        {"scale": {"mouth": 1.4, "jaw": (0.9, 1)}, "shift": {"nose": (0, 0.02)}},
    )
    assert np.array_equal(picture(first), editor.edit(small, reference=reference, aligned=True, **options).image)
    assert np.array_equal(picture(last), editor.edit(large, aligned=True, **options).image)
    assert "not a JPEG" in bad["error"]


@pytest.mark.parametrize(
    ("row", "params", "named"), [({}, {"scale_mouht": 1.2}, "scale_mouht"), ({"referense": "AA=="}, {}, "referense")]
)
def test_a_misspelt_name_is_refused_and_the_next_request_is_served(invoke, row, params, named):
    photo = {"photo": text(draw_face(0, 32)[0])}
    with pytest.raises(httpx.HTTPStatusError) as raised:
        invoke({"dataframe_records": [photo | row], "params": {"aligned": True, **params}})
    assert raised.value.response.status_code == 400
    assert named in raised.value.response.json()["message"].rpartition("has no")[2]
    assert invoke({"dataframe_records": [photo], "params": {"aligned": True}})[0]["error"] == ""
