"""Stratified folds and permutations that keep each group of rows whole."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

Split = tuple[np.ndarray, np.ndarray]
"""The rows to train on, and the rows to test."""


def stratified_splits(truth: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator) -> Iterator[Split]:
    """Each group, roughly from the largest down, joins the fold that has the smallest share of its classes.

    scikit-learn's StratifiedGroupKFold takes longer than the fits that a permutation test repeats.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weight = (1 / np.maximum(np.bincount(truth), 1) ** 2).tolist()
    members: list[list[tuple[int, int]]] = [[] for _ in sizes]
    for (group, label), count in Counter(zip(groups.tolist(), truth.tolist(), strict=True)).items():
        members[group].append((label, count))
    held, totals = [[0] * len(weight) for _ in range(folds)], [0] * folds
    fold_of = np.empty(len(sizes), np.intp)
    for group in np.argsort(-sizes * rng.uniform(1, 3, len(sizes))).tolist():
        own = members[group]
        crowding = [sum([fold[label] * count * weight[label] for label, count in own]) for fold in held]
        fold_of[group] = best = min(zip(crowding, totals, range(folds), strict=True))[2]
        for label, count in own:
            held[best][label] += count
            totals[best] += count
    for fold in np.flatnonzero(totals):
        tested = fold_of[groups] == fold
        yield np.flatnonzero(~tested), np.flatnonzero(tested)


def permuted(truth: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Labels with no tie to their texts. Groups of one class trade labels whole; the others shuffle their own.

    Shuffling rows alone would break up the groups, and make luck with a few of them look significant.
    """
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    labels = truth[firsts]
    pure = np.bincount(groups, truth != labels[groups]) == 0
    labels[pure] = rng.permutation(labels[pure])
    within = np.empty_like(truth)
    within[np.argsort(groups, kind="stable")] = truth[np.lexsort((rng.random(len(truth)), groups))]
    return np.where(pure[groups], labels[groups], within)
