import numpy as np
import pytest
from sklearn import metrics

from buscador.classify.confidence import best_scale, best_threshold, confidences
from buscador.classify.measures import margins, measure


@pytest.mark.parametrize("seed", range(8))
def test_measures_are_scikit_learns_with_ties_and_weights(seed):
    rng, classes = np.random.default_rng(seed), 2 + seed % 3
    truth, scores = np.arange(40) % classes, rng.integers(4, size=(40, classes)).astype(float)
    predicted, weights = scores.argmax(axis=1), np.vstack([np.ones(40), rng.integers(3, size=40)])
    lead = np.array([scores[:, at] - np.delete(scores, at, 1).max(axis=1) for at in range(classes)])
    assert np.array_equal(margins(scores), lead.T)
    for found, per_class, weight in zip(*measure(truth, predicted, scores, weights), weights, strict=True):
        given = {"sample_weight": weight}
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0, **given)
        rest = [
            [
                metrics.recall_score(truth != at, predicted != at, **given),
                metrics.roc_auc_score(truth == at, lead[at], **given),
                metrics.average_precision_score(truth == at, lead[at], **given),
            ]
            for at in range(classes)
        ]
        specificity, roc, pr = np.transpose(rest)
        expected = np.array([precision, recall, specificity, f1, roc, pr])
        np.testing.assert_allclose(per_class, expected)
        np.testing.assert_allclose(found, [metrics.accuracy_score(truth, predicted, **given), *expected.mean(axis=1)])


def test_a_class_with_no_test_rows_is_not_averaged_in():
    scores = np.eye(3)[[0, 1, 1]]
    assert measure(np.array([0, 1, 1]), np.array([0, 1, 1]), scores).overall.tolist() == [[1.0] * 7]


@pytest.mark.parametrize("seed", range(6))
def test_the_threshold_is_the_highest_that_costs_half_a_point(seed):
    rng = np.random.default_rng(seed)
    confidence = rng.random(1000).round(2)
    as_other = (rng.random(1000) < 0.3 * (1 - confidence)) & (seed % 2 == 1)
    right = (rng.random(1000) < confidence) & ~as_other
    cheap = [t for t in confidence if right.sum() - np.where(confidence < t, as_other, right).sum() <= 5]
    assert best_threshold(confidence, right, as_other) == max(cheap) > 0


def test_confidences_are_calibrated():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 4))
    truth = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    scale = best_scale(scores, truth)
    assert scale == pytest.approx(3, rel=0.05)
    assert confidences(scores, scale).mean() == pytest.approx(np.mean(scores.argmax(axis=1) == truth), abs=0.02)
