import datetime
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError, LimitError
from buscador.sources import columnar, json_records

WORDS = st.text("aZñ 0'\"\\\0\n", max_size=4)
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
MANY = [{"id": f"d{n}", "text": "some words of text"} for n in range(2000)]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES), max_size=4))
def test_values_come_back_as_given(add, fields):
    result = add([{"id": n, "text": "t"} | own for n, own in enumerate(fields)])
    assert json.dumps(result["fields"], sort_keys=True) == json.dumps(fields, sort_keys=True)


def test_ids_titles_and_text(add):
    records = [
        {"id": 7, "text": "a", "summary": "s"},
        {"_id": "007", "Title": "T", "contents": ["b", "c"]},
        {"DOCNO": 8.0, "abstract": "d", "body": "e"},
        {"id": np.int64(9), "text": None, "day": datetime.date(2024, 3, 1), "n": np.float32(0.5), "gap": float("nan")},
        {"id": "x", "text": "lone \ud800 and \0"},
        {"id": "y", "name": "Torno", "year": 2024},
    ]
    assert add(records)["id", "title", "text", "fields"] == [
        ("7", "", "a", {"summary": "s"}),
        ("007", "T", "b\nc", {}),
        ("8", "", "d\ne", {}),
        ("9", "", "", {"day": "2024-03-01", "n": 0.5}),
        ("x", "", "lone ? and \0", {}),
        ("y", "", "Torno", {"name": "Torno", "year": 2024}),
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": "t"}, "has no id"),
        ({"id": None, "text": "t"}, "has no id"),
        ({"id": " ", "text": "t"}, "id is empty"),
        ({"id": "a\0", "text": "t"}, "NUL"),
        ({"id": "a\udc00", "text": "t"}, "surrogate"),
        ({"id": "ñ" * 1025, "text": "t"}, "over 2048 bytes"),
        ({"id": True, "text": "t"}, "text or a number"),
        ({"id": "a", "text": "t", "x": object()}, "type object"),
        ({"id": "a", "text": "t", "x": json.loads("[" * 70 + "]" * 70)}, "nested"),
        ({"id": "a", "text": "t", "vector": [1, float("nan")]}, "finite"),
        ({"id": "a", **{f"f{n}": 1 for n in range(1000)}}, "over 1000 fields"),
        ("text", "not a record"),
    ],
)
def test_a_bad_record_is_named(add, record, message):
    with pytest.raises(InputError, match=f"^record 2001.*{message}"):
        add([*MANY, record])


def test_a_vector_is_not_a_field(add):
    result = add([{"id": "a", "text": "t", "vector": np.array([1, 2])}, {"id": "b", "text": "t", "vector": "mosquito"}])
    assert result["vector", "fields"] == [([1, 2], {}), (None, {"vector": "mosquito"})]
    assert result.batches[0]["vector"].type == pa.list_(pa.float32())


def test_a_generator_may_reuse_its_mapping(add):
    def records():
        record = {"text": "t"}
        for record["id"] in range(20):
            yield record

    assert add(records())["id"] == [str(n) for n in range(20)]


@pytest.mark.parametrize("count", [2, 200])
def test_tables_and_frames_equal_their_records(add, count):
    pandas = pytest.importorskip("pandas")
    records = [{"id": n, "text": f"t{n}", "tag": "x", "ok": n > 0, "vector": [0.5, n + 0.0]} for n in range(count)]
    expected = add(records).documents
    assert add(pa.Table.from_pylist(records)).documents == expected
    assert add(pandas.DataFrame(records).set_index("id")).documents == expected
    records[0]["tag"] = 5
    assert add(pandas.DataFrame(records)).documents == add(records).documents


@given(
    st.lists(
        st.fixed_dictionaries(
            {"id": st.sampled_from(["a", "007", "ñ", 7, " ", "\0", None]), "text": st.sampled_from(["x", "", None])},
            optional={"title": WORDS, "f": st.sampled_from([1, 1.0, 2**63, "2024-03-01", True, {}, {"k": 1}, None])},
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["\n", "\n\n"]),
)
def test_the_arrow_path_equals_the_python_path(tmp_path_factory, read, records, end):
    path = tmp_path_factory.getbasetemp() / "both.jsonl"
    path.write_text(jsonl(records).replace("\n", end))
    outcomes = []
    for threshold in (0, 1 << 30):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(json_records, "_ARROW_BYTES", threshold)
            try:
                outcomes.append(repr(read(path).documents))
            except InputError as error:
                outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]


def test_plain_json_lines_take_the_arrow_path(write, read, monkeypatch):
    monkeypatch.setattr(json_records, "record_documents", None)
    monkeypatch.setattr(columnar, "column_documents", None)
    records = [record | {"day": "2024-03-01T10:00:00+02:00", "metadata": {}} for record in MANY]
    last = read(write("a.jsonl", "\ufeff" + jsonl(records).replace("\n", "\r\n"))).documents[-1]
    assert (last["id"], last["row"]) == ("d1999", 2000)
    assert last["fields"] == {"day": "2024-03-01T10:00:00+02:00", "metadata": {}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "a", "text": }', "column 21: not valid JSON"),
        ('{"id": "a", "text": "t"} {"id": "b", "text": "t"}', "text follows"),
        ("null", "not a record"),
        ('{"id": "a", "text": ' + "[" * 100_000, "nested"),
        ('{"id": ' + "1" * 5000 + "}", "too many digits"),
    ],
    ids=range(5),
)
def test_a_bad_line_is_named_in_any_block(write, read, monkeypatch, line, message):
    monkeypatch.setattr(json_records, "_BLOCK_BYTES", 1 << 15)
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2002\b.*{message}"):
        read(write("a.jsonl", "\n" + jsonl(MANY) + line + "\n" + jsonl(MANY)))


@pytest.mark.parametrize(
    "text",
    [
        '[{"id": "d1", "text": "uno"},\n {"id": "d2", "text": "dos"}]',
        '{"total": 2, "data": [{"id": "d1", "text": "uno"}, {"id": "d2", "text": "dos"}]}',
        '{"d1": {"text": "uno"}, "d2": {"text": "dos"}}',
        '{"d1": "uno", "d2": "dos"}',
        '{\n"id": "d1", "text": "uno"}\n{\n"id": "d2", "text": "dos"}',
    ],
)
def test_shapes_of_json(write, read, text):
    assert read(write("a.json", text))["id", "text"] == [("d1", "uno"), ("d2", "dos")]


def test_bad_json(write, read):
    with pytest.raises(InputError, match="line 3, column 8"):
        read(write("a.json", '[\n{"id": 1},\n{"id": }]'))
    with pytest.raises(InputError, match="never closes"):
        read(write("a.json", '[{"id": 1},'))
    with pytest.raises(LimitError, match="nested"):
        read(write("a.json", "[" * 100_000))


def test_a_field_that_no_record_has_is_a_mistake(write, read):
    path = write("a.jsonl", '{"text": "a"}\n{"text": "b", "note": "c"}\n')
    assert read(path, text_fields=["note"])["id", "text"] == [("a.jsonl#1", ""), ("a.jsonl#2", "c")]
    for options in ({"text_fields": ["nota"]}, {"id_field": "nota"}):
        with pytest.raises(InputError, match="no field 'nota'"):
            read(path, **options)
