"""The commonest search, a lexical one over documents, in as few Python steps as it can take.

The interpreter costs as much as the kernel does here. So whatever follows from the options is worked out once, and the
`LexicalQuery` that snippets and counts need is made only if they are asked for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from buscador.cache import lazy
from buscador.lexical.plan import plain_plan, tree_plan
from buscador.lexical.searcher import Scorer
from buscador.lexical.shortcuts import packed_operands, packed_words
from buscador.query.parser import check_length
from buscador.search.engine import Engine, is_simple
from buscador.search.hits import Hits
from buscador.search.lexical import LexicalQuery
from buscador.search.options import SearchOptions
from buscador.search.units import Ranking

KEPT_SEARCHES = 32
# Takes a query's text and its filter, or None.
Search = Callable[[str, object], Hits]


class _DirectHits(Hits):
    def __init__(self, asked: tuple, addresses: np.ndarray, scores: np.ndarray) -> None:
        self._asked, self._addresses, self.scores, self._ids = asked, addresses, scores, None

    @property
    def ids(self) -> list[str]:
        if self._ids is None:
            self._ids = self._asked[0].documents.ids.strings(self._addresses)
        return self._ids

    @lazy
    def query(self) -> LexicalQuery:
        engine, text, node, options, allowed, filter = self._asked
        return LexicalQuery(engine, text, node, options._replace(filter=filter), allowed)

    @lazy
    def ranking(self) -> Ranking:
        return Ranking(self._addresses, self.scores)


class Searches:
    """An engine's search function for each set of options, since a program asks with the same few again and again.

    The engine doesn't hold this. A cycle would keep every old commit in memory until a full garbage collection.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._kept: dict[tuple[object, ...], Search] = {}

    def taking(self, k: int, asked: dict[str, Any]) -> Search:
        key = (k, type(k), *asked.items(), *map(type, asked.values())) if asked else (k, type(k))
        try:
            return self._kept[key]
        except KeyError:
            if len(self._kept) >= KEPT_SEARCHES:
                self._kept = {}
            return self._kept.setdefault(key, _search(self.engine, {**asked, "k": k}))
        except TypeError:  # Such as a vector, which can't be a key.
            return _search(self.engine, {**asked, "k": k})


def _search(engine: Engine, asked: dict[str, Any]) -> Search:
    options = engine.options(asked)
    usual = options.rank != "boolean" and options.unit == "document" and options.syntax != "auto"
    if usual and engine.is_local and is_simple(options):
        return _direct_search(engine, options)
    return lambda text, filter: engine.search(text, options if filter is None else options._replace(filter=filter))


def _direct_search(engine: Engine, options: SearchOptions) -> Search:
    searcher, filters, live, syntax = engine.documents, engine.filters, engine.snapshot.live, options.syntax
    scorer = Scorer(options.rank, options.k1, options.b, options.mu, options.sublinear)
    lexicon, top, bm25 = searcher.lexicon, searcher.ranker(scorer, options.k), options.rank == "bm25"

    def search(text: str, filter: object) -> Hits:
        allowed = live if filter is None else filters.allowed(filter)
        node = engine.parsed(text, options) if syntax else check_length(text)  # type: ignore[func-returns-value]
        if bm25 and (packed := packed_words(lexicon, text) if node is None else packed_operands(lexicon, node)):
            addresses, scores = top(packed, 0, 0, allowed)
        else:
            plan = plain_plan(lexicon, text) if node is None else tree_plan(lexicon, node, filters.matching)
            plan = plan if bm25 else searcher.weigh(plan, scorer)
            addresses, scores = top(plan.pack(), len(plan.lines), len(plan.steps), allowed)
        return _DirectHits((engine, text, node, options, allowed, filter), addresses, scores)

    return search
