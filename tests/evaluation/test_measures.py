import ir_measures
import pytest

from buscador import InputError, evaluate
from buscador.evaluation import parse_measure


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("map", "AP"),
        ("MAP@100", "AP@100"),
        ("mrr@10", "RR@10"),
        ("RECIP_RANK", "RR"),
        ("ndcg_cut.10", "nDCG@10"),
        ("NDCG_cut_10", "nDCG@10"),
        ("P_5", "P@5"),
        ("recall.1000", "R@1000"),
        ("f1@8", "F1@8"),
        ("11pt_avg", "IPrecAvg"),
        ("iprec_at_recall_0.10", "IPrec@0.1"),
        ("num_rel_ret", "NumRet(rel=1)"),
        ("AP(rel=1)", "AP"),
        ("P@10( rel = 2 )", "P(rel=2)@10"),
        ("rbp", "RBP(p=0.9)"),
        ("RBP", "RBP"),
        ("context_precision@5", "ContextP@5"),
        ("err@20", "ERR@20"),
        (ir_measures.nDCG(dcg="exp-log2") @ 10, "nDCG(dcg='exp-log2')@10"),
    ],
)
def test_a_measure_prints_as_it_parses(given, printed):
    assert str(parse_measure(given)) == printed
    assert parse_measure(printed) == parse_measure(given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("P", "needs a cutoff"),
        ("P@0", "from 1 up"),
        ("P@2.5", "whole number"),
        ("P@-1", "can't read"),
        ("AP(level=2)", "it takes cutoff, rel"),
        ("AP(rel=len('a'))", "can't read the parameters"),
        ("AP(rel='2')", "a number"),
        ("RBP(p=1)", "below 1"),
        ("nDCG(dcg='ln')", "exp-log2"),
        ("precission@5", "unknown measure"),
        ("Compat(q=3)", "ir-measures can't compute"),
    ],
)
def test_a_bad_measure_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        evaluate({"t": {"a": 1}}, {"t": {"a": 1.0}}, given)


def test_one_string_may_hold_several_measures():
    mean = evaluate({"t": {"a": 1}}, {"t": {"a": 1.0}}, "map AP, P.1,2 RBP(p=0.5, rel=1)").mean
    assert mean == {"AP": 1, "P@1": 1, "P@2": 0.5, "RBP(p=0.5,rel=1)": 0.5}


def test_measures_that_we_lack_come_from_ir_measures():
    qrels = {"t": {"a": 1, "b": 2, "c": 1}, "missing": {"a": 1}}
    run = {"t": {"x": 4.0, "a": 3.0, "y": 2.0, "b": 1.0}}
    expected = ir_measures.calc_aggregate([ir_measures.Compat(p=0.8)], qrels, run)[ir_measures.Compat(p=0.8)]
    # Compat breaks the ties of its ideal ranking by the run, so the names that documents have don't matter.
    assert evaluate(qrels, run, "Compat(p=0.8)").mean["Compat(p=0.8)"] == pytest.approx(expected)
    assert expected > 0
