"""The deployments `facialgan/full` and `facialgan/retrain`. Run as a module, this serves them."""

import contextlib
import json
import sys
from typing import Any, cast

from prefect import get_client, serve
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from facialgan.errors import InputError
from flows.pipeline import pipeline


def check_cron(cron: str | None) -> None:
    try:
        if cron is not None:
            Cron(cron)
    except ValueError:
        raise InputError(f"{cron!r} is not a cron expression. Sundays at 03:00 UTC would be '0 3 * * 0'.") from None


def define(parameters: dict[str, Any], cron: str | None) -> list[RunnerDeployment]:
    """`parameters` are the defaults of both. `retrain` runs by itself only if `cron` says when."""
    return [_define("full", parameters, None), _define("retrain", {**parameters, "retrain": True}, cron)]


def _define(name: str, parameters: dict[str, Any], cron: str | None) -> RunnerDeployment:
    paused, active = False, True  # what an operator has paused stays paused over a restart
    with get_client(sync_client=True) as client, contextlib.suppress(ObjectNotFound):
        stored = client.read_deployment_by_name(f"{pipeline.name}/{name}")
        paused, active = stored.paused, all(schedule.active for schedule in stored.schedules)
    deployment = pipeline.to_deployment(
        name,
        parameters=parameters,
        paused=paused,
        schedules=[Cron(cron, timezone="UTC", active=active)] if cron else [],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    return cast(RunnerDeployment, deployment)


if __name__ == "__main__":
    # One run at a time: each sizes itself to the whole machine.
    serve(*define(*json.loads(sys.argv[1])), limit=1, pause_on_shutdown=False, print_starting_message=False)
