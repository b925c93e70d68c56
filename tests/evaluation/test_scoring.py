import ir_measures
import pyarrow as pa
import pytest

from buscador import InputError, evaluate

pytestmark = pytest.mark.usefixtures("either_reader")
CRANFIELD = "".join(f"{topic} {topic}0 1\n{topic} {topic}1 4\n{topic} 99 -1\n" for topic in (1, 2, 3))


@pytest.fixture
def score(file):
    return lambda qrels, run, measures="AP": evaluate(file(qrels, "qrels"), file(run, "run"), measures)


def test_ties_fall_by_id_descending_in_bytes(score):
    assert score("1 0 10 1", "1 Q0 10 1 2 x\n1 Q0 9 2 2 x\n", "RR").mean["RR"] == 0.5


def test_scores_are_doubles(score):
    assert score("1 0 a 1", "1 Q0 b 1 1.0 x\n1 Q0 a 2 1.00000001 x\n", "RR").mean["RR"] == 1


def test_a_missing_topic_counts_as_zero_with_a_notice(score):
    result = score("1 0 a 1\n2 0 a 1\n", "1 Q0 a 1 1 x\n3 Q0 a 1 1 x\n")
    assert result.mean["MAP"] == 0.5
    assert result.per_query == {"1": {"AP": 1}, "2": {"AP": 0}}
    assert "count as 0 ('2')" in result.notices[0]
    assert "left out ('3')" in result.notices[1]


def test_an_empty_run_scores_zero(score):
    assert score("1 0 a 1", "").mean["AP"] == 0


def test_topics_named_another_way_are_an_error(score):
    with pytest.raises(InputError, match="qrels have '1' and the run has 'q1'"):
        score("1 0 a 1", "q1 Q0 a 1 1 x\n")
    with pytest.raises(InputError, match="'09' where the run has '9'"):
        score("09 0 a 1\n10 0 a 1", "9 Q0 a 1 1 x\n10 Q0 a 1 1 x\n")


def test_documents_named_another_way_get_a_notice(score):
    assert "qrels have 'a' and the run has 'a.txt'" in score("1 0 a 1", "1 Q0 a.txt 1 1 x\n").notices[0]


def test_zeros_are_part_of_an_id(score):
    result = score("1 0 007 1\n1 0 8 0", "1 Q0 7 1 2 x\n1 Q0 8 1 1 x\n")
    assert result.mean["AP"] == 0
    assert "'007' and the run has '7'" in result.notices[0]


def test_zeros_mean_nothing_in_smart_judgments(score):
    assert score("01 0046 0 0\n01 0007 0 0\n", "1 Q0 46 1 3 x\n1 Q0 007 2 2 x\n1 Q0 7 3 1 x\n").mean["AP"] == 1


def test_a_fractional_grade_is_a_gain(score):
    result = score("1 0 a 0.5", "1 Q0 a 1 1 x\n", ["DCG@1", "nDCG", "AP(rel=0.5)"])
    assert list(result.mean.values()) == [0.5, 1, 1]


def test_a_document_may_have_its_topics_id(score):
    assert score("1 0 1 1", "1 Q0 1 1 1 x\n").mean["AP"] == 1


def test_cranfields_topics_are_matched_by_position(score):
    result = score(CRANFIELD, "001 Q0 10 1 1 x\n004 Q0 30 1 1 x\n002 Q0 21 1 1 x\n", "CG@1")
    assert result.per_query == {"1": {"CG@1": 4}, "2": {"CG@1": 1}, "3": {"CG@1": 4}}
    assert "matched by position" in result.notices[1]


def test_positions_are_not_guessed(score):
    assert score("1 5 0 0\n2 5 0 0\n", "1 Q0 5 1 1 x\n3 Q0 5 1 1 x\n").mean["AP"] == 0.5
    with pytest.raises(InputError, match="--by-position"):
        score(CRANFIELD, "1 Q0 10 1 1 x\n4 Q0 30 1 1 x\n")
    with pytest.raises(InputError, match="--by-position"):
        score("".join(f"{n} 0 a 1\n" for n in range(1, 31)), "".join(f"{2 * n} Q0 a 1 1 x\n" for n in range(1, 31)))


def test_a_percent_code_in_foreign_qrels_may_be_the_id_itself(file):
    qrels = file("1 0 a%20b 1\n")
    assert evaluate(qrels, {"1": {"a%20b": 1.0}}, "RR").mean["RR"] == 1
    assert evaluate(qrels, {"1": {"a%20b": 2.0, "a b": 1.0}}, "RR").mean["RR"] == 0.5


def test_records_and_frames_are_read_as_mappings_are():
    pandas = pytest.importorskip("pandas")
    qrels = [ir_measures.Qrel("1", "7", 1, "0"), ir_measures.Qrel("1", "8", 0, "0")]
    run = [ir_measures.ScoredDoc("1", "7", 1.0), ir_measures.ScoredDoc("1", "8", 2.0)]
    for judgments, ranking in [
        (iter(qrels), iter(run)),
        ({1: {7: 1}}, {1: {7: 1, 8: 2}}),
        (pandas.DataFrame(qrels), pandas.DataFrame(run)),
        (pandas.DataFrame({"qid": [1], "docno": [7.0], "label": [1]}), [(1, 7, 1), (1, 8, 2)]),
        (qrels, pa.table({"qid": [1, 1], "query": ["a", "a"], "docno": [7, 8], "score": [1, 2]})),
    ]:
        assert evaluate(judgments, ranking, [ir_measures.RR]).mean[ir_measures.RR] == 0.5
