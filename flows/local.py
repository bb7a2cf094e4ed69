"""Running the flow on this machine, with whichever services are not running already."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from facialgan.errors import FacialGANError, InputError
from flows.cli.output import notice
from infra.processes import python_child
from infra.services.servers import (
    HOST,
    PREFECT_PORT,
    Running,
    Server,
    mlflow_server,
    password_file,
    prefect_client_environment,
    prefect_server,
    write_private,
)
from infra.settings import Settings

OUR_MARK = "# Written by `facialgan up`, which removes it when it stops.\n"


def run_flow(settings: Settings, **parameters: Any) -> dict[str, Any]:
    with ExitStack() as stack:
        server = _use_prefect(settings, stack, for_people=False)
        import flows.tasks  # noqa: F401  (these seconds pass while the server starts)
        from flows.pipeline import pipeline

        if server:
            server.wait()
        _check_prefect(settings)
        try:
            return pipeline(**parameters)
        finally:
            _flush_prefect()


def serve(
    settings: Settings,
    parameters: dict[str, Any],
    cron: str | None,
    announce: Callable[[str | None, str | None, Path], None],
) -> None:
    """Until interrupted. `announce` is called with the addresses once runs can be submitted."""
    settings.home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.home / "up.lock", timeout=0))
        except Timeout:
            raise InputError(f"`facialgan up` is already running for {settings.home}.") from None
        prefect = _use_prefect(settings, stack, for_people=True)

        from flows import deployments
        from flows.abandoned import close_abandoned
        from flows.pipeline import RETURN_TO
        from infra.mlflow.run import connect

        deployments.check_cron(cron)
        connect(settings)  # makes the database before the server would
        mlflow = None if settings.mlflow_uri else stack.enter_context(mlflow_server(settings))
        servers = [server for server in (prefect, mlflow) if server]
        for server in servers:
            server.wait()
        _check_prefect(settings)
        if prefect:
            stack.enter_context(_prefect_toml(settings, prefect.url))
        prefect_url, mlflow_url = (server.url if server else None for server in (prefect, mlflow))
        Running.announce(settings, prefect_url, mlflow_url)
        close_abandoned(settings)
        for deployment in deployments.define(parameters, cron):
            deployment.apply()
        arguments = ["-m", "flows.deployments", json.dumps([parameters, cron])]
        # Prefect imports from its working directory first, so it gets one with no code; the flow returns to ours.
        env = {RETURN_TO: str(Path.cwd())}
        runner = stack.enter_context(python_child(arguments, log=None, env=env, cwd=settings.home))
        announce(prefect_url and prefect_url.removesuffix("/api"), mlflow_url, password_file(settings))

        while runner.poll() is None:
            for server in servers:
                if server.process.poll() is not None:
                    raise FacialGANError(f"{server.name} has stopped. Its log is {server.log}.")
            time.sleep(1)
        raise FacialGANError("The process that serves the deployments has stopped.")


def _use_prefect(settings: Settings, stack: ExitStack, for_people: bool) -> Server | None:
    """Point this process at a Prefect server, which must happen before Prefect is imported. Return one we start."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # we say it ourselves, once
    logging.raiseExceptions = False  # or each log line that a failing server does not take prints a traceback
    if settings.prefect_url:
        return None
    server, url = None, (running := Running.find(settings)) and running.prefect_url
    if not url:
        server = stack.enter_context(prefect_server(settings, for_people=for_people))
        url = server.url
        if not for_people:  # it has no UI, so links go to where `facialgan up` would show its runs
            os.environ["PREFECT_UI_URL"] = f"http://{HOST}:{PREFECT_PORT}"
    os.environ.update(prefect_client_environment(settings, url), PREFECT_HOME=str(settings.home / "prefect"))
    return server


def _check_prefect(settings: Settings) -> None:
    from prefect import get_client

    if settings.prefect_url:
        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise InputError("Prefect does not answer at PREFECT_API_URL. Start it, or unset that to embed one.")


def _flush_prefect() -> None:
    """Logs and task states travel in the background; they must arrive before a server of ours stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=30)
    EventsWorker.drain_all(timeout=30)


@contextmanager
def _prefect_toml(settings: Settings, url: str) -> Iterator[None]:
    """Lets the stock `prefect` command find our server from this directory."""
    file = Path("prefect.toml").absolute()
    if (file.exists() and not file.read_text().startswith(OUR_MARK)) or not os.access(file.parent, os.W_OK):
        notice(f'{file} is not ours to write. In the other shell, first run: eval "$(facialgan env)"')
        yield
        return
    password = password_file(settings).read_text()
    write_private(
        file,
        f'{OUR_MARK}[api]\nurl = "{url}"\nauth_string = "{password}"\n\n'
        "[cloud]\nenable_orchestration_telemetry = false\n\n[server]\nanalytics_enabled = false\n\n"
        '[plugins]\nenabled = true\nallow = ["facialgan"]\n',
    )
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
