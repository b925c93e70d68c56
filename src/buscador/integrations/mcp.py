"""An MCP server with two read-only tools: `search` finds passages, and `fetch` reads around them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from buscador.errors import BuscadorError, InputError, require
from buscador.index import Index
from buscador.integrations.retrieval import IndexOrPath, Retrieval
from buscador.search.hits import Document, Hit
from buscador.search.options import checked
from buscador.storage.addresses import unpack

require("mcp", "mcp")

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

# A model pays for each character that it is sent.
MOST_HITS, FETCHED, MOST_FETCHED = 50, 8000, 100_000
_FILTER = 'An expression on fields, such as `year:[2020 TO *] AND file:"informe.pdf"`.'


def create_server(index: IndexOrPath, about: str | None = None, **options: Any) -> MCPServer:
    """The options are those of a search. A `filter` bounds both tools."""
    retrieval, fixed = Retrieval(index, follow=True), checked(options)
    # A wrong filter is the user's to mend now, not the model's to meet later.
    retrieval.index.engine.allowed(retrieval.index.engine.options(fixed))
    about = about or f"the documents of the index {retrieval.index.path.name!r}"
    fields = ", ".join(f"{name} ({kind})" for name, kind in list(retrieval.index.info()["fields"].items())[:50])
    server = MCPServer("buscador", instructions=f"Searches {about}.", log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    @server.tool(
        description=f"Search {about}. Gives the best passages, each with its document, page and offsets. "
        f"A filter can name id, file{fields and ', '}{fields}.",
        annotations=read_only,
    )
    def search(
        query: Annotated[str, Field(description="Plain words, in the documents' language.")],
        k: Annotated[int, Field(ge=1, le=MOST_HITS, description="How many passages.")] = 5,
        filter: Annotated[str | None, Field(description=_FILTER)] = None,
    ) -> dict[str, Any]:
        with _told():
            hits = retrieval.search(query, fixed, k=k, filter=filter)
            why = {} if len(hits) else {"reason": hits.reason, "suggestion": hits.suggestion}
            return {"results": [*map(_result, hits)], **why}

    @server.tool(annotations=read_only)
    def fetch(
        id: Annotated[str, Field(description="A document's id, or the id of a passage from `search`.")],
        start: Annotated[int | None, Field(ge=0, description="In characters. By default, where the id starts.")] = None,
        length: Annotated[int, Field(ge=1, le=MOST_FETCHED)] = FETCHED,
    ) -> dict[str, Any]:
        """Read a document's text. If it goes on, `next` is the `start` of what follows."""
        with _told():
            document, at = _find(retrieval.index, id, fixed)
            start = min(at if start is None else start, len(document.text))
            end = min(start + length, len(document.text))
            place = {"start": start, "end": end, "next": end if end < len(document.text) else None}
            return {**document.to_dict(), "text": document.text[start:end], **place}

    return server


@contextmanager
def _told() -> Iterator[None]:
    """The SDK shows a model the message of a ToolError alone."""
    try:
        yield
    except BuscadorError as error:
        raise ToolError(str(error)) from error


def _result(hit: Hit) -> dict[str, Any]:
    passage = {name: value for name, value in vars(hit.passage).items() if name != "number"}
    return {
        "id": hit.id,
        "document": hit.document.id,
        "title": hit.title,
        "score": hit.score,
        **passage,
        "fields": hit.fields,
    }


def _find(index: Index, id: str, options: dict[str, Any]) -> tuple[Document, int]:
    """A document that passes the filter, and where `id` starts in it."""
    engine, passage = index.engine, re.fullmatch(r"(?s)(.+)#p([1-9]\d{0,8})", id)
    allowed = engine.allowed(engine.options(options))
    for name, number in [(id, 1), *([(passage[1], int(passage[2]))] if passage else [])]:
        if (address := engine.snapshot.address(name)) is not None:
            segment, at = engine.snapshot.segments[address >> 16], address & 0xFFFF
            document = Document(segment, at)
            if unpack(allowed[address >> 16], segment.documents)[at] and number <= len(document.passage_rows):
                return document, document.passage_at(document.passage_rows[number - 1]).start
    raise InputError(f"there is no document {id[:200]!r}: use an id that `search` gave")
