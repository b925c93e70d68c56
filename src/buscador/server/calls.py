"""The way of a call: check access, take a place in a queue, read a bounded body, and do the rest on a worker thread.

FastAPI reads each endpoint's signature for OpenAPI, but its own handler is not used: that parses bodies before any
token is checked, parses and encodes on the event loop, and takes longer than most searches.
"""

import asyncio
import math
from codecs import BOM_UTF8
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any, get_type_hints

from pydantic import ValidationError
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from buscador import limits
from buscador.errors import BuscadorError, IndexBusyError, InputError
from buscador.server.access import Access

QUICK_SECONDS = 0.003
_AGAIN = {"Retry-After": "1"}
_JSON = (b"content-type", b"application/json")


class Queue:
    """Work for some threads. `size` counts the calls that have been let in, and only the event loop changes it."""

    def __init__(self, name: str, threads: int, most: int, body_bytes: int) -> None:
        self.name, self.most, self.body_bytes, self.size = name, most, body_bytes, 0
        self.pool = ThreadPoolExecutor(threads, f"buscador-{name}")


class Call:
    """An endpoint as an ASGI application. The endpoint takes a `body`, or else the parameters of its path."""

    def __init__(
        self, endpoint: Callable[..., Any], access: Access, queue: Queue, writing: bool, light: bool = False
    ) -> None:
        """A `light` endpoint may answer a plain search on the event loop."""
        self.name, self._endpoint, self._model = endpoint.__name__, endpoint, get_type_hints(endpoint).get("body")
        self._access, self._queue, self._writing = access, queue, writing
        self._light, self._seconds = light, math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            content = await self._queued(scope, receive)
        except HTTPException as error:
            return await JSONResponse({"detail": error.detail}, error.status_code, error.headers)(scope, receive, send)
        headers = [_JSON, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    async def _queued(self, scope: Scope, receive: Receive) -> bytes:
        queue, headers = self._queue, dict(scope["headers"])
        self._access.check(headers, self._writing)
        if queue.size >= queue.most:
            raise HTTPException(429, f"{queue.most} {queue.name} are already waiting: try again soon", _AGAIN)
        queue.size += 1
        try:
            body = await _read(receive, headers.get(b"content-length", b""), queue.body_bytes) if self._model else b""
            if not (self._light and _is_plain(body)):
                return await self._on_a_thread(self._answer, body, scope.get("path_params", {}))
            # Waking a thread, and being woken by it, would add a fifth to a search that nothing is waiting behind.
            if queue.size == 1 and self._seconds < QUICK_SECONDS:
                return self._timed(body)
            return await self._on_a_thread(self._timed, body)
        finally:
            queue.size -= 1

    def _on_a_thread(self, *call: Any) -> "asyncio.Future[bytes]":
        return asyncio.get_running_loop().run_in_executor(self._queue.pool, *call)

    def _timed(self, body: bytes) -> bytes:
        start = perf_counter()
        content = self._answer(body, {})
        # After a slow search, it takes many quick ones to come back to the event loop.
        self._seconds = max(perf_counter() - start, min(self._seconds, 1.0) / 2)
        return content

    def _answer(self, body: bytes, parameters: dict[str, str]) -> bytes:
        try:
            if self._model:
                parameters = {"body": self._model.model_validate_json(body.removeprefix(BOM_UTF8))}
            return to_json(self._endpoint(**parameters), inf_nan_mode="null", fallback=str)
        except ValidationError as error:
            raise HTTPException(422, _explained(error, self._model)) from None
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except IndexBusyError as error:
            raise HTTPException(503, str(error), _AGAIN) from None
        except (BuscadorError, OSError) as error:
            raise HTTPException(500, str(error)) from error


def _is_plain(body: bytes) -> bool:
    """Whether a search is for a few words and a few hits, with no option that could make it slow."""
    try:
        asked = from_json(body) if len(body) <= 300 else None
    except ValueError:
        return False
    return isinstance(asked, dict) and asked.keys() <= {"query", "k", "text"} and asked.get("k", 10) in range(21)


async def _read(receive: Receive, declared: bytes, most: int) -> bytes:
    pieces, size = [], 0
    fits = not declared.isdigit() or int(declared) <= most
    try:
        async with asyncio.timeout(limits.HTTP_BODY_SECONDS):
            while fits and size <= most:
                if (message := await receive())["type"] != "http.request":
                    raise TimeoutError
                pieces.append(message.get("body", b""))
                size += len(pieces[-1])
                if size <= most and not message.get("more_body"):
                    return b"".join(pieces)
    except TimeoutError:
        raise HTTPException(408, f"the body didn't arrive within {limits.HTTP_BODY_SECONDS} seconds") from None
    raise HTTPException(413, f"the body is over {most:,} bytes: send it in smaller parts")


def _explained(error: ValidationError, model: Any) -> str:
    problems = error.errors(include_url=False, include_input=False)
    # A union reports each of its forms. A limit says more than a form that was never meant.
    problem = next((each for each in problems if each["type"] == "too_long"), problems[0])
    place = str(problem["loc"][0])[:80] if problem["loc"] else "the body"
    if problem["type"] == "extra_forbidden":
        return f"unknown option {place!r}. The options are: {', '.join(model.model_fields)}"
    if place == "filter" and problem["type"] != "too_long":
        return "filter: give an expression, an object of fields and their values, or a list of those"
    return f"{place}: {problem['msg']}"
