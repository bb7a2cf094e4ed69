"""The Prefect server process: `python -m infra.prefect_server HOST PORT`."""

import sys
from datetime import timedelta
from functools import partial
from typing import Any

import uvicorn
from prefect.server.api import background_workers, collections
from prefect.server.api.server import create_app

if __name__ == "__main__":
    # The UI's work pool pages would have the server fetch these from GitHub; it falls back on the copy that it ships.
    collections.KNOWN_VIEWS.update(dict.fromkeys(collections.KNOWN_VIEWS, "file:///"))
    # Its task queue is polled eight times a second, on the cores that train.
    slowly: dict[str, Any] = dict.fromkeys(("minimum_check_interval", "scheduling_resolution"), timedelta(seconds=2))
    vars(background_workers)["Worker"] = partial(background_workers.Worker, **slowly)
    host, port = sys.argv[1:]
    uvicorn.run(create_app(final=True), host=host, port=int(port), log_level="warning", timeout_graceful_shutdown=2)
