"""Each measure's formula, for all topics at once. The conventions are those of trec_eval 10.

A formula takes the run's hits, already cut at `cutoff`, and the ideal ranking of all judgments. It returns one
value for each topic. A document is relevant from grade `rel` up.
"""

from collections.abc import Mapping

import numpy as np

from buscador.evaluation.hits import Hits

Gains = Mapping[float, float]
RECALL_LEVELS = [level / 10 for level in range(11)]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(len(above)), where=below != 0)


def topic_count(hits: Hits, ideal: Hits) -> np.ndarray:
    return np.ones(len(hits.retrieved))


def retrieved(hits: Hits, ideal: Hits, rel: float | None = None) -> np.ndarray:
    return hits.retrieved if rel is None else hits.relevant(rel).counts()


def relevant(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    return ideal.relevant(rel).counts()


def irrelevant_retrieved(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    return hits.where((hits.grade >= 0) & (hits.grade < rel)).counts()


def precision(hits: Hits, ideal: Hits, cutoff: int, rel: float = 1) -> np.ndarray:
    return hits.relevant(rel).counts() / cutoff


def recall(hits: Hits, ideal: Hits, cutoff: int | None = None, rel: float = 1) -> np.ndarray:
    return _ratio(hits.relevant(rel).counts(), ideal.relevant(rel).counts())


def f1(hits: Hits, ideal: Hits, cutoff: int, rel: float = 1) -> np.ndarray:
    return 2 * hits.relevant(rel).counts() / (cutoff + ideal.relevant(rel).counts())


def relative_precision(hits: Hits, ideal: Hits, cutoff: int, rel: float = 1) -> np.ndarray:
    return _ratio(hits.relevant(rel).counts(), ideal.relevant(rel).top(cutoff).counts())


def r_precision(hits: Hits, ideal: Hits, multiple: float = 1, rel: float = 1) -> np.ndarray:
    depth = np.floor(multiple * ideal.relevant(rel).counts() + 0.9)
    return _ratio(hits.relevant(rel).top(depth).counts(), depth)


def success(hits: Hits, ideal: Hits, cutoff: int, rel: float = 1) -> np.ndarray:
    return hits.relevant(rel).counts() > 0


def reciprocal_rank(hits: Hits, ideal: Hits, cutoff: int | None = None, rel: float = 1) -> np.ndarray:
    found = hits.relevant(rel)
    return found.max(1 / found.rank)


def _precision_sum(found: Hits) -> np.ndarray:
    return found.sum(found.running() / found.rank)


def average_precision(hits: Hits, ideal: Hits, cutoff: int | None = None, rel: float = 1) -> np.ndarray:
    return _ratio(_precision_sum(hits.relevant(rel)), ideal.relevant(rel).counts())


def context_precision(hits: Hits, ideal: Hits, cutoff: int | None = None, rel: float = 1) -> np.ndarray:
    """Average precision over the relevant documents that were retrieved, not over all that exist."""
    found = hits.relevant(rel)
    return _ratio(_precision_sum(found), found.counts())


def interpolated_precision(hits: Hits, ideal: Hits, recall: float, rel: float = 1) -> np.ndarray:
    found = hits.relevant(rel)
    seen = found.running()
    needed = np.floor(recall * ideal.relevant(rel).counts() + 0.5)
    return found.max(np.where(seen >= needed[found.topic], seen / found.rank, 0))


def eleven_point_average(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    return np.mean([interpolated_precision(hits, ideal, level, rel) for level in RECALL_LEVELS], axis=0)


def bpref(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    judged = hits.condensed()
    good, bad = ideal.relevant(rel).counts(), irrelevant_retrieved(ideal, ideal, rel)
    bad_above = np.minimum(judged.running(judged.grade < rel), good[judged.topic])
    credit = 1 - _ratio(bad_above, np.minimum(good, bad)[judged.topic])
    return _ratio(judged.sum(credit * (judged.grade >= rel)), good)


def inferred_ap(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    """Yilmaz and Aslam's estimate of AP from a sampled pool."""
    smoothing = 1e-5
    is_relevant = hits.grade >= rel
    found = hits.where(is_relevant)
    pooled_above = hits.running()[is_relevant] - 1
    judged_above = hits.running(hits.grade >= 0)[is_relevant] - 1
    share = (found.running() - 1 + smoothing) / (judged_above + 2 * smoothing)
    return _ratio(found.sum((1 + pooled_above * share) / found.rank), ideal.relevant(rel).counts())


def judged(hits: Hits, ideal: Hits, cutoff: int | None = None) -> np.ndarray:
    return _ratio(hits.counts(), hits.retrieved)


def unjudged(hits: Hits, ideal: Hits, cutoff: int) -> np.ndarray:
    return (hits.retrieved - hits.relevant(0).counts()) / cutoff


def set_precision(hits: Hits, ideal: Hits, rel: float = 1, relative: bool = False) -> np.ndarray:
    possible = np.minimum(hits.retrieved, ideal.relevant(rel).counts()) if relative else hits.retrieved
    return _ratio(hits.relevant(rel).counts(), possible)


def set_ap(hits: Hits, ideal: Hits, rel: float = 1) -> np.ndarray:
    return set_precision(hits, ideal, rel) * recall(hits, ideal, rel=rel)


def set_f(hits: Hits, ideal: Hits, rel: float = 1, beta: float = 1) -> np.ndarray:
    """As in trec_eval and ir-measures, `beta` is not squared."""
    exact, complete = set_precision(hits, ideal, rel), recall(hits, ideal, rel=rel)
    return _ratio((1 + beta) * exact * complete, beta * exact + complete)


def utility(
    hits: Hits, ideal: Hits, found: float = 1, noise: float = -1, missed: float = 0, rel: float = 1
) -> np.ndarray:
    good = hits.relevant(rel).counts()
    return found * good + noise * (hits.retrieved - good) + missed * (ideal.relevant(rel).counts() - good)


def _gain(hits: Hits, dcg: str, gains: Gains | None) -> np.ndarray:
    gain = np.maximum(hits.grade, 0)
    for grade, value in (gains or {}).items():
        gain[hits.grade == grade] = value
    return np.exp2(gain) - 1 if dcg == "exp-log2" else gain


def cumulative_gain(hits: Hits, ideal: Hits, cutoff: int | None = None, gains: Gains | None = None) -> np.ndarray:
    return hits.sum(_gain(hits, "log2", gains))


def discounted_gain(
    hits: Hits, ideal: Hits, cutoff: int | None = None, dcg: str = "log2", gains: Gains | None = None
) -> np.ndarray:
    return hits.sum(_gain(hits, dcg, gains) / np.log2(hits.rank + 1))


def ideal_gain(
    hits: Hits, ideal: Hits, cutoff: int | None = None, dcg: str = "log2", gains: Gains | None = None
) -> np.ndarray:
    # Gains of the user's own may order the grades another way.
    best = Hits.best(len(ideal.retrieved), ideal.topic, _gain(ideal, "log2", gains)) if gains else ideal
    return discounted_gain(best.top(cutoff), ideal, dcg=dcg)


def normalized_gain(
    hits: Hits, ideal: Hits, cutoff: int | None = None, dcg: str = "log2", gains: Gains | None = None
) -> np.ndarray:
    return _ratio(discounted_gain(hits, ideal, cutoff, dcg, gains), ideal_gain(hits, ideal, cutoff, dcg, gains))


def rank_biased_precision(
    hits: Hits, ideal: Hits, cutoff: int | None = None, p: float = 0.8, rel: float | None = None
) -> np.ndarray:
    """Without `rel` the gain is the grade, scaled to 1 where the topic has higher grades."""
    highest = np.maximum(ideal.max(ideal.grade), 1)[hits.topic]
    gain = np.maximum(hits.grade, 0) / highest if rel is None else hits.grade >= rel
    return (1 - p) * hits.sum(gain * p ** (hits.rank - 1.0))


def rbp_residual(hits: Hits, ideal: Hits, p: float = 0.8) -> np.ndarray:
    """The weight of all ranks without a judgment. trec_eval gives 0 when every retrieved document has one."""
    known = hits.relevant(0)
    return np.where(
        known.counts() < hits.retrieved, np.maximum(1 - rank_biased_precision(hits, ideal, p=p, rel=0), 0), 0
    )
