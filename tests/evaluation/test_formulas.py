import math

import ir_measures
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buscador import evaluate

DOCUMENTS = st.sampled_from([str(number) for number in range(3, 15)] + ["a", "B", "é"])
TOPICS = st.sampled_from("tuvw")
SHARED = (
    "P@1 P@5 P@50 P(rel=2)@3 R@3 R(rel=2)@100 AP AP@4 AP(rel=2) RR RR(rel=3) nDCG nDCG@3 nDCG(gains={1:3,2:1})@5 "
    "Rprec Bpref Bpref(rel=2) infAP Success@2 Judged IPrec@0.0 IPrec@1.0 SetP SetRelP SetR SetF SetF(beta=0.5) SetAP "
    "NumRet NumRelRet P(judged_only=True)@3 AP(judged_only=True) nDCG(judged_only=True)@4"
)


def ranked(*ids):
    return {document: -float(rank) for rank, document in enumerate(ids)}


@settings(max_examples=150)
@given(
    st.dictionaries(TOPICS, st.dictionaries(DOCUMENTS, st.integers(-1, 3)), min_size=1),
    st.dictionaries(TOPICS, st.dictionaries(DOCUMENTS, st.sampled_from([-1.5, 0.0, 1.0, 2.25]), min_size=1)),
)
def test_random_runs_with_ties_score_as_in_ir_measures(qrels, run):
    # trec_eval 9, which ir-measures calls, misreads a topic whose grades are all negative.
    qrels = {topic: {**grades, "z": 0} for topic, grades in qrels.items()}
    run = {next(iter(qrels)): {"a": 1.0}, **run}
    for measure in map(ir_measures.parse_measure, SHARED.split()):
        ours = evaluate(qrels, run, measure).per_query
        for metric in ir_measures.iter_calc([measure], qrels, run):
            assert ours[metric.query_id][measure] == pytest.approx(metric.value, abs=1e-9), measure


@pytest.mark.parametrize(
    ("qrels", "topic", "expected"),
    [
        ("binary", "X", {"P@5": 0.6, "P@10": 0.5, "R@4": 0.5, "F1@4": 0.6, "F1@8": 0.714, "AP": 0.709}),
        ("binary", "Y", {"AP": 0.656}),
        ("binary", None, {"MAP": 0.683}),
        ("graded", None, {"CG@13": 12, "DCG@13": 6.599, "IDCG@13": 7.497, "nDCG@13": 0.880}),
    ],
)
def test_textbook_figures(data, qrels, topic, expected):
    result = evaluate(data / "textbook" / f"{qrels}.qrels", data / "textbook" / "system.run", list(expected))
    values = result.per_query[topic] if topic else result.mean
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=0.002)


def test_textbook_mrr():
    qrels = {"1": {"a": 1}, "2": {"b": 1}, "3": {"e": 1}}
    assert evaluate(qrels, dict.fromkeys(qrels, ranked(*"abcde")), "MRR").mean["MRR"] == pytest.approx(0.567, abs=0.002)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("ContextP@4", (1 / 2 + 2 / 4) / 2),
        ("context_precision@3", 1 / 2),
        ("ContextP@1", 0),
        ("RR@1", 0),
        ("RR@2", 1 / 2),
        ("Judged@2", 1 / 2),
        ("Judged@10", 3 / 4),
        ("Unjudged@10", 1 / 10),
        ("DCG(dcg='exp-log2')@4", 7 / math.log2(3) + 1 / math.log2(5)),
        ("nDCG(dcg='exp-log2')@2", 7 / math.log2(3) / (7 + 3 / math.log2(3))),
        ("RBP(p=0.5,rel=1)", 0.5 * (0.5 + 0.125)),
        ("RBP(p=0.5)", 0.5 * (0.5 + 0.125 / 3)),
        ("RBPResidual(p=0.5)", 0.5 + 0.5**4),
        ("IPrec@0.7", 1 / 2),
        ("IPrec@0.9", 0),
    ],
)
def test_worked_examples(measure, expected):
    qrels, run = {"t": {"a": 3, "b": 0, "c": 1, "d": 2}}, {"t": ranked("x", "a", "b", "c")}
    assert evaluate(qrels, run, measure).mean[measure] == pytest.approx(expected)


def test_a_geometric_mean_has_a_floor():
    result = evaluate({"1": {"a": 1}, "2": {"b": 1}}, {"1": ranked("a"), "2": ranked("a")}, "gm_map")
    assert result.mean["GMAP"] == pytest.approx(math.sqrt(1e-5))


def test_a_negative_grade_is_pooled_but_unjudged():
    result = evaluate({"t": {"a": -1, "b": 1}}, {"t": ranked("a", "b")}, ["P@1", "AP", "nDCG", "bpref"])
    assert result.mean == pytest.approx({"P@1": 0, "AP": 0.5, "nDCG": 0.6309, "Bpref": 1}, abs=5e-5)


def test_dl19(data):
    folder = data / "trec-topics"
    run = folder / "run.msmarco-v1-passage.bm25-default.dl19.txt.gz"
    mean = evaluate(folder / "qrels.dl19-passage.txt", run, ["nDCG@10", "AP(rel=2)"]).mean
    assert [round(value, 4) for value in mean.values()] == [0.5058, 0.3013]
