"""Runs the installed commands as a user would, and watches the processes and sockets that they make."""

import contextlib
import json
import os
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import psutil
import pytest
from mlflow import MlflowClient

from tests.tiny import write_tiny_config

PATIENCE = 400  # seconds; it only ends a test that hangs


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    def __init__(self, arguments, folder, env):
        self.out, self.err = (Path(tempfile.mkstemp(dir=folder, suffix=".log")[1]) for _ in range(2))
        program = Path(sys.executable).with_name(arguments[0])
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = psutil.Popen(
                [program, *map(str, arguments[1:])],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.family, self.addresses = frozenset([self.process]), set()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        while alive(self.process):
            with contextlib.suppress(psutil.Error):
                self.family |= set(self.process.children(recursive=True))
            ours = {process.pid for process in self.family}
            with contextlib.suppress(psutil.AccessDenied):
                for link in psutil.net_connections():
                    if link.pid in ours:
                        self.addresses |= {end.ip.removeprefix("::ffff:") for end in (link.laddr, link.raddr) if end}
            time.sleep(1)

    def until(self, condition):
        def happened():
            found = condition()
            assert found or self.process.poll() is None, self.err.read_text()
            return found

        return until(happened)

    def finish(self, status=0):
        code = self.process.wait(PATIENCE)
        assert code == status or (status is None and code), self.out.read_text() + self.err.read_text()
        return self

    def json(self):
        return json.loads(self.finish().out.read_text())

    def leaves_nothing(self):
        with contextlib.suppress(psutil.Error):
            psutil.wait_procs([process for process in self.family if alive(process)], timeout=30)
        assert [process.cmdline() for process in self.family if alive(process)] == []


class Proxy(socketserver.ThreadingTCPServer):
    """A company's proxy that notes the first line of each request, and passes none on."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), socketserver.StreamRequestHandler)
        self.requests = []
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        self.env = dict.fromkeys(names, f"http://127.0.0.1:{self.server_address[1]}")
        self.env |= {"no_proxy": "intranet.test", "NO_PROXY": ""}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, _):
        self.requests.append(request.recv(65536).partition(b"\r")[0].decode(errors="replace"))
        request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


class Up:
    def __init__(self, workspace, data, *options):
        self.command = workspace.start(
            "facialgan", "up", "--data", data, "--preset", "small", "--config", workspace.config, "--json", *options
        )
        self.urls = json.loads(self.command.until(self.command.out.read_text))
        self.password = (workspace.home / "prefect" / "password").read_text()
        self.mlflow = httpx.Client(base_url=self.urls["mlflow"], follow_redirects=True, timeout=60)
        self.mlflow.get(self.urls["mlflow_login"])
        self.api = httpx.Client(
            base_url=f"{self.urls['prefect']}/api", auth=tuple(self.password.split(":")), timeout=60
        )

    def flow_runs(self, state):
        return self.api.post("/flow_runs/filter", json={"flow_runs": {"state": {"type": {"any_": [state]}}}}).json()


class Workspace:
    """A working directory with a home of its own, behind a proxy."""

    def __init__(self, folder):
        self.folder, self.home, self.commands = folder, folder / "home", []
        self.env = os.environ | {"FACIALGAN_HOME": str(self.home), "PREFECT_HOME": str(folder / "prefect-client")}
        self.proxy = Proxy()
        self.env |= self.proxy.env
        self.config = write_tiny_config(folder / "tiny.yaml", checkpoint_minutes=1e-4)
        (folder / "flows").mkdir()  # as Prefect's users often have: it must not be taken for ours
        (folder / "flows" / "__init__.py").write_text("raise SystemExit('the wrong flows package')")

    def start(self, *arguments, **env):
        self.commands.append(Command(arguments, self.folder, self.env | env))
        return self.commands[-1]

    def run(self, data, *options, **env):
        return self.start(
            "facialgan", "run", "--data", data, "--preset", "small", "--config", self.config, "--json", *options, **env
        )

    def up(self, data, *options):
        return Up(self, data, *options)

    def saved_step(self):
        return max((int(file.name[5:14]) for file in self.home.glob("storage/checkpoints/*/step-*")), default=0)

    @property
    def mlflow(self):
        return MlflowClient(f"sqlite:///{self.home}/mlflow/mlflow.db")

    until = staticmethod(until)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    yield (workspace := Workspace(tmp_path_factory.mktemp("workspace")))
    for command in workspace.commands:
        if command.process.poll() is None:
            command.process.kill()
    workspace.proxy.shutdown()
    workspace.proxy.server_close()
