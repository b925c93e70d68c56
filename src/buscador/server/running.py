"""Runs the application on uvicorn until a signal asks it to stop."""

import signal
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from buscador import limits
from buscador.errors import InputError
from buscador.server.access import Access
from buscador.server.api import Served
from buscador.server.app import create_app

FINISH_SECONDS = 30
# Longer than the minute for which load balancers keep an idle connection, so that we never close one under them.
IDLE_SECONDS = 75


class _Protocol(HttpToolsProtocol):
    """uvicorn's fast parser keeps headers of any size, and drops the body of a request that offers HTTP/2."""

    _unparsed = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._unparsed += len(data)
        # Java's client makes that offer by default. The length stays the same, and no valid JSON has these bytes.
        super().data_received(bytes(data).replace(b"\r\nUpgrade: h2c", b"\r\nIgnored: h2c"))
        if self._unparsed > limits.HTTP_BODY_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {limits.HTTP_BODY_BYTES:,} bytes.")

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._unparsed = 0
        super().on_message_complete()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"can't listen on {host} port {port} ({cause}): choose another --port or --host") from error


def make_server(app: ASGIApp, log_requests: bool = False) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="on",
        log_level="info" if log_requests else "warning",
        access_log=log_requests,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=FINISH_SECONDS,
    )
    return uvicorn.Server(config)


def serve(
    index: Served,
    access: Access,
    port: int,
    threads: int | None = None,
    log_requests: bool = False,
    announce: Callable[[str], object] = print,
) -> None:
    """`announce` gets the address. On SIGINT or SIGTERM, calls that were let in are answered before this returns."""
    server = make_server(create_app(index, access, threads), log_requests)
    # uvicorn raises the signal again once it has finished, which would end the process as a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    with listen(access.host, port) as listener:
        host = f"[{access.host}]" if ":" in access.host else access.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        server.run([listener])
