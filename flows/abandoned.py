"""Runs whose process was killed outright would otherwise count as running for good."""

import contextlib
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from infra.mlflow.run import close_abandoned_runs, connect
from infra.settings import Settings


def close_abandoned(settings: Settings) -> None:
    """End them, in MLflow and in Prefect."""
    for tags in close_abandoned_runs(connect(settings)):
        if "prefect_flow_run" not in tags:
            continue
        with get_client(sync_client=True) as prefect, contextlib.suppress(ObjectNotFound):
            flow_run = prefect.read_flow_run(UUID(tags["prefect_flow_run"]))
            if flow_run.state and not flow_run.state.is_final():
                prefect.set_flow_run_state(flow_run.id, Crashed(message="Its process is gone."), force=True)
