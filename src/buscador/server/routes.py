"""The way of a call: check access, take a place in a queue, read a bounded body, and do the rest on a worker thread.

FastAPI reads each endpoint's signature for OpenAPI, but its own handler is not used: that parses bodies before any
token is checked, and parses and encodes on the event loop.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from buscador import limits
from buscador.errors import BuscadorError, IndexBusyError, InputError
from buscador.server.access import Access

_AGAIN = {"Retry-After": "1"}


class Queue:
    """Work for some threads. `size` counts the calls that have been let in, and only the event loop changes it."""

    def __init__(self, name: str, threads: int, most: int, body_bytes: int) -> None:
        self.name, self.most, self.body_bytes, self.size = name, most, body_bytes, 0
        self.pool = ThreadPoolExecutor(threads, f"buscador-{name}")


def route_class(access: Access, queue: Queue, writing: bool) -> type[APIRoute]:
    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            endpoint, model = self.endpoint, get_type_hints(self.endpoint).get("body")

            async def handle(request: Request) -> Response:
                access.check(dict(request.scope["headers"]), writing)
                if queue.size >= queue.most:
                    raise HTTPException(429, f"{queue.most} {queue.name} are already waiting: try again soon", _AGAIN)
                queue.size += 1
                try:
                    body = await _read(request, queue.body_bytes) if model else b""
                    job = (_answer, endpoint, model, body, request.path_params)
                    content = await asyncio.get_running_loop().run_in_executor(queue.pool, *job)
                finally:
                    queue.size -= 1
                return Response(content, media_type="application/json")

            return handle

    return Route


async def _read(request: Request, most: int) -> bytes:
    pieces, size, declared = [], 0, request.headers.get("content-length", "")
    try:
        if not declared.isdecimal() or int(declared) <= most:
            async with asyncio.timeout(limits.HTTP_BODY_SECONDS):
                async for piece in request.stream():
                    pieces.append(piece)
                    if (size := size + len(piece)) > most:
                        break
                else:
                    return b"".join(pieces)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body didn't arrive within {limits.HTTP_BODY_SECONDS} seconds") from None
    raise HTTPException(413, f"the body is over {most:,} bytes: send it in smaller parts")


def _answer(endpoint: Callable[..., Any], model: Any, body: bytes, parameters: dict[str, str]) -> bytes:
    try:
        answer = (
            endpoint(model.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))) if model else endpoint(**parameters)
        )
    except ValidationError as error:
        raise HTTPException(422, _explained(error, model)) from None
    except InputError as error:
        raise HTTPException(422, str(error)) from None
    except IndexBusyError as error:
        raise HTTPException(503, str(error), _AGAIN) from None
    except (BuscadorError, OSError) as error:
        raise HTTPException(500, str(error)) from error
    return to_json(answer, inf_nan_mode="null", fallback=str)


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
