"""Exact lexical search over a list of blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from buscador.lexical import scorers
from buscador.lexical.block import Block
from buscador.lexical.driver import count_lines, match_all, top_k
from buscador.lexical.lexicon import Lexicon
from buscador.lexical.matching import BITMAP
from buscador.lexical.plan import Plan
from buscador.lexical.tfidf import tfidf_tables, weigh_tfidf
from buscador.lexical.workspace import MODEL, TABLES, Workspace
from buscador.storage.addresses import BITMAP_WORDS, bitmap_of
from buscador.storage.ids import IdTable
from buscador.storage.part import Arrays

# Keeps arrays that are costly to make: called with a name, and the function that makes them.
Keep = Callable[[str, Callable[[], Arrays]], Arrays]
KEPT_MODELS = 8
_NONE = np.empty(0, np.int64)


class Scorer(NamedTuple):
    """`name` is bm25, tfidf, ql or boolean."""

    name: str = "bm25"
    k1: float = scorers.K1
    b: float = scorers.B
    mu: float = scorers.MU
    sublinear: bool = False


class Collection(NamedTuple):
    """The whole that some blocks are a share of. Its lexicon is asked for only to work out TF-IDF's norms."""

    documents: int
    length: int
    lexicon: Callable[[], Lexicon]


class Searcher:
    """Safe for many threads. A bitmap of `allowed` documents must hold only live ones."""

    def __init__(
        self, blocks: Sequence[Block], codes: Sequence[str], keep: Keep, whole: Collection | None = None
    ) -> None:
        self.lexicon = lexicon = Lexicon(blocks, codes)
        self._whole = whole or Collection(lexicon.documents, lexicon.length, lambda: lexicon)
        self.ids = IdTable([block.ids for block in blocks])
        self.live = np.array([block.live for block in blocks], np.int64).view(np.uint64).reshape(-1, BITMAP_WORDS)
        self._keep = keep
        self._models: dict[Scorer, tuple[np.ndarray, object]] = {}
        self._workspace = Workspace(len(blocks), max((block.ids.size for block in blocks), default=0))

    def weigh(self, plan: Plan, scorer: Scorer) -> Plan:
        """Fit a new plan to a scorer. BM25 needs nothing: its kernel weighs the lines as it looks them up."""
        if scorer.name == "tfidf":
            weigh_tfidf(self.lexicon, plan, scorer.sublinear)
        elif scorer.name != "bm25":
            plan.steps = plan.steps or plan.any_word()
            if scorer.name == "boolean":
                plan.boosts = [0.0] * len(plan.lines)
        return plan

    def top(self, plan: Plan, scorer: Scorer, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The addresses and scores of the best k documents."""
        return self.ranker(scorer, k)(plan.pack(), len(plan.lines), len(plan.steps), allowed)

    def ranker(self, scorer: Scorer, k: int) -> Callable[[bytes, int, int, np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """`top` as a function of a packed plan, its numbers of lines and steps, and the allowed documents."""
        k, model = min(k, self.lexicon.documents) or 1, self._model(scorer)
        fit, kernel, empty, integers = self._workspace.fit, top_k.unchecked, np.empty, _NONE.dtype

        def top(plan: bytes, lines: int, steps: int, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            addresses, scores = empty(k, integers), empty(k)
            size = kernel(model[0], fit(lines, steps, k), plan, _NONE, allowed, k, addresses, scores, _NONE)
            return (addresses, scores) if size == k else (addresses[:size], scores[:size])

        return top

    def top_each(
        self, plans: Sequence[Plan], scorer: Scorer, allowed: np.ndarray, k: int, statistics: np.ndarray = _NONE
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`top` for many plans in one call: all their addresses and scores, and where each plan's end.

        For a share of a collection, `statistics` is the sum of those of all the shares.
        """
        k = min(k, self.lexicon.documents) or 1
        model = self._model(scorer)
        addresses, scores, ends = (
            np.empty(k * len(plans), np.int64),
            np.empty(k * len(plans)),
            np.empty(len(plans), int),
        )
        size = top_k.unchecked(model[0], *self._packed(plans, k), statistics, allowed, k, addresses, scores, ends)
        return addresses[:size], scores[:size], ends

    def statistics(self, plans: Sequence[Plan], scorer: Scorer) -> np.ndarray:
        """For each line of some plans, the three counts that weigh it."""
        model, counts = self._model(scorer), np.empty(3 * sum(len(plan.lines) for plan in plans), np.int64)
        count_lines.unchecked(model[0], *self._packed(plans, 1), counts)
        return counts

    def _packed(self, plans: Sequence[Plan], k: int) -> tuple[np.ndarray, bytes]:
        work = self._workspace.fit(max(len(p.lines) for p in plans), max(len(p.steps) for p in plans), k)
        return work, b"".join(map(Plan.pack, plans))

    def scores(
        self, plan: Plan, scorer: Scorer, addresses: np.ndarray, boosts: list[float] | None = None
    ) -> np.ndarray:
        """The scores of some live documents, whether or not they match."""
        chosen = bitmap_of(addresses, len(self.live))
        found, scores = self.top(plan.rerouted([BITMAP, 0], boosts), scorer, chosen, len(addresses))
        order = found.argsort()
        return scores[order[found.searchsorted(addresses, sorter=order)]]

    def shares(self, plan: Plan, scorer: Scorer, addresses: np.ndarray) -> dict[str, np.ndarray]:
        """What each of the plan's words adds to the scores of some documents."""
        shares: dict[str, np.ndarray] = {}
        for word, first, count, _ in plan.words:
            boosts = [boost * (first <= at < first + count) for at, boost in enumerate(plan.boosts)]
            shares[word] = shares.get(word, 0.0) + self.scores(plan, scorer, addresses, boosts)
        return shares

    def matches(self, plan: Plan, allowed: np.ndarray) -> np.ndarray:
        """The bitmap of the allowed documents that match."""
        if not plan.steps:
            plan = plan.rerouted(plan.any_word())
        model, bitmap = self._model(Scorer("boolean")), np.zeros_like(self.live)
        match_all.unchecked(model[0], *self._packed([plan], 1), allowed, bitmap)
        return bitmap

    def _model(self, scorer: Scorer) -> tuple[np.ndarray, object]:
        """The kernels' record of the collection and the formula, and the arrays that it points to."""
        if model := self._models.get(scorer):
            return model
        lexicon, arrays = self.lexicon, self._tables(scorer)
        tables = np.zeros(len(lexicon.blocks), TABLES)
        for key, array in arrays.items():
            number, _, name = key.partition(".")
            tables[name][int(number)] = array.ctypes.data
        kind = {"bm25": scorers.BM25, "ql": scorers.LIKELIHOOD}.get(scorer.name, scorers.WEIGHTED)
        places = (lexicon.table.ctypes.data, len(tables), tables.ctypes.data, self.live.ctypes.data)
        ids = (self.ids.table.ctypes.data, self.ids.shared_bytes)
        record = np.array([(kind, *places, *ids, self._whole.documents, self._whole.length, scorer.mu)], MODEL)
        if len(self._models) >= KEPT_MODELS:
            self._models = {}
        model = self._models[scorer] = (record, (tables, arrays))
        return model

    def _tables(self, scorer: Scorer) -> Arrays:
        lexicon, tables = self.lexicon, dict[str, np.ndarray]()
        if scorer.name == "tfidf":
            name = "log-tfidf" if scorer.sublinear else "tfidf"
            return self._keep(name, lambda: tfidf_tables(lexicon.blocks, self._whole.lexicon(), scorer.sublinear))
        for number, block in enumerate(lexicon.blocks if scorer.name == "bm25" else ()):
            average = self._whole.length / max(self._whole.documents, 1)
            impacts = scorers.bm25_impacts(block.arrays["pairs"], average, scorer.k1, scorer.b)
            tables |= {f"{number}.impacts": impacts, f"{number}.bounds": np.maximum.accumulate(impacts)}
        return tables
