"""Dense and hybrid search, for a batch of queries that share their options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from buscador.dense.devices import encoding_device, search_device
from buscador.dense.encoder import unit_rows
from buscador.dense.searcher import DenseSearcher, is_large
from buscador.dense.space import Space
from buscador.errors import InputError
from buscador.query import tree
from buscador.ranking.fusion import fuse, total
from buscador.search.lexical import LexicalQuery
from buscador.search.options import LEXICAL_RANKS
from buscador.search.ordering import best, best_places, followed_by, taken
from buscador.search.units import Ranking

if TYPE_CHECKING:
    from buscador.search.engine import Engine

# Hits past the fusion depth come from lists of this length, so that all but the longest runs agree on them too.
TAIL_DEPTH = 1000
FEEDBACK_HITS = 5


def rank_queries(engine: "Engine", queries: list[LexicalQuery], depth: int) -> list[Ranking]:
    options = queries[0].options
    wanted = max(depth, options.rerank_depth) if options.rerank else depth
    texts = [positive_text(query) for query in queries]
    vectors: Sequence[np.ndarray | None] = [None] * len(queries)
    if options.rank in LEXICAL_RANKS:
        rankings = [query.top(wanted) for query in queries]
    else:
        side = dense_side(engine)
        vectors = side.vectors(texts, options.vector)
        rankings = side.rank(queries, vectors, wanted)
    if options.rerank:
        from buscador.search.reranking import rerank

        return [rerank(*each) for each in zip(queries, texts, rankings, vectors, strict=True)]
    return rankings


def positive_text(query: LexicalQuery) -> str:
    """What a model reads of a query: nothing, if it has no letter or digit."""
    text = query.text if query.node is None else " ".join(leaf.text for leaf in tree.positive_leaves(query.node))
    return text if any(map(str.isalnum, text)) else ""


def dense_side(engine: "Engine") -> "DenseSide":
    settings = engine.snapshot.manifest.settings["dense"]
    if not settings:
        raise InputError("the index has no vectors: add them with `buscador index SOURCE --dense`, or rank with bm25")

    def make() -> DenseSide:
        return DenseSide(Space(settings, engine.encoder, engine.device), engine.vector_searcher())

    return engine.snapshot.memo(("dense", id(engine.encoder), engine.device), make)


def describe_device(engine: "Engine") -> dict[str, str]:
    """For `info`: where an index with vectors is searched and encoded, and why."""
    if not (settings := engine.snapshot.manifest.settings["dense"]):
        return {}
    searching, why = search_device(engine.device)
    compressed = searching == "cpu" and is_large(engine.snapshot)
    return {
        "device": f"{searching} ({why})",
        **({"encoding_device": "{} ({})".format(*encoding_device(engine.device))} if settings["revision"] else {}),
        "vector_search": "compressed scan, then exact rescoring" if compressed else "exact (FAISS flat)",
    }


@dataclass(frozen=True)
class DenseSide:
    space: Space
    searcher: DenseSearcher

    def vectors(self, texts: list[str], given: object) -> list[np.ndarray | None]:
        if given is not None:
            return [self.space.admitted([given], 1, "the query's vector")[0]] * len(texts)
        encoded = iter(self.space.queries([*filter(None, texts)]) if any(texts) else ())
        return [next(encoded) if text else None for text in texts]

    def rank(self, queries: list[LexicalQuery], vectors: Sequence[np.ndarray | None], k: int) -> list[Ranking]:
        """A query with nothing to encode, such as `year:2024`, is left to the lexical side."""
        options = queries[0].options
        if options.expand:
            firsts = self._rank(queries, vectors, max(options.expand_documents, FEEDBACK_HITS))
            vectors = [self._moved(v, first, options.expand_weight) for v, first in zip(vectors, firsts, strict=True)]
            if options.rank == "hybrid":
                queries = [query.expanded(first) for query, first in zip(queries, firsts, strict=True)]
        return self._rank(queries, vectors, k)

    def _moved(self, vector: np.ndarray | None, first: Ranking, weight: float) -> np.ndarray | None:
        """Rocchio: move a query towards its best passages."""
        if vector is None or first.rows is None or not len(first.rows):
            return vector
        centre = self.searcher.vectors(first.addresses[:FEEDBACK_HITS], first.rows[:FEEDBACK_HITS]).mean(axis=0)
        moved = (1 - weight) * vector + weight * centre
        return unit_rows(moved) if self.searcher.metric == "cosine" else moved

    def _rank(self, queries: list[LexicalQuery], vectors: Sequence[np.ndarray | None], k: int) -> list[Ranking]:
        options = queries[0].options
        if options.rank == "dense":
            lists = self._nearest(queries, vectors, k)
            return [query.top(k) if found is None else found for query, found in zip(queries, lists, strict=True)]
        shallow = self._nearest(queries, vectors, options.fusion_depth)
        deep = self._nearest(queries, vectors, max(k, TAIL_DEPTH)) if k > options.fusion_depth else shallow
        return [
            query.top(k) if vector is None or near is None else self._fused(query, vector, near, far or near, k)
            for query, vector, near, far in zip(queries, vectors, shallow, deep, strict=True)
        ]

    def _nearest(
        self, queries: list[LexicalQuery], vectors: Sequence[np.ndarray | None], k: int
    ) -> list[Ranking | None]:
        """Queries that may return the same documents go to FAISS together."""
        options, groups = queries[0].options, dict[int, tuple[np.ndarray, list[int]]]()
        for at, query in enumerate(queries):
            if vectors[at] is not None:
                allowed = query.engine.constrained(query.node, query.allowed)
                groups.setdefault(id(allowed), (allowed, []))[1].append(at)
        lists: list[Ranking | None] = [None] * len(queries)
        for allowed, members in groups.values():
            batch = np.array([vectors[at] for at in members])
            found = self.searcher.nearest(batch, k, allowed, options.unit == "document", options.exact)
            for at, (addresses, scores, rows) in zip(members, found, strict=True):
                ranking = best(queries[at], Ranking(addresses, scores, rows), k)
                lists[at] = ranking._replace(shares={"dense": ranking.scores})
        return lists

    def _fused(self, query: LexicalQuery, vector: np.ndarray, near: Ranking, far: Ranking, k: int) -> Ranking:
        """The union of both sides' first `fusion_depth` hits, scored by both, gives that many results.

        Any further results come after those, from longer lists on the same scales.
        """
        options = query.options
        depth, lexical = options.fusion_depth, query.top(options.fusion_depth if far is near else max(k, TAIL_DEPTH))
        pool = _keys(query, near, lexical.cut(0, depth))
        fused = self._scored(query, vector, pool, len(pool))
        first = best_places(query, fused, min(k, depth))
        if k <= depth:
            return taken(fused, first)
        everything = np.concatenate([pool, np.setdiff1d(_keys(query, far, lexical), pool, assume_unique=True)])
        tail = taken(self._scored(query, vector, everything, len(pool)), np.delete(np.arange(len(everything)), first))
        return followed_by(query, taken(fused, first), tail, k)

    def _scored(self, query: LexicalQuery, vector: np.ndarray, keys: np.ndarray, pool: int) -> Ranking:
        options, addresses = query.options, keys >> 32
        given_rows = keys & 0xFFFFFFFF if options.unit == "passage" else None
        dense, rows = self.searcher.scores(vector, addresses, given_rows)
        lexical = query.scores(addresses, given_rows) if len(keys) else dense
        if options.fusion == "rrf" or not lexical[:pool].any():
            lexical = np.where(lexical > 0, lexical, np.nan)
        signals = {"dense": dense, "lexical": lexical}
        weights = {"dense": options.dense_weight, "lexical": options.lexical_weight}
        if options.boost_field:
            field = query.engine.filters.field_named(options.boost_field)
            name, values = f"field {field}", np.empty(len(keys))
            for number in set((addresses >> 16).tolist()):
                own = addresses >> 16 == number
                numbers = query.engine.filters.numbers(query.engine.snapshot.segments[number], field)
                values[own] = numbers[addresses[own] & 0xFFFF]
            signals[name], weights[name] = values, options.boost_weight
        shares = fuse(signals, weights, options.fusion, pool)
        return Ranking(addresses, total(shares), rows, shares)


def _keys(query: LexicalQuery, *rankings: Ranking) -> np.ndarray:
    """The distinct documents, or passages, of some rankings: each is its address, then 32 bits for its row."""
    by_passage = query.options.unit == "passage"
    keys = [each.addresses << 32 | (each.rows if by_passage and each.rows is not None else 0) for each in rankings]
    return np.unique(np.concatenate(keys))
