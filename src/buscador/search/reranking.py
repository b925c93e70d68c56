"""Reorders the best hits with a cross-encoder. A document is as good as the best of its passages that are read."""

import numpy as np

from buscador.dense.encoder import passage_text
from buscador.dense.reranker import load_reranker
from buscador.ranking.fusion import fuse, total
from buscador.search.hits import Hit, Hits
from buscador.search.lexical import LexicalQuery
from buscador.search.ordering import best, followed_by
from buscador.search.semantic import dense_side
from buscador.search.units import Ranking

# Passages read, for each place of `rerank_depth`. What short documents leave goes to the long ones.
PASSAGES_PER_HIT = 3


def rerank(query: LexicalQuery, text: str, ranking: Ranking, vector: np.ndarray | None) -> Ranking:
    options, engine = query.options, query.engine
    if not text or not len(ranking.scores):
        return ranking
    name = engine.snapshot.manifest.settings.get("reranker")
    model = engine.snapshot.memo(("reranker", engine.device), lambda: load_reranker(name, engine.device))
    hits = Hits(query, ranking.cut(0, options.rerank_depth))
    found = list(hits)
    if options.unit == "passage" and ranking.rows is not None:
        read = [[row] for row in ranking.rows[: len(found)].tolist()]
    else:
        most = _fair_share([len(hit.document.passage_rows) for hit in found], PASSAGES_PER_HIT * options.rerank_depth)
        read = [_likeliest(hits, hit, most, vector) for hit in found]
    pairs = ((hit.document, row) for hit, rows in zip(found, read, strict=True) for row in rows)
    scores = model.scores(text, [passage_text(each.title, each.passage_at(row).text) for each, row in pairs])
    by_hit = np.split(scores, np.cumsum([*map(len, read)])[:-1])
    signals = {"rerank": np.array([own.max() for own in by_hit]), options.rank: hits.scores}
    shares = fuse(signals, {"rerank": options.rerank_weight, options.rank: 1 - options.rerank_weight}, "minmax")
    rows = np.array([own[at.argmax()] for own, at in zip(read, by_hit, strict=True)])
    head = best(query, Ranking(hits.ranking.addresses, total(shares), rows, shares), len(found))
    tail = ranking.cut(len(found), len(ranking.scores))
    if tail.rows is None:
        rest = Hits(query, tail)
        tail = tail._replace(rows=np.array([_likeliest(rest, hit, 1, None)[0] for hit in rest], np.int64))
    return followed_by(
        query, head, tail._replace(shares=tail.shares or {options.rank: tail.scores}), len(ranking.scores)
    )


def _fair_share(counts: list[int], budget: int) -> int:
    """The most passages that each document may have read, within a budget for all."""
    most = 1
    while most < max(counts) and sum(min(count, most + 1) for count in counts) <= budget:
        most += 1
    return most


def _likeliest(hits: Hits, hit: Hit, most: int, vector: np.ndarray | None) -> list[int]:
    """The rows of a document's most promising passages: by the query's words that are rare in it, and by vector."""
    own = hit.document.passage_rows
    if len(own) <= most:
        return list(own)
    engine, address = hits.query.engine, int(hits.ranking.addresses[hit.rank - hits.query.options.offset - 1])
    starts = engine.snapshot.segments[address >> 16].passages.start[own.start : own.stop]
    places: dict[str, list[int]] = {}
    for start, _, term in hits.matcher(address).matches(hit.document.text):
        places.setdefault(term, []).append(start)
    signals = {"lexical": np.zeros(len(own))}
    for term in sorted(places):
        holders = np.unique(starts.searchsorted(places[term], "right") - 1)
        signals["lexical"][holders] += np.log1p(len(own) / len(holders))
    if vector is not None:
        signals["dense"] = dense_side(engine).searcher.scores(vector, np.full(len(own), address), np.array(own))[0]
    promise = total(fuse(signals, dict.fromkeys(signals, 1.0), "minmax"))
    return (own.start + np.argsort(-promise, kind="stable")[:most]).tolist()
