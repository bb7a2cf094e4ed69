"""What can be checked of the cluster path without a cluster. `python -m flows.bench.rehearsal` does the rest."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import fsspec
import pytest
import yaml

from facialgan.errors import FacialGANError, InputError
from facialgan.training.checkpoint import Checkpoint, CheckpointFolder
from facialgan.training.tracking import Tracker
from flows import jobs
from infra.privacy import NO_TELEMETRY
from infra.ray import launcher as ray_launcher
from infra.ray.launcher import Resources, available_resources, launch
from infra.settings import Settings
from tests.tiny import tiny_config

DEPLOY = Path(__file__).parents[2] / "infra" / "deploy"
SECRET = re.compile(r"PASSWORD|SECRET|TOKEN|AUTH_STRING")


def on_cluster(address):
    return replace(Settings.from_environment(), ray_address=address)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_the_image_switches_off_all_telemetry():
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    env = dict(pair.split("=", 1) for pair in shlex.split(re.search(r"^ENV (.*)", dockerfile, re.MULTILINE)[1]))
    assert env.items() >= NO_TELEMETRY.items()
    assert f"> {env['HOME']}/ray_bootstrap_config.yaml" in dockerfile


def test_compose_has_no_default_password_and_publishes_on_loopback_only():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    secrets = [value for service in services for name, value in service["environment"].items() if SECRET.search(name)]
    ports = [port for service in services for port in service.get("ports", ())]
    assert secrets and all(re.search(r"\$\{\w+:\?", value) for value in secrets)
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_compose_accepts_the_file_only_with_its_secrets():
    command = [program("docker-compose"), "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--quiet"]
    given = dict.fromkeys(re.findall(r"\$\{(\w+)", (DEPLOY / "compose.yaml").read_text()), "/x")
    assert subprocess.run(command, env=given).returncode == 0
    assert b"S3_SECRET is missing" in subprocess.run(command, env={}, capture_output=True).stderr


def test_the_pods_fit_the_kubernetes_schema():
    validate = pytest.importorskip("kubernetes_validate").validate
    built = subprocess.check_output([program("kubectl"), "kustomize", DEPLOY / "kuberay"])
    found = {document["kind"]: document for document in yaml.safe_load_all(built)}
    validate(found["Deployment"], "1.33", strict=True)
    cluster = found["RayCluster"]["spec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
        validate(pod, "1.33", strict=True)


def test_the_rehearsal_names_the_programs_that_it_lacks(tmp_path):
    command = [sys.executable, "-m", "flows.bench.rehearsal"]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "weed (SeaweedFS)" in result.stderr and "postgres (PostgreSQL)" in result.stderr


@pytest.mark.parametrize("address", ["ray://127.0.0.1:10001", "http://127.0.0.1:8265", "127.0.0.1", "127.0.0.1:x"])
def test_an_address_that_is_not_the_heads_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        available_resources(on_cluster(address))


def test_a_head_that_is_down_is_refused():
    with socket.socket() as deaf, pytest.raises(InputError, match="does not answer"):
        deaf.bind(("127.0.0.1", 0))
        available_resources(on_cluster(f"127.0.0.1:{deaf.getsockname()[1]}"))


def test_a_node_that_cannot_see_the_storage_says_so(tmp_path):
    job = jobs.Job("segmenter", tiny_config(), str(tmp_path / "elsewhere"), str(tmp_path / "out"))
    with pytest.raises(InputError, match="FACIALGAN_STORAGE"):
        jobs.run(asdict(job), None, Tracker())


def test_a_head_without_cpus_or_gpus_does_not_limit_the_workers():
    assert Resources((0, 8, 8), (0, 0, 0)).cpus_per_worker(4) == 4
    assert Resources((0, 16, 16), (0, 8, 8)).cpus_per_worker(16) == 2


def test_workers_that_find_no_room_are_given_up_with_the_cause(monkeypatch):
    monkeypatch.setattr(ray_launcher, "MAX_WAIT_SECONDS", 2)
    one_core, settings = Resources((1,), (0,)), Settings.from_environment()
    with pytest.raises(FacialGANError, match="They need 2 CPUs; Ray has 1"):
        launch("flows.jobs:run", {}, workers=2, resources=one_core, settings=settings, tracker=Tracker())


def test_a_bucket_that_is_down_fails_a_checkpoint_as_a_full_disk_does(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        options = {"endpoint_url": endpoint, "anon": True, "config_kwargs": {"retries": {"max_attempts": 0}}}
        monkeypatch.setitem(fsspec.config.conf, "s3", options)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(OSError, match="Could not connect"):
            CheckpointFolder("s3://bucket/run", keep=2).save(Checkpoint({}, {}), 1)
