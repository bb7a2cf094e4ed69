"""The remote tests run against SeaweedFS, a real S3 server, where `weed` is on the PATH."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import fsspec
import pytest
import torch

from data_prep import prepare, source_stamp
from data_prep.drawn import write_drawn_faces
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.storage import check_storage, fetch, staged, write_file
from flows.cache import cached, publishing
from flows.models import open_registry
from infra import locks
from infra.settings import Settings


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed: micromamba install -c conda-forge seaweedfs")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with contextlib.ExitStack() as stack:
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    folder = tmp_path_factory.mktemp("s3")
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += ["-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=16"]
    options += ["-master.telemetry=false", "-s3.port.iceberg=0"]
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_PROXY", "127.0.0.1")
        server = subprocess.Popen(["weed", "server", *options], cwd=folder, stderr=subprocess.DEVNULL)
        try:
            for _ in range(600):
                assert server.poll() is None, "SeaweedFS did not start"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
                    break
                time.sleep(0.1)
            fsspec.filesystem("s3").mkdir("faces")
            yield "s3://faces"
        finally:
            server.kill()
            server.wait()
            fsspec.get_filesystem_class("s3").clear_instance_cache()


@pytest.fixture(params=["local", "s3"])
def location(request, tmp_path):
    return f"{request.getfixturevalue('bucket') if request.param == 's3' else tmp_path}/{tmp_path.name}/a [b]"


def write(location, files):
    with staged(location) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def read(location, cache):
    folder = fetch(location, cache)
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_a_folder_is_replaced_whole_or_not_at_all(location, tmp_path):
    write(location, first := {"a.json": "1", "deep/b": "2"})
    write(f"{location}-neighbour", {"c": "3"})
    with pytest.raises(ZeroDivisionError), staged(location) as folder:
        (folder / "a.json").write_text(str(1 / 0))
    assert read(location, tmp_path / "cache") == first
    write(location, second := {"a.json": "4"})
    assert read(location, tmp_path / "cache") == second
    assert read(f"{location}-neighbour", tmp_path / "cache") == {"c": "3"}


def test_a_writer_leaves_another_at_work_alone(tmp_path):
    with staged(str(tmp_path / "out")) as folder:
        write(str(tmp_path / "out"), {"quick": ""})
        (folder / "slow").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "slow"]


def test_a_remote_folder_is_mirrored_once(bucket, tmp_path):
    write(f"{bucket}/once", {"a": "1"})
    stamp = (fetch(f"{bucket}/once", tmp_path) / "a").stat().st_mtime_ns
    assert (fetch(f"{bucket}/once/", tmp_path) / "a").stat().st_mtime_ns == stamp
    with pytest.raises(InputError, match="nothing at s3://faces/absent"):
        fetch(f"{bucket}/absent", tmp_path)


def test_shards_from_and_on_s3_equal_local_ones(bucket, tmp_path):
    write_drawn_faces(tmp_path / "faces", 16, 32)
    local = prepare(str(tmp_path / "faces"), str(tmp_path / "shards"), 32)
    fsspec.filesystem("s3").put_file(shutil.make_archive(tmp_path / "faces", "zip", tmp_path / "faces"), "faces/f.zip")
    remote = prepare(f"{bucket}/f.zip", f"{bucket}/shards", 32)
    assert Dataset.open(f"{bucket}/shards/") == remote == prepare(remote.location, str(tmp_path / "unused"), 32)
    for file in Path(local.location).glob("*.*"):
        assert (fetch(remote.location) / file.name).read_bytes() == file.read_bytes()
    assert torch.equal(*(FaceSet(dataset, "val").take([0]).image for dataset in (local, remote)))
    assert source_stamp(f"{bucket}/f.zip") != source_stamp(f"{bucket}/shards")
    with pytest.raises(InputError, match="something else than shards"):
        prepare(str(tmp_path / "faces"), bucket, 32)


def test_a_mistyped_bucket_is_refused_and_not_created(bucket):
    for use in (check_storage, lambda location: write(location, {"a": "1"})):
        with pytest.raises(InputError, match="no bucket fcaes"):
            use("s3://fcaes/storage")
    assert fsspec.filesystem("s3").ls("", refresh=True) == ["faces"]


@pytest.fixture
def machines(bucket, tmp_path, monkeypatch):
    """Their settings: each has a home of its own."""
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.0)
    return [Settings(tmp_path / name, f"{bucket}/{tmp_path.name}") for name in "abcd"]


def test_a_second_machine_waits_for_an_upload_that_outlasts_the_lease(machines):
    half_way = threading.Event()

    def upload_slowly(location):
        write_file(f"{location}/first", b"1")
        half_way.set()
        time.sleep(1.5 * locks.LEASE_SECONDS)
        assert (fetch(location) / "first").exists()
        with publishing(location) as folder:
            (folder / "output").write_text("whole")

    with ThreadPoolExecutor() as pool:
        first = pool.submit(cached, "kind", "name", machines[0], upload_slowly)
        assert half_way.wait(60)
        second = cached("kind", "name", machines[1], lambda _: pytest.fail("it was made twice"))
    assert (fetch(first.result()) / "output").read_text() == (fetch(second) / "output").read_text() == "whole"


def test_the_lock_of_a_machine_that_died_runs_out(machines):
    write_file(f"{machines[0].storage}/locks/name.lock/1", b"7")
    began = time.monotonic()
    with locks.locked("name", machines[1]):
        assert time.monotonic() - began > locks.LEASE_SECONDS


def test_machines_that_promote_at_once_leave_one_unbroken_record(machines, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/shared.db")
    registries = [open_registry("race", replace(machine, mlflow_uri=uri)) for machine in machines]
    registries[0].client.create_registered_model("race")
    for _ in registries:
        registries[0].client.create_model_version("race", "file:///nowhere")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda registry, version: registry.promote(version, by="hand"), registries, range(1, 5)))
    record = registries[0].record()
    assert sorted(change["to"] for change in record) == [1, 2, 3, 4]
    assert [change["from"] for change in record] == [None, *(change["to"] for change in record[:-1])]


def test_other_kinds_of_url_are_refused():
    with pytest.raises(InputError, match="neither a path nor a URL"):
        fetch("memory://faces")
