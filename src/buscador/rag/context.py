"""From a question to its context: search each phrasing, fuse, pick, and pack."""

import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.rag.diversity import Picker
from buscador.rag.excerpts import Context, CountTokens, Packer
from buscador.rag.tokens import estimate_tokens
from buscador.ranking.fusion import fuse, total
from buscador.search.engine import Engine
from buscador.search.hits import Hit, Hits
from buscador.search.options import SearchOptions
from buscador.search.ordering import best
from buscador.search.units import Ranking

BUDGET, DIVERSITY = 2000, 0.25
CANDIDATES_PER_PASSAGE = 3
LEAST_CANDIDATES = 30
# How far down a ranking to look, when all that comes first is copies of one another.
DEEPEST = 1000


def build_context(
    engine: Engine,
    queries: str | Sequence[str],
    budget: int = BUDGET,
    *,
    k: int = 10,
    widen: bool = False,
    diversity: float = DIVERSITY,
    count_tokens: CountTokens | None = None,
    **options: Any,
) -> Context:
    """The best passages, at most k and within `budget` tokens, for one question or several phrasings of it.

    `widen` adds the rest of each passage's section. `diversity` goes from 0, the order of the ranking, to 1.
    `count_tokens` is the language model's own count. The other options are those of a search.
    """
    phrasings = _phrasings(queries)
    chosen = engine.options({"unit": "passage", **options, "k": k})
    _check(budget, diversity, chosen)
    depth = max(CANDIDATES_PER_PASSAGE * k, LEAST_CANDIDATES)
    while True:
        hits = _candidates(engine, phrasings, chosen._replace(k=depth))
        picker = Picker(hits, " ".join(phrasings), diversity, _vectors(hits))
        packer = Packer(int(budget), count_tokens or estimate_tokens)
        if _fill(packer, picker, k, widen) or len(hits) < depth or depth >= DEEPEST:
            return packer.context()
        depth = min(depth * 6, DEEPEST)


def _phrasings(queries: Any) -> list[str]:
    listed = [queries] if isinstance(queries, str) else queries
    if not isinstance(listed, Sequence) or not listed or not all(isinstance(each, str) for each in listed):
        raise InputError("give a question, or a list of its phrasings")
    if len(listed) > limits.PHRASINGS:
        raise LimitError(f"give at most {limits.PHRASINGS} phrasings of a question, not {len(listed):,}")
    return list(dict.fromkeys(listed))


def _check(budget: object, diversity: Any, options: SearchOptions) -> None:
    if isinstance(budget, bool) or not isinstance(budget, Integral) or int(budget) < 1:
        raise InputError(f"the budget is a whole number of tokens, from 1, not {budget!r}")
    if not isinstance(diversity, Real) or not 0 <= float(diversity) <= 1:
        raise InputError(f"diversity must be from 0 to 1, not {diversity!r}")
    if options.k > limits.CONTEXT_PASSAGES:
        raise LimitError(f"k must be at most {limits.CONTEXT_PASSAGES} for a context, not {options.k:,}")
    if options.unit != "passage" or options.offset:
        raise InputError("a context starts from the best passages: leave unit and offset out, or use widen")


def _candidates(engine: Engine, phrasings: list[str], options: SearchOptions) -> Hits:
    """Phrasings are fused by rank, since their scores are on different scales."""
    allowed = engine.allowed(options)
    answers = engine.answer([engine.prepare(text, options, allowed) for text in phrasings])
    found = [hits for hits in answers if len(hits)]
    if len(found) < 2:
        return (found or answers)[0]
    keys = [hits.ranking.addresses << 32 | np.asarray(hits.ranking.rows, np.int64) for hits in found]
    union, signals = np.unique(np.concatenate(keys)), {}
    for hits, own in zip(found, keys, strict=True):
        signals[hits.query.text] = np.full(len(union), np.nan)
        signals[hits.query.text][union.searchsorted(own)] = hits.scores
    scores = total(fuse(signals, dict.fromkeys(signals, 1.0), "rrf"))
    first = found[0].query
    return Hits(first, best(first, Ranking(union >> 32, scores, union & 0xFFFFFFFF), options.k))


def _vectors(hits: Hits) -> np.ndarray | None:
    """The stored vectors, where the ranking uses them. Centring spreads the cosines of any model over the range."""
    if hits.query.options.rank not in ("dense", "hybrid") or hits.ranking.rows is None or not len(hits):
        return None
    from buscador.dense.encoder import unit_rows
    from buscador.search.semantic import dense_side

    vectors = dense_side(hits.query.engine).searcher.vectors(hits.ranking.addresses, hits.ranking.rows)
    return unit_rows(vectors - vectors.mean(axis=0))


def _fill(packer: Packer, picker: Picker, k: int, widen: bool) -> bool:
    """Returns whether k or the budget, and not the lack of candidates, ended the context."""
    tried = 0
    for hit in picker:
        if packer.holds(hit):
            continue
        tried += 1
        if packer.add(hit, hit.passage):
            picker.keep(hit)
            if widen:
                packer.widen(hit)
        elif not packer.excerpts:
            packer.add_part(hit, _anchor(hit))
            return True
        if tried == k:
            break
    return tried == k


def _anchor(hit: Hit) -> int:
    """Where in a passage its snippet's first match is."""
    if not hit.highlights:
        return 0
    words = hit.snippet[hit.highlights[0][0] :].rstrip("…").split()
    found = re.search(r"\s+".join(map(re.escape, words)), hit.text)
    return found.start() if found else 0
