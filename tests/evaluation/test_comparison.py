import csv
import io
import itertools

import numpy as np
import pytest
from scipy import stats

from buscador.evaluation import compare, tables
from buscador.evaluation.significance import holm, randomisation_test, t_test


def found_at(ranks):
    """A run that has each topic's one relevant document at the given rank."""
    return {str(topic): {"hit": -rank, **{f"x{n}": -n for n in range(1, rank)}} for topic, rank in enumerate(ranks)}


QRELS = {str(topic): {"hit": 1} for topic in range(6)}
RANKS = {"base": [2, 3, 1, 4, 5, 1], "new": [1, 1, 1, 2, 1, 2], "same": [2, 3, 1, 4, 5, 1]}


@pytest.fixture
def comparison():
    return compare(QRELS, {name: found_at(ranks) for name, ranks in RANKS.items()}, "RR")


def test_statistics_agree_with_scipy(comparison):
    base, new = 1 / np.array(RANKS["base"]), 1 / np.array(RANKS["new"])
    contrast = comparison.contrasts["new"]["RR"]
    assert contrast[:4] == (pytest.approx(new.mean() - base.mean()), 4, 1, 1)
    assert contrast.p_t_test == pytest.approx(2 * stats.ttest_rel(new, base).pvalue)
    assert comparison.intervals["new"]["RR"] == pytest.approx(tuple(stats.ttest_1samp(new, 0).confidence_interval()))
    assert comparison.contrasts["same"]["RR"] == (0, 0, 6, 0, 1, 1)


@pytest.mark.parametrize(("count", "tolerance"), [(2, 1e-12), (8, 1e-12), (15, 0.015)])
def test_the_randomisation_test_against_every_choice_of_signs(count, tolerance):
    differences = np.random.default_rng(count).integers(-3, 6, count) / 10 + 0.05
    totals = np.abs(np.array(list(itertools.product([-1, 1], repeat=count))) @ differences)
    expected = (totals >= abs(differences.sum()) - 1e-9).mean()
    assert randomisation_test(differences) == pytest.approx(expected, abs=tolerance)
    assert randomisation_test(differences) == randomisation_test(differences)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_tests_without_spread_are_finite():
    assert [t_test(np.array(gaps)) for gaps in ([0.5], [0.0, 0.0], [0.5, 0.5])] == [1, 1, 0]


def test_runs_that_share_a_name_are_told_apart(file):
    first, second = (file("0 Q0 hit 1 1 tag\n", name) for name in "ab")
    assert [run.name for run in compare(QRELS, [first, second]).runs] == [str(first), str(second)]
    assert [run.name for run in compare(QRELS, [first, first]).runs] == ["tag (1)", "tag (2)"]


def test_names_stay_text_in_every_format():
    table = tables.Table(["run", "AP"], [["=a|b_c\\d\n<i>", -0.25]])
    assert list(csv.reader(io.StringIO(tables.as_csv(table))))[1] == ["'=a|b_c\\d <i>", "-0.25"]
    assert tables.as_markdown(table).splitlines()[1:] == ["| --- | ---: |", r"| =a\|b\_c\\d \<i\> | -0.2500 |"]
    assert r"=a\textbar{}b\_c\textbackslash{}d \textless{}i\textgreater{} & -0.2500 \\" in tables.as_latex(table)
