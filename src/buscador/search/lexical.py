"""One query's lexical side, bound to its scorer and to the documents that it may return."""

from typing import TYPE_CHECKING

import numpy as np

from buscador.lexical.plan import Plan, plain_plan, tree_plan, weighted_plan
from buscador.lexical.searcher import Scorer
from buscador.query import tree
from buscador.search.feedback import relevance_model
from buscador.search.options import SearchOptions
from buscador.search.units import PassageIndex, Ranking

if TYPE_CHECKING:
    from buscador.search.engine import Engine


class LexicalQuery:
    """`node` is None for plain words. `allowed` is a bitmap of live documents, whatever the unit."""

    __slots__ = ("_mask", "_passages", "allowed", "engine", "node", "options", "plan", "scorer", "searcher", "text")

    def __init__(
        self,
        engine: "Engine",
        text: str,
        node: tree.Node | None,
        options: SearchOptions,
        allowed: np.ndarray,
        weights: dict[str, float] | None = None,
    ) -> None:
        self.engine, self.text, self.node, self.options, self.allowed = engine, text, node, options, allowed
        rank = options.rank
        self.scorer = Scorer(
            "bm25" if rank in ("dense", "hybrid") else rank, options.k1, options.b, options.mu, options.sublinear
        )
        self._passages: PassageIndex | None = engine.passages if options.unit == "passage" else None
        self.searcher = searcher = self._passages.searcher if self._passages else engine.documents
        if weights is not None:
            plan = weighted_plan(searcher.lexicon, weights)
        elif node is None:
            plan = plain_plan(searcher.lexicon, text)
        else:
            plan = tree_plan(searcher.lexicon, node, engine.filters.matching)
            if self._passages:
                # The expression decides on whole documents; of those, the passages with any of its words match.
                allowed = engine.documents.matches(
                    tree_plan(engine.documents.lexicon, node, engine.filters.matching), allowed
                )
                plan = (
                    plan.rerouted(plan.any_word())
                    if plan.words
                    else tree_plan(searcher.lexicon, tree.EVERYTHING, engine.filters.matching)
                )
        self._mask = self._passages.allowed(allowed) if self._passages else allowed
        self.plan: Plan = plan if rank == "bm25" else searcher.weigh(plan, self.scorer)

    def top(self, k: int) -> Ranking:
        return self.ranking(*self.searcher.top(self.plan, self.scorer, self._mask, k))

    def ranking(self, addresses: np.ndarray, scores: np.ndarray) -> Ranking:
        if self.scorer.name == "boolean":
            scores.fill(1.0)
        if self._passages:
            documents, rows = self._passages.outward(addresses)
            return Ranking(documents, scores, rows)
        return Ranking(addresses, scores)

    def _own(self, addresses: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        return self._passages.inward(addresses, rows) if self._passages and rows is not None else addresses

    def scores(self, addresses: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The scores of some distinct documents, or passages, whether or not they match."""
        return self.searcher.scores(self.plan, self.scorer, self._own(addresses, rows))

    def shares(self, addresses: np.ndarray, rows: np.ndarray | None = None) -> dict[str, np.ndarray]:
        return self.searcher.shares(self.plan, self.scorer, self._own(addresses, rows))

    def matches(self) -> np.ndarray:
        """The bitmap of all that matches, in the unit's own addresses."""
        return self.searcher.matches(self.plan, self._mask)

    def expanded(self, feedback: Ranking) -> "LexicalQuery":
        """RM3: this query's words, and the likeliest words of the best hits of a first ranking."""
        options, engine = self.options, self.engine
        added = relevance_model(engine, feedback.cut(0, options.expand_documents), options)
        counts: dict[str, float] = {}
        for word, _, _, boost in self.plan.words:
            counts[word] = counts.get(word, 0.0) + boost
        if not added or not counts:
            return self
        weights = {word: (1 - options.expand_weight) * count for word, count in counts.items()}
        added_weight = options.expand_weight * sum(counts.values())
        for form, share in added.items():
            weights[form] = weights.get(form, 0.0) + added_weight * share
        return LexicalQuery(engine, self.text, None, options, engine.constrained(self.node, self.allowed), weights)
