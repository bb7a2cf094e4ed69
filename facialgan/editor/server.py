"""Serving the editor, on loopback only."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn

from facialgan.editor.app import create_app
from facialgan.editor.studio import Studio
from facialgan.errors import InputError


def serve(studio: Studio, port: int, announce: Callable[[str], None], token: str | None = None) -> None:
    """Until Ctrl-C. `announce` gets the address as soon as it takes connections.

    With the `token` of an earlier start, the pages that are still open go on working. By default it is a new one.
    """
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        server, address = _server(studio, listener, token)
        announce(address)
        server.run([listener])


@contextmanager
def serving(studio: Studio, port: int = 0, token: str | None = None) -> Iterator[str]:
    """In the background, by default on a free port. It yields the address."""
    with _listen(port) as listener:
        server, address = _server(studio, listener, token)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _server(studio: Studio, listener: socket.socket, token: str | None) -> tuple[uvicorn.Server, str]:
    """With the address that lets its holder in."""
    app = create_app(studio, token := token or secrets.token_urlsafe(24))
    config = uvicorn.Config(
        app, log_level="warning", limit_concurrency=128, timeout_graceful_shutdown=3, headers=[("Model", studio.digest)]
    )
    return uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a short reply waits 40 ms for an ACK
    return listener
