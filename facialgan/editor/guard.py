"""Which requests reach the editor: those of its own page, on this machine, of a bounded size."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

HOSTS = ("127.0.0.1", "localhost")
UPLOAD_LIMIT = 40 * 2**20  # bytes
REQUEST_LIMIT = 2**20  # of anything else: the paintings of some dozen faces fit
UPLOADS = "/api/photos"

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    response = _objection(request) or await proceed(request)
    response.headers.update(HEADERS)
    return response


def _objection(request: Request) -> Response | None:
    host = request.headers.get("host", "")
    # Any site can point a name of its own at 127.0.0.1, and its pages then count as same-origin: hence the host.
    if host.partition(":")[0] not in HOSTS or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "The editor answers only its own page.")
    if "transfer-encoding" in request.headers:
        return refusal(411, "A request must state its length.")
    limit = UPLOAD_LIMIT if request.scope["path"].startswith(UPLOADS) else REQUEST_LIMIT
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal(413, f"That is larger than the limit of {limit >> 20} MB.")
    return None
