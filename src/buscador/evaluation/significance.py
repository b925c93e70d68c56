"""Confidence intervals and paired tests over topics. All are two-sided."""

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 9999
TIE = 1e-9


def interval(values: np.ndarray) -> tuple[float, float] | None:
    """Student's interval for the mean, which needs two values."""
    if len(values) < 2:
        return None
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def t_test(differences: np.ndarray) -> float:
    """The paired t-test's p-value. Without spread t is undefined: p is 0 for a steady gain, and 1 for none."""
    if np.ptp(differences) <= TIE:
        return float(len(differences) < 2 or abs(differences[0]) <= TIE)
    return float(stats.ttest_1samp(differences, 0).pvalue)


def randomisation_test(differences: np.ndarray) -> float:
    """How often random signs give as large a total. Exact for few topics, and seeded otherwise."""
    differences = differences[np.abs(differences) > TIE]
    if len(differences) < 2:
        return 1.0
    observed, random = np.ones(len(differences)), np.random.default_rng(0)

    def total(signs: np.ndarray, axis: int) -> np.ndarray:
        return np.abs(signs @ differences).round(9)

    def signs(size: tuple[int, int]) -> np.ndarray:
        bits = np.frombuffer(random.bytes(size[0] * size[1] // 8 + 1), np.uint8)
        return np.unpackbits(bits, count=size[0] * size[1]).reshape(size).view(np.int8) * 2 - 1

    options = {"vectorized": True, "n_resamples": RESAMPLES, "alternative": "greater"}
    if len(differences) < RESAMPLES.bit_length():
        return float(stats.permutation_test((observed,), total, permutation_type="samples", **options).pvalue)
    return float(stats.monte_carlo_test(observed, signs, total, batch=(1 << 20) // len(observed) + 1, **options).pvalue)


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down correction for making several tests."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()
