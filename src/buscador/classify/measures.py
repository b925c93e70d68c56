"""Predictions to numbers. Each function takes rows of weights, so that a bootstrap's resamples are scored at once."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

PER_CLASS = ("precision", "recall", "specificity", "f1", "roc_auc", "pr_auc")
MEASURES = ("accuracy", "precision", "recall", "specificity", "macro_f1", "roc_auc", "pr_auc")


class Scored(NamedTuple):
    """`overall` is samples by `MEASURES`; `per_class` is samples by `PER_CLASS` by classes, NaN for an absent class."""

    overall: np.ndarray
    per_class: np.ndarray


def margins(scores: np.ndarray) -> np.ndarray:
    """By how much each class beats its best rival. No calibration changes their order, and they never saturate."""
    second, best = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
    return scores - np.where(scores == best, second, best)


def measure(truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> Scored:
    """Each class is set against the rest, and all but accuracy are plain means over the classes in `truth`."""
    weights = np.ones((1, len(truth))) if weights is None else weights
    classes, total = scores.shape[1], weights.sum(axis=1, keepdims=True)
    actual, called = _tally(weights, truth, classes), _tally(weights, predicted, classes)
    hits = _tally(weights * (truth == predicted), truth, classes)
    with np.errstate(invalid="ignore", divide="ignore"):
        areas = np.array([_areas(truth == at, column, weights) for at, column in enumerate(margins(scores).T)])
        precision = np.where(called > 0, hits / called, 0)
        specificity = 1 - (called - hits) / (total - actual)
        values = np.stack([precision, hits / actual, specificity, 2 * hits / (actual + called)], axis=1)
    values = np.where(actual[:, None] > 0, np.concatenate([values, areas.transpose(2, 1, 0)], axis=1), np.nan)
    return Scored(np.column_stack([hits.sum(axis=1) / total[:, 0], mean_of_known(values, 2)]), values)


def mean_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """As `np.nanmean`, without its warning where there is nothing to average."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def mean_recall(truth: np.ndarray, predicted: np.ndarray) -> float:
    sizes = np.bincount(truth)
    return float(np.mean(np.bincount(truth, truth == predicted)[sizes > 0] / sizes[sizes > 0]))


def _tally(weights: np.ndarray, bins: np.ndarray, size: int) -> np.ndarray:
    return weights @ csr_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), (len(bins), size))


def _areas(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The area under the ROC curve, and average precision. Only the positives' scores are thresholds that matter."""
    levels = np.unique(-scores[positive])
    # From the top down, odd bins hold a level's ties and even ones what lies between levels.
    bins = levels.searchsorted(-scores) + levels.searchsorted(-scores, "right")
    found = _tally(weights, 2 * bins + positive, 4 * len(levels) + 2)
    false, true = found[:, ::2], found[:, 1::2]
    false_above, true_above = false.cumsum(axis=1), true.cumsum(axis=1)
    positives, negatives = true_above[:, -1], false_above[:, -1]
    roc = 1 - (true * (false_above - false / 2)).sum(axis=1) / (positives * negatives)
    return roc, (true * true_above / np.maximum(true_above + false_above, 1e-9)).sum(axis=1) / positives
