"""The Prefect server process: `python -m infra.services.prefect_server HOST PORT`."""

import asyncio
import sys
from datetime import timedelta
from functools import partial
from typing import Any

import uvicorn
from burner_redis.pubsub import PubSub
from prefect.server.api import background_workers, collections
from prefect.server.api.server import create_app

POLL_SECONDS = 2


def poll_slowly() -> None:
    """The queue of the server's own chores is polled thirty times a second, on the cores that train."""
    intervals: Any = dict.fromkeys(("minimum_check_interval", "scheduling_resolution"), timedelta(seconds=POLL_SECONDS))
    vars(background_workers)["Worker"] = partial(background_workers.Worker, **intervals)
    look = PubSub.get_message

    async def get_message(self: PubSub, ignore_subscribe_messages: bool = False, timeout: float | None = 0) -> Any:
        message = await look(self, ignore_subscribe_messages, 0.0)
        if message is None and timeout != 0:
            await asyncio.sleep(POLL_SECONDS)
            message = await look(self, ignore_subscribe_messages, 0.0)
        return message

    PubSub.get_message = get_message


class Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own looks ten times a second whether to stop."""
        while not await self.on_tick(0):
            await asyncio.sleep(1)


if __name__ == "__main__":
    # The UI's work pool pages would have the server fetch these from GitHub; it falls back on the copy that it ships.
    collections.KNOWN_VIEWS.update(dict.fromkeys(collections.KNOWN_VIEWS, "file:///"))
    poll_slowly()
    host, port = sys.argv[1:]
    Server(
        uvicorn.Config(create_app(final=True), host, int(port), log_level="warning", timeout_graceful_shutdown=2)
    ).run()
