import gzip
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from buscador import InputError
from buscador.evaluation import Run, read_run
from buscador.evaluation.ids import escape, unescape

AWKWARD = ["a.pdf#3", "Informe anual.pdf", "x" * 200, "007", "7", "#1", "a%20b", "50%", "ñ\u00a0\t\n", '"q"']
PIECES = st.lists(st.sampled_from(["%", "25", "20", "23", "C2", "A0", " ", "\xa0", "\n", "#", "a"])).map("".join)
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)


def rows(run):
    return {topic: list(ranking.items()) for topic, ranking in run.items()}


@given(PIECES)
def test_the_escape_is_reversible_and_leaves_one_column(name):
    assert unescape(escape(name)) == name
    assert len(escape(name).split()) == bool(name)


def test_columns_are_wrapped_as_a_mapping():
    ids, scores = pa.chunked_array([["b"], ["a", "c"]]), np.array([2.0, 1.0, 5.0])
    run = Run.from_columns(["1", "none", "2"], np.array([0, 2, 2, 3]), ids, scores, "bm25")
    assert run.ids is ids
    assert run.scores is scores
    assert run == {"1": {"b": 2, "a": 1}, "none": {}, "2": {"c": 5}}
    assert list(run["1"]) == ["b", "a"]
    assert "3" not in run


@pytest.mark.parametrize("name", ["run", "run.txt.gz", "run.json", "run.json.gz", "run.parquet"])
def test_a_written_run_reads_back_the_same(either_reader, tmp_path, name):
    scores = [1.00000001, 1.0, 1.0, 0.1 + 0.2, 0.3, 1e-300, 0.0, -1e22, -1e22, -np.inf]
    run = read_run({topic: dict(zip(AWKWARD, scores, strict=True)) for topic in ["#1", "two words", "3"]})
    run.named("run").write(tmp_path / name)
    assert rows(read_run(tmp_path / name)) == rows(run)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@reusing_fixtures
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("123"), st.sampled_from(["9", "10", "é", "Z", "first-same-end", "other-same-end"])),
        st.sampled_from([-1.0, 0.0, -0.0, 2.5]),
    ),
    st.sampled_from([" ", "\t", "  ", " \t"]),
    st.sampled_from(["\n", "\r\n", " \n", "\n\n", "\n#1 Q0 a 1 1 x\n", " more words\n"]),
)
def test_any_layout_gives_trec_evals_order(either_reader, file, lines, gap, end):
    text = "".join(gap.join([topic, "Q0", name, "1", str(score), "x"]) + end for (topic, name), score in lines.items())
    expected = {}
    for (topic, name), score in sorted(lines.items(), key=lambda line: (line[1], line[0][1].encode()), reverse=True):
        expected.setdefault(topic, []).append((name, score))
    run = read_run(file(text))
    assert rows(run) == expected
    ids = [name for topic in run for name in run[topic]]
    found, places = run.find(["first-same-end", "absent", "10"])
    assert dict(zip(found, places, strict=True)) == {
        row: 2 * (name == "10") for row, name in enumerate(ids) if name in ("first-same-end", "10")
    }


def test_a_large_shuffled_run(file):
    rng = random.Random(0)
    lines = [(str(topic), f"doc{number}", rng.randrange(50)) for topic in range(90) for number in range(1000)]
    rng.shuffle(lines)
    text = "".join(f"{topic} Q0 {name} 0 {score}.000000 a-rather-long-tag\n" for topic, name, score in lines)
    run = read_run(file(gzip.compress(text.encode(), 1)))
    assert run.name == "a-rather-long-tag"
    assert not isinstance(run.ids, list)
    assert rows(run) == rows(read_run(lines))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 Q0 d2 9 0.5 x", "document 'd2' is listed twice"),
        ("1 Q0 z 9 0.5", "5 columns"),
        ("1 Q0 z 9  x", "5 columns"),
        ("1 Q0 z 9 nan x", "not a number"),
        ("1 Q0 z 9 high x", "not a number"),
        ("1 Q0 Informe anual.pdf 9 0.5 x", "%20"),
        ("1 Q0 Informe 2024 9 0.5 x", "%20"),
    ],
)
def test_a_bad_line_is_named(either_reader, file, line, message):
    before = "".join(f"{topic} Q0 d{number} 1 1 x\n" for number in range(4) for topic in "12")
    with pytest.raises(InputError, match=f"line 11: .*{message}"):
        read_run(file(f"# comment\n\n{before}{line}\n2 Q0 z 1 1 x\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.csv", "qid;docno;score\r\n1;a b;0,5\r\n"),
        ("run.tsv", "1\tQ0\ta b\t1\t0.5\tx\n"),
        ("run.jsonl", '{"query_id": 1, "doc_id": "a b", "score": 0.5}\n'),
        ("run.txt", "1 Q0 a%20b 1 0.5 x\r\n".encode("utf-16")),
    ],
)
def test_other_forms(file, name, text):
    assert read_run(file(text, name)) == {"1": {"a b": 0.5}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run.json", '{"1": {"a": 1, "a": 2}}', "listed twice"),
        ("run.json", '{"1": {"a": null}}', "score is missing"),
        ("run.json", '{"1":\n{"a": 1', "line 2"),
        ("run.parquet", "1 Q0 a 1 1 x", "not Parquet"),
    ],
)
def test_other_forms_explain_mistakes(file, name, text, message):
    with pytest.raises(InputError, match=message):
        read_run(file(text, name))
