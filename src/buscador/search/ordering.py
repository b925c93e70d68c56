"""Candidates to a ranking: by score, then by id descending."""

import numpy as np

from buscador.ranking.fusion import drop_below
from buscador.search.hits import ranking_ids
from buscador.search.lexical import LexicalQuery
from buscador.search.units import Ranking


def taken(ranking: Ranking, places: np.ndarray) -> Ranking:
    shares = ranking.shares and {name: values[places] for name, values in ranking.shares.items()}
    rows = None if ranking.rows is None else ranking.rows[places]
    return Ranking(ranking.addresses[places], ranking.scores[places], rows, shares)


def best_places(query: LexicalQuery, candidates: Ranking, k: int) -> np.ndarray:
    """Where the best k are, in order. Ids are read only if some scores tie."""
    order = np.argsort(-candidates.scores)
    scores = candidates.scores[order]
    if len(order) > k:
        order = order[: np.count_nonzero(scores >= scores[k - 1])]
    if (scores[: len(order)][1:] == scores[: len(order)][:-1]).any():
        keys = zip(scores.tolist(), ranking_ids(query, taken(candidates, order)), order.tolist(), strict=False)
        order = np.array([place for _, _, place in sorted(keys, reverse=True)])
    return order[:k]


def best(query: LexicalQuery, candidates: Ranking, k: int) -> Ranking:
    return taken(candidates, best_places(query, candidates, k))


def followed_by(query: LexicalQuery, head: Ranking, tail: Ranking, k: int) -> Ranking:
    """The best k, with all of `head` first. The tail's scores are lowered where they would overtake it."""
    if not len(tail.scores):
        return head
    drop = np.full(len(tail.scores), drop_below(head.scores[-1], tail.scores))
    lowered = tail._replace(scores=tail.scores + drop, shares={**(tail.shares or {}), "depth": drop})
    both = (head, best(query, lowered, k - len(head.scores)))
    columns = [each.shares or {} for each in both]
    shares = {
        name: np.concatenate([own.get(name, 0 * each.scores) for own, each in zip(columns, both, strict=True)])
        for name in columns[0] | columns[1]
    }
    addresses, scores, rows = (np.concatenate([each[column] for each in both]) for column in range(3))
    return Ranking(addresses, scores, rows, shares)
