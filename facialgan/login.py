"""Keeps the other users of a machine out of a server on loopback, as Jupyter does: by a token in its address."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass
class Login:
    """ASGI middleware. A browser trades `?token=` for a cookie; a program sends `Authorization: Bearer`."""

    app: ASGIApp
    token: str
    open_paths: Collection[str] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        passes = scope["type"] == "lifespan" or scope["path"] in self.open_paths
        answer = None if passes else self._answer(HTTPConnection(scope))
        await (answer or self.app)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        cookie = f"facialgan-{request.url.port}"  # a browser sends a host's cookies to all of its ports
        if self._matches(request.query_params.get("token", "")):
            response = RedirectResponse(request.url.remove_query_params("token"))
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._matches(bearer) or self._matches(request.cookies.get(cookie, "")):
            return None
        return JSONResponse({"error": "Open the address that facialgan printed when it started, with its token."}, 401)

    def _matches(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self.token.encode())
