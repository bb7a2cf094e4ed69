"""The embedded Prefect and MLflow servers: on SQLite, on loopback, and closed to web pages and other users."""

import json
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from facialgan.errors import FacialGANError
from facialgan.storage import replacing
from infra.processes import is_gone, python_child, this_process
from infra.settings import Settings

HOST = "127.0.0.1"
PREFECT_PORT, MLFLOW_PORT = 4200, 5000
START_SECONDS = 180
UVICORN = ("-m", "uvicorn", "--log-level", "warning", "--timeout-graceful-shutdown", "2")


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    health: str
    process: subprocess.Popen[bytes]
    log: Path

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise FacialGANError(f"{self.name} did not start. Its log is {self.log}.")
            time.sleep(0.1)

    def _answers(self) -> bool:
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=5)
        try:
            connection.request("GET", self.health)
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()


@dataclass(frozen=True)
class Running:
    """What `facialgan up` has started, for other commands to find. A service that it did not start is None."""

    prefect_url: str | None
    mlflow_url: str | None
    process: str

    @classmethod
    def find(cls, settings: Settings) -> "Running | None":
        file = settings.home / "services.json"
        found = cls(**json.loads(file.read_text())) if file.exists() else None
        return None if found is None or is_gone(found.process) else found

    @classmethod
    def announce(cls, settings: Settings, prefect_url: str | None, mlflow_url: str | None) -> None:
        with replacing(settings.home / "services.json") as partial:
            partial.write_text(json.dumps(asdict(cls(prefect_url, mlflow_url, this_process()))))


def password_file(settings: Settings) -> Path:
    """Holds Prefect's `user:password`. Without one, any web page could start a flow run."""
    return _secret(settings.home / "prefect" / "password", "facialgan:")


def mlflow_token(settings: Settings) -> str:
    return _secret(settings.home / "mlflow" / "token").read_text()


def editor_token(settings: Settings) -> str:
    return _secret(settings.home / "editor" / "token").read_text()


def _secret(file: Path, prefix: str = "") -> Path:
    """It is made at first use."""
    if not file.exists():
        write_private(file, prefix + secrets.token_urlsafe(24))
    return file


def write_private(file: Path, text: str) -> None:
    with replacing(file) as partial:  # in a folder that only we can enter
        partial.write_text(text)
        partial.chmod(0o600)


def prefect_client_environment(settings: Settings, url: str) -> dict[str, str]:
    return {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": password_file(settings).read_text()}


@contextmanager
def prefect_server(settings: Settings, *, for_people: bool) -> Iterator[Server]:
    """Start it, without waiting. Only `for_people` has it a UI, the usual port and a scheduler."""
    home, port = settings.home / "prefect", _free_port(PREFECT_PORT if for_people else 0)
    origin, log = f"http://{HOST}:{port}", settings.home / "logs" / "prefect.log"
    env = prefect_client_environment(settings, f"{origin}/api") | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home}/prefect.db",
        "PREFECT_SERVER_API_AUTH_STRING": password_file(settings).read_text(),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},http://localhost:{port}",
        "PREFECT_SERVER_UI_ENABLED": str(for_people),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": str(for_people),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    arguments = [*UVICORN, "infra.services.prefect_server:app", "--host", HOST, "--port", str(port)]
    with python_child(arguments, log=log, env=env) as process:
        yield Server("Prefect", f"{origin}/api", "/api/health", process, log)


@contextmanager
def mlflow_server(settings: Settings) -> Iterator[Server]:
    """Start it, without waiting. It serves people and the stock CLI; runs write to its database directly."""
    port, log = _free_port(MLFLOW_PORT), settings.home / "logs" / "mlflow.log"
    arguments = [
        *("-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"),
        *("--backend-store-uri", settings.embedded_mlflow_uri, "--default-artifact-root", settings.embedded_artifacts),
        *("--app-name", "facialgan", "--uvicorn-opts", "--no-access-log"),  # that log would hold the token
    ]
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "FACIALGAN_MLFLOW_TOKEN": mlflow_token(settings)}
    with python_child(arguments, log=log, env=env) as process:
        yield Server("MLflow", f"http://{HOST}:{port}", "/health", process, log)


def _free_port(preferred: int) -> int:
    try:
        listener = socket.create_server((HOST, preferred))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]
