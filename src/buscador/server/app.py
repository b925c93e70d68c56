"""The ASGI application: its routes, its page, and the task that follows new commits."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import ASGIApp

from buscador import limits
from buscador.cores import usable_threads
from buscador.rag.excerpts import Context
from buscador.server import schemas
from buscador.server.access import Access
from buscador.server.api import Api, Served
from buscador.server.calls import Call, Queue
from buscador.server.gate import Gate
from buscador.server.metrics import Metrics

REFRESH_SECONDS = 0.25
# On a small machine, a few slow calls must still leave a thread for the quick ones.
LEAST_THREADS = 4
_KINDS = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_REFUSALS = {
    401: "The token is missing or wrong",
    403: "A foreign Host, another site's page, or a write to a read-only server",
    404: "No such document",
    408: "The body came too slowly",
    413: "The body is too large",
    422: "Bad input, or input past a limit",
    429: "Too many calls are waiting",
    503: "Another writer holds the index",
}
_log = logging.getLogger("buscador.server")


class _AnyId(PathConvertor):
    regex = r"[\s\S]+"


register_url_convertor("buscador_id", _AnyId())


def create_app(index: Served, access: Access | None = None, threads: int | None = None) -> ASGIApp:
    """It searches once before it returns, so that a model is loaded, or fails to load, before any request."""
    access = access or Access()
    dense = index.info()["dense"]
    index.search("buscador", 1, **({"rank": "bm25"} if dense and not dense["model"] else {}))
    readers = usable_threads(threads) if threads else max(usable_threads(), LEAST_THREADS)
    reads = Queue("reads", readers, limits.HTTP_QUEUED_READS, limits.HTTP_BODY_BYTES)
    writes = Queue("writes", 1, limits.HTTP_QUEUED_WRITES, limits.HTTP_WRITE_BYTES)
    metrics, health = Metrics(index, (reads, writes)), {"status": "ok"}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        following = asyncio.create_task(_follow(index, health, metrics))
        yield
        following.cancel()
        for queue in (reads, writes):
            await asyncio.to_thread(queue.pool.shutdown, cancel_futures=True)

    # FastAPI's own documentation pages load scripts from outside.
    app = FastAPI(
        title="buscador",
        version="1",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    calls = _add_calls(app, Api(index, access), access, reads, writes)

    @app.get("/health", response_model=schemas.Health, name="health")
    async def _health() -> dict[str, str]:
        """200 while the server can search. It needs no token."""
        return health

    @app.get("/metrics", include_in_schema=False, name="metrics")
    def _metrics(request: Request) -> Response:
        access.check(dict(request.scope["headers"]), writing=False)
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    for file in files("buscador.server").joinpath("page").iterdir():
        if kind := _KINDS.get(file.name.rpartition(".")[2]):
            page = Response(file.read_bytes(), media_type=kind, headers={"Content-Security-Policy": _POLICY})
            app.add_route("/" if kind == "text/html" else f"/page/{file.name}", page, ["GET"], "page", False)  # type: ignore[arg-type]
    return Gate(app, access, metrics, calls)


def _add_calls(app: FastAPI, api: Api, access: Access, reads: Queue, writes: Queue) -> dict[tuple[str, str], Call]:
    document = "/documents/{id:buscador_id}"
    table: list[tuple[str, str, Callable[..., Any], type, Queue]] = [
        ("POST", "/search", api.search, schemas.SearchAnswer, reads),
        ("POST", "/search/batch", api.search_batch, schemas.BatchAnswer, reads),
        ("POST", "/context", api.context, Context, reads),
        ("GET", document, api.get_document, schemas.Document, reads),
        ("POST", "/documents", api.upsert, schemas.Upserted, writes),
        ("DELETE", document, api.delete_document, schemas.Deleted, writes),
        ("POST", "/delete", api.delete_documents, schemas.Deleted, writes),
        ("POST", "/qrels", api.qrels, schemas.Qrels, reads),
        ("GET", "/info", api.info, schemas.Info, reads),
    ]
    calls = {}
    for method, path, endpoint, answer, queue in table:
        app.add_api_route(
            path,
            endpoint,
            methods=[method],
            response_model=answer,
            responses={status: {"model": schemas.Refusal, "description": why} for status, why in _REFUSALS.items()},
            dependencies=[Security(HTTPBearer())] if access.token or queue is writes else [],
        )
        route: Any = app.routes[-1]
        route.app = Call(endpoint, access, queue, writing=queue is writes, light=path == "/search" and api.light)
        if path != document:
            calls[method, path] = route.app
    return calls


async def _follow(index: Served, health: dict[str, str], metrics: Metrics) -> None:
    """A commit that can't be opened leaves the one before it in service."""
    while True:
        await asyncio.sleep(REFRESH_SECONDS)
        try:
            await asyncio.to_thread(index.refresh)
            health["status"] = "ok"
        except Exception as error:
            if health["status"] == "ok":
                _log.warning("Still searching an earlier commit: %s", error)
            health["status"] = "stale"
        metrics.stale.set(health["status"] != "ok")
