"""What each call does with the index. These methods run on worker threads, and their docstrings go in OpenAPI."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from starlette.exceptions import HTTPException

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.search.options import LEXICAL_RANKS, RANKS, SearchOptions
from buscador.server import schemas
from buscador.server.access import Access

Answer = dict[str, Any]


class Served(Protocol):
    """All that the server asks of an index. It calls `add` and `delete` only when it is writable."""

    @property
    def engine(self) -> Any: ...
    def search(self, query: str, k: int = 10, **options: Any) -> Any: ...
    def context(self, queries: str | Sequence[str], budget: int = ..., **options: Any) -> Any: ...
    def get(self, id: str) -> Any: ...
    def info(self) -> Mapping[str, Any]: ...
    def refresh(self) -> bool: ...
    def add(self, documents: Any) -> int: ...
    def delete(self, ids: list[str]) -> int: ...


class Api:
    def __init__(self, index: Served, access: Access) -> None:
        self._index, self._writable = index, access.writable
        info = index.info()
        self._reranks = bool(access.rerank or info.get("reranker") or info["defaults"].get("rerank"))
        # Whether a search with no options is BM25 in this process.
        self.light = index.engine.is_local and not (info["dense"] or info["defaults"].keys() - {"k1", "b"})

    def search(self, body: schemas.SearchRequest) -> Answer:
        """The best hits for a query. It is plain words unless `syntax` is set."""
        return self._search_each([body.query], body)[0]

    def search_batch(self, body: schemas.BatchRequest) -> Answer:
        """The answer of `/search` for each of several queries, in order."""
        if len(body.queries) * (body.k or 0) > (most := 10 * limits.HTTP_HITS):
            raise LimitError(f"a batch gives at most {most:,} hits in all: send fewer queries, or a smaller k")
        return {"results": self._search_each(body.queries, body)}

    def context(self, body: schemas.ContextRequest) -> Answer:
        """Numbered passages for a prompt, within a budget of tokens."""
        shape = {"widen": body.widen, "diversity": body.diversity}
        return self._index.context([body.query, *body.also], body.budget, **shape, **self._options(body)).to_dict()

    def get_document(self, id: str) -> Answer:
        """A whole document. Percent-encode its id."""
        if (document := self._index.get(id)) is None:
            raise HTTPException(404, f"there is no document {id[:200]!r}")
        return document.to_dict()

    def upsert(self, body: schemas.UpsertRequest) -> Answer:
        """Add documents in one commit, replacing any with the same id. The answer comes once they are on disk."""
        return {"upserted": self._index.add(body.documents)}

    def delete_document(self, id: str) -> Answer:
        """Delete a document, if it is there. The answer comes once that is on disk."""
        return {"deleted": self._index.delete([id])}

    def delete_documents(self, body: schemas.DeleteRequest) -> Answer:
        """Delete several documents in one commit."""
        return {"deleted": self._index.delete(body.ids)}

    def qrels(self, body: schemas.GradesRequest) -> Answer:
        """Grades, by topic and document, as the text of a TREC qrels file. Nothing is stored."""
        from buscador.evaluation.qrels import trec_line

        return {"qrels": "".join(trec_line(t, *judged) for t, own in body.grades.items() for judged in own.items())}

    def info(self) -> Answer:
        """What the index holds, and what this server allows."""
        info = self._index.info()
        ranks = RANKS if info["dense"] else LEXICAL_RANKS
        usual = info["defaults"].get("rank", "hybrid" if info["dense"] else "bm25")
        return {
            "name": Path(info["path"]).name,
            **{name: info[name] for name in ("documents", "commit", "fields")},
            "ranks": list(dict.fromkeys([usual, *ranks])),
            "rerank": self._reranks,
            "writable": self._writable,
        }

    def _options(self, body: schemas.Body) -> dict[str, Any]:
        options = {name: getattr(body, name) for name in body.model_fields_set.intersection(SearchOptions._fields)}
        if options.get("rerank") and not self._reranks:
            raise InputError("reranking would load a model: start the server with --allow-rerank")
        return {name: value for name, value in options.items() if value is not None}

    def _search_each(self, queries: list[str], body: schemas.Searching) -> list[Answer]:
        options, answers, room = self._options(body), [], limits.HTTP_ANSWER_CHARACTERS
        for query in queries:
            hits, shown = self._index.search(query, **options), []
            for hit in hits:
                shown.append(hit.to_dict(body.text))
                room -= len(shown[-1].get("text", ""))
                if room < 0:
                    raise LimitError(
                        f"these hits hold over {limits.HTTP_ANSWER_CHARACTERS:,} characters: "
                        'ask for fewer, or set "text": false or "unit": "passage"'
                    )
            answer: Answer = {"hits": shown}
            if body.count or options.get("rank") == "boolean":
                answer["total"] = hits.total
            if body.count_by:
                answer["counts"] = {
                    field: dict(islice(hits.counts(field).items(), schemas.COUNTED_VALUES)) for field in body.count_by
                }
            if body.suggest and hits.suggestion:
                answer["suggestion"] = hits.suggestion
            if not shown:
                answer["reason"] = hits.reason
            answers.append(answer)
        return answers
