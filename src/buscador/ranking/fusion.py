"""Fusion: one score from several signals about the same candidates.

zscore  each signal, less its least value, over its standard deviation
minmax  each signal scaled from 0 to 1
rrf     1 / (60 + rank), where candidates that tie share the better rank
sum     the signals as they are
"""

from collections.abc import Mapping

import numpy as np

RRF_OFFSET = 60


def fuse(
    signals: Mapping[str, np.ndarray], weights: Mapping[str, float], method: str, pool: int | None = None
) -> dict[str, np.ndarray]:
    """Each signal's weighted share of each candidate's score. NaN is a signal that says nothing of a candidate.

    Only the first `pool` candidates set the scales, so that looking deeper doesn't change their scores.
    """
    return {name: weights[name] * _normalized(values, method, pool) for name, values in signals.items()}


def total(shares: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum(list(shares.values()), axis=0)


def _normalized(values: np.ndarray, method: str, pool: int | None) -> np.ndarray:
    absent = np.isnan(values)
    # Sorted, so that no sum depends on the order of the candidates.
    known = np.sort(values[~absent] if method == "rrf" else values[:pool][~absent[:pool]])
    if method == "sum" or not len(known):
        scaled = values if method == "sum" else np.zeros(len(values))
    elif method == "rrf":
        scaled = 1 / (RRF_OFFSET + 1 + len(known) - known.searchsorted(values, "right"))
    elif known[0] == known[-1]:
        scaled = np.where(values < known[0], 0.0, 1.0)
    else:
        centred = known - known.sum() / len(known)
        spread = np.sqrt((centred * centred).sum() / len(known)) if method == "zscore" else known[-1] - known[0]
        scaled = (values - known[0]) / spread
    return np.where(absent, 0.0, scaled)


def drop_below(floor: float, scores: np.ndarray) -> float:
    """What to add to some scores, so that all fall below `floor` and keep their order: 0 if they already do."""
    highest = float(scores.max(initial=-np.inf))
    return 0.0 if highest < floor else floor - highest - 1e-6 * max(abs(floor), abs(highest), 1e-3)
