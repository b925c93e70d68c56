"""What every request passes through: the Host check, the headers that keep a browser strict, and the metrics."""

from functools import lru_cache
from time import perf_counter

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from buscador.server.access import Access
from buscador.server.calls import Call
from buscador.server.metrics import Metrics

_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_FOREIGN = JSONResponse({"detail": "this server doesn't answer to that Host: start it with --allow-host NAME"}, 403)


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, calls: dict[tuple[str, str], Call]) -> None:
        """`calls`, by method and path, are reached without the application's router."""
        self._calls = calls
        self._app, self._metrics, self._knows = app, metrics, lru_cache(64)(access.knows)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        hosts = [value[:300] for name, value in scope["headers"] if name == b"host"]
        call = self._calls.get((scope["method"], scope["path"]))
        try:
            ours = len(hosts) == 1 and self._knows(hosts[0])
            await ((call or self._app) if ours else _FOREIGN)(scope, receive, sending)
        finally:
            self._metrics.record(getattr(call or scope.get("route"), "name", "other"), status, perf_counter() - start)
