"""Prefect's server as an ASGI application, less the one route that would have it fetch from GitHub."""

from prefect.server.api.server import create_app
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

prefect = create_app(final=True)


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    catalogue = scope.get("path", "").startswith("/api/collections/")  # of work pool types, which we do not use
    await (JSONResponse({}) if catalogue else prefect)(scope, receive, send)
