import numpy as np
import pytest

from buscador.ranking.fusion import drop_below, fuse, total
from buscador.search.options import FUSIONS

EVEN = {"dense": 0.5, "lexical": 0.5}


def fused(method, weights=EVEN, pool=None, **signals):
    return total(fuse({name: np.array(values, float) for name, values in signals.items()}, weights, method, pool))


def test_the_textbook_weighted_sum():
    weights = {"dense": 1, "lexical": 0.05, "metadata": 0.3}
    assert fused("sum", weights, dense=[0.82], lexical=[11.5], metadata=[0.4]) == pytest.approx([1.515])


def test_each_method_by_hand():
    signals = {"dense": [0.9, 0.5, 0.7], "lexical": [np.nan, 8, 2]}
    assert fused("minmax", **signals) == pytest.approx([0.5, 0.5, 0.25])
    assert fused("zscore", **signals) == pytest.approx([6**0.5 / 2, 1, 6**0.5 / 4])
    assert 2 * fused("rrf", **signals) == pytest.approx([1 / 61, 1 / 63 + 1 / 61, 2 / 62])


@pytest.mark.parametrize("method", FUSIONS)
@pytest.mark.parametrize(("dense", "lexical"), [([0.3], [2.0]), ([0.3] * 3, [2.0] * 3), ([0.3, 0.1], [np.nan] * 2)])
def test_one_hit_equal_scores_and_an_empty_side_leave_the_best_above_zero(method, dense, lexical):
    scores = fused(method, dense=dense, lexical=lexical)
    assert np.isfinite(scores).all()
    assert scores[0] > 0


def test_scores_ignore_the_order_of_candidates_and_those_past_the_pool():
    dense, lexical = np.random.default_rng(1).random((2, 60))
    plain = fused("zscore", dense=dense[:50], lexical=lexical[:50])
    assert fused("zscore", dense=dense[49::-1], lexical=lexical[49::-1]).tolist() == plain[::-1].tolist()
    assert fused("zscore", pool=50, dense=dense, lexical=lexical)[:50].tolist() == plain.tolist()


@pytest.mark.parametrize("floor", [0.0, -3.0, 5.0, 1e6])
def test_dropped_scores_fall_below_the_floor(floor):
    scores = np.array([5.0, 1.0])
    assert (scores + drop_below(floor, scores)).max() < floor
