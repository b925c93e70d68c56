"""Answers queries on one snapshot. Safe for many threads."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.errors import InputError, LimitError
from buscador.lexical.searcher import Searcher
from buscador.query import tree
from buscador.query.parser import check_length, parse
from buscador.search.filters import Filters
from buscador.search.hits import Hits
from buscador.search.lexical import LexicalQuery
from buscador.search.options import LEXICAL_RANKS, SearchOptions, checked
from buscador.search.units import PassageIndex, Ranking, keeper, unit_blocks
from buscador.storage.addresses import unpack
from buscador.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from buscador.dense.searcher import DenseSearcher


class Engine:
    """`encoder` and `device` are the caller's own, for the dense side."""

    is_local = True

    def __init__(self, snapshot: Snapshot, encoder: Any = None, device: str | None = None) -> None:
        self.snapshot, self.encoder, self.device = snapshot, encoder, device
        self.documents = self.searcher("document")
        self.filters = Filters(snapshot, self.documents)
        rank = "hybrid" if snapshot.manifest.settings["dense"] else "bm25"
        self.defaults = {"rank": rank, **snapshot.manifest.defaults}

    @cached_property
    def passages(self) -> PassageIndex:
        return PassageIndex(self.snapshot, self.searcher("passage"))

    def searcher(self, unit: str) -> Searcher:
        snapshot, manifest = self.snapshot, self.snapshot.manifest
        return Searcher(unit_blocks(snapshot, unit), manifest.settings["languages"], keeper(snapshot, manifest, unit))

    def vector_searcher(self) -> "DenseSearcher":
        from buscador.dense.searcher import DenseSearcher

        return DenseSearcher(self.snapshot, self.device)

    def options(self, asked: dict[str, Any]) -> SearchOptions:
        return SearchOptions(**(self.defaults | checked(asked)))

    def allowed(self, options: SearchOptions) -> np.ndarray:
        """The bitmap of the live documents that pass the filter."""
        return self.snapshot.live if options.filter is None else self.filters.allowed(options.filter)

    def constrained(self, node: tree.Node | None, allowed: np.ndarray) -> np.ndarray:
        """Those of the allowed documents that a query's operators, phrases and fields let through."""
        limit = tree.EVERYTHING if node is None else tree.constraint(node)
        return allowed if limit == tree.EVERYTHING else allowed & self.filters.matching(limit)

    def parsed(self, text: str, options: SearchOptions) -> tree.Node | None:
        """None for plain words."""
        node = parse(text, options.rank != "boolean", self.filters.field_named)
        loose = type(node) is tree.Sequence and not node.must and {*map(type, node.should)} == {tree.Words}
        return None if loose else node

    def prepare(self, text: str, options: SearchOptions, allowed: np.ndarray) -> LexicalQuery:
        check_length(text)
        if options.syntax or options.rank == "boolean":
            try:
                return LexicalQuery(self, text, self.parsed(text, options), options, allowed)
            except InputError as error:
                if options.syntax != "auto" or options.rank == "boolean" or isinstance(error, LimitError):
                    raise
        return LexicalQuery(self, text, None, options, allowed)

    def search(self, text: str, options: SearchOptions) -> Hits:
        query = self.prepare(text, options, self.allowed(options))
        if is_simple(options):
            return Hits(query, query.top(options.k))
        return self.answer([query])[0]

    def answer(self, queries: list[LexicalQuery]) -> list[Hits]:
        """Queries that share their options."""
        options = queries[0].options
        depth = options.offset + options.k
        if options.expand and options.rank in ("bm25", "tfidf", "ql"):
            queries = [query.expanded(query.top(options.expand_documents)) for query in queries]
        if options.rank in LEXICAL_RANKS and not options.rerank:
            rankings: list[Ranking] = [query.top(depth) for query in queries]
        else:
            from buscador.search.semantic import rank_queries

            rankings = rank_queries(self, queries, depth)
        return [Hits(query, each.cut(options.offset, depth)) for query, each in zip(queries, rankings, strict=True)]

    def counts(self, field: str, query: LexicalQuery | None, allowed: np.ndarray | None = None) -> dict[Any, int]:
        """Of the documents that match a query, or else of the allowed ones."""
        field = self.filters.field_named(field)
        if query:
            by_document = query.options._replace(unit="document")
            if query.options.unit != "document":
                query = LexicalQuery(self, query.text, query.node, by_document, query.allowed)
            allowed = query.matches()
        totals = Counter[Any]()
        for segment, row in zip(
            self.snapshot.segments, self.snapshot.live if allowed is None else allowed, strict=True
        ):
            chosen = unpack(row, segment.documents)
            if field in self.snapshot.manifest.fields:
                for name, own in self.filters.spellings(segment, field):
                    totals.update(segment.fields.counts(name, chosen & own))
            else:
                totals.update(
                    segment.ids.at(at) if field == "id" else segment.origin(at)[1]
                    for at in chosen.nonzero()[0].tolist()
                )
        return dict(sorted(totals.items(), key=lambda item: (-item[1], str(item[0]))))

    def language_of(self, address: int) -> int:
        """A document's language, as a place in the index's list."""
        return self.documents.lexicon.blocks[address >> 16].arrays["languages"].item(address & 0xFFFF)


def is_simple(options: SearchOptions) -> bool:
    """Whether one call of the lexical kernel gives the answer."""
    return options.rank in LEXICAL_RANKS and not (options.expand or options.rerank or options.offset)
