"""Scores to confidences, and the threshold below which a text is "other"."""

import numpy as np

MOST_COST = 0.005  # of accuracy


def _log_softmax(scores: np.ndarray, scale: float) -> np.ndarray:
    shifted = scale * (scores - scores.max(axis=1, keepdims=True)).astype(np.float64)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def confidences(scores: np.ndarray, scale: float) -> np.ndarray:
    """The probability of each row's best class."""
    return 1 / np.exp(scale * (scores - scores.max(axis=1, keepdims=True))).sum(axis=1, dtype=np.float64)


def best_scale(scores: np.ndarray, truth: np.ndarray) -> float:
    """Temperature scaling. Targets are smoothed as Platt's are, so that a few easy texts don't make it certain."""
    from scipy.optimize import minimize_scalar

    doubt = 1 / (len(truth) + 2)

    def loss(exponent: float) -> float:
        logs = _log_softmax(scores, np.exp(exponent))
        return -(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-14, 7), method="bounded", options={"xatol": 0.01}).x))


def best_threshold(confidence: np.ndarray, right: np.ndarray, right_as_other: np.ndarray) -> float:
    """The highest confidence such that calling everything below it "other" costs at most `MOST_COST`."""
    order = np.argsort(confidence)
    ordered = confidence[order]
    lost = np.append(0, np.cumsum(right[order].astype(np.int64) - right_as_other[order]))
    return float(ordered[lost[ordered.searchsorted(ordered)] <= MOST_COST * len(order)][-1])
