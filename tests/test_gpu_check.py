import json
import subprocess
import sys

from tests.gpu.check import check

ABSENT = [
    "prefect",
    "ray",
    "mlflow",
    "pydantic",
    "omegaconf",
    "webdataset",
    "lpips",
    "pytorch_fid",
    "fastapi",
    "pillow_heif",
]


def test_the_gpu_check_imports_only_common_packages():
    modules = "tests.gpu.test_device, facialgan.training.run, flows.bench.edit"
    code = f"import sys; sys.modules.update(dict.fromkeys({ABSENT})); import {modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_reports_ratios_failures_and_running_out_of_time(tmp_path):
    jobs = {
        "baseline_train": ["-c", """print('{"seconds": 6}')"""],
        "paper_eager": ["-c", """print('{"seconds": 2}')"""],
        "tests": ["-c", "print('1 failed'); exit(1)"],
        "crash": ["-c", "raise MemoryError('the cause')"],
    }
    out = tmp_path / "out.json"
    assert not check(jobs, out)
    found = json.loads(out.read_text())
    assert (found["paper_eager"]["times_as_fast"], found["tests"]) == (3, {"error": "1 failed\n"})
    assert "MemoryError: the cause" in found["crash"]["error"]
    assert not check({"paper_compiled": ["-c", "import time; time.sleep(600)"]}, out, seconds=0)
    assert "out of time" in json.loads(out.read_text())["paper_compiled"]["error"]
