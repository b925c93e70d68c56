import datetime
import operator
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError
from buscador.sources.fields import settle_types
from buscador.sources.options import Report
from buscador.sources.raw import Cell
from buscador.sources.records import read_records
from buscador.storage.fields import Fields, build_fields
from buscador.storage.part import map_part, read_part, write_part


def table_of(values):
    records = [{"id": n, "text": "t", "f": value} for n, value in enumerate(values)]
    return pa.concat_tables(read_records(records), promote_options="default")


def fields_of(values, declared=None):
    table = table_of(values)
    types = settle_types(table, {"f": "empty"}, {"f": declared} if declared else {}, Report(), "")
    return Fields(build_fields(table), types, len(table))


def cells(text, declared=None):
    return fields_of([Cell(cell) if cell else None for cell in text.split("|")], declared)


def docs(mask):
    return np.flatnonzero(mask).tolist()


def shown(fields, count):
    return [fields.row(doc).get("f") for doc in range(count)]


NUMBERS = st.integers(-3, 3) | st.sampled_from([0.5, 2.0, 2**53, 2**53 + 1])
COLUMNS = st.one_of(
    st.tuples(
        st.lists(st.none() | item | st.lists(item, max_size=3), max_size=8).map(lambda rest, one=one: [one, *rest]),
        st.none() | item,
        st.none() | item,
    )
    for item, one in ((NUMBERS, 1), (st.text("aAñ -", min_size=1, max_size=2), "a"))
)


@given(COLUMNS, st.booleans(), st.booleans())
def test_filters_and_counts_equal_a_scan(column, include_low, include_high):
    values, low, high = column
    fields = fields_of(values)
    lists = [value if isinstance(value, list) else [] if value is None else [value] for value in values]
    above, below = (operator.le if include else operator.lt for include in (include_low, include_high))
    assert fields.between("f", low, high, include_low, include_high).tolist() == [
        any((low is None or above(low, item)) and (high is None or below(item, high)) for item in own) for own in lists
    ]
    if low is not None:
        assert fields.equal("f", low).tolist() == [low in own for own in lists]
    assert fields.counts("f", np.arange(len(values)) % 2 == 0) == Counter(i for own in lists[::2] for i in set(own))
    assert shown(fields, len(values)) == values


def test_a_string_matches_only_its_whole_exact_value():
    fields = fields_of(["sur", "Sur", "sur-este", "x OR y", "7", "007", 7, "1.10", "", None])
    values = ("sur", "x OR y", 7, "007", "1.1", "", "norte", ["Sur", "sur-este"], [])
    assert [docs(fields.equal("f", value)) for value in values] == [[0], [3], [4, 6], [5], [], [8], [], [1, 2], []]


def test_numbers_among_strings_are_ordered_as_numbers():
    fields = cells("9|10|pronto|100")
    assert docs(fields.between("f", "9", "50", True, True)) == [0, 1]
    assert np.array_equal(fields.numbers("f"), [9, 10, np.nan, 100], equal_nan=True)


def test_a_date_bound_covers_its_period():
    fields = cells("2023-12-31|1 de enero de 2024|2024-03-31T23:59:59|13/04/2024|01/02/2025|")
    assert docs(fields.equal("f", 2024)) == [1, 2, 3]
    assert docs(fields.equal("f", "2024-03")) == docs(fields.equal("f", datetime.date(2024, 3, 31))) == [2]
    assert docs(fields.equal("f", "2025-02-01")) == docs(fields.equal("f", "01/02/2025")) == [4]
    assert docs(fields.between("f", "2024", "2024-03", True, True)) == [1, 2]
    assert docs(fields.between("f", "2023", "2024-04", False, False)) == [1, 2]
    assert docs(fields.between("f", None, None, True, True)) == [0, 1, 2, 3, 4]
    assert fields.numbers("f")[1] == 19723


def test_a_declared_date_may_be_a_count():
    assert docs(cells("45366|20240315|1710500000|1710500000000|2024", "date").equal("f", "2024-03-15")) == [0, 1, 2, 3]


def test_an_ambiguous_value_is_never_guessed():
    fields = cells("01/02/2024|03/04/2023")
    assert docs(fields.equal("f", "2024")) == [0]
    with pytest.raises(InputError, match="--field f:date-dmy or --field f:date-mdy"):
        fields.equal("f", "2024-02")
    assert docs(cells("01/02/2024|03/04/2023", "date-dmy").equal("f", "2024-02")) == [0]
    assert shown(cells("1.234|5"), 2) == ["1.234", 5]
    assert shown(cells("1.234|5", "int"), 2) == [1234, 5]


def test_cells_are_shown_typed_where_nothing_is_lost():
    fields = cells("1.234|2,5|3 €|n/a|")
    assert shown(fields, 5) == [1234, 2.5, "3 €", "n/a", None]
    assert docs(fields.between("f", "2,5", 3, True, True)) == [1, 2]
    assert shown(cells("007|8"), 2) == ["007", "8"]
    assert shown(cells("TRUE|falso"), 2) == [True, False]
    assert docs(cells("sí|no").equal("f", True)) == [0]


def test_a_declared_list_splits_cells():
    fields = cells("""a; b|b, c|["c", 'a']""", "list")
    assert shown(fields, 3) == [["a", "b"], ["b", "c"], ["c", "a"]]
    assert docs(fields.equal("f", "a")) == [0, 2]


def test_keys_of_objects():
    fields = fields_of([{"year": 2024, "by": [{"name": "Ruiz"}]}, {"year": 2020}, {}])
    assert docs(fields.between("f.year", 2021, None, True, True)) == docs(fields.equal("f.by.name", "Ruiz")) == [0]
    assert fields.counts("f.year", None) == {2024: 1, 2020: 1}


@pytest.mark.parametrize(
    ("values", "name", "value", "message"),
    [
        ([1], "f", "pronto", "write a number"),
        ([1], "f", True, "write a number"),
        ([1], "f", "1.000", "two ways"),
        (["2024-03-01"], "f", "ayer", "write a date"),
        (["a"], "f", None, "no value"),
        ([{"k": 1}], "f", "x", "f.k"),
        (["a"], "g", "x", "The fields are: f"),
    ],
)
def test_a_filter_that_cannot_be_meant(values, name, value, message):
    with pytest.raises(InputError, match=message):
        fields_of(values).equal(name, value)


def test_a_type_widens_without_rewriting_and_a_segment_may_lack_a_field():
    fields = Fields(build_fields(table_of([Cell("2"), 3])), {"f": "float", "g": "int"}, 2)
    assert docs(fields.between("f", 2.5, None, True, True)) == [1]
    assert docs(fields.equal("g", 1)) == []
    assert np.isnan(fields.numbers("g")).all()


@pytest.mark.parametrize("values", [[None], ["ñ", None, 5, "ñ", [1]], list(range(65_536))], ids=len)
def test_the_part_survives_the_disk_and_gives_its_columns_back(tmp_path, values):
    table = table_of([0, *values]).slice(1)
    write_part(tmp_path / "part", build_fields(table))
    fields = Fields(read_part(map_part(tmp_path / "part"), tmp_path), {"f": "string"}, len(table))
    expected = {"field:f": table["field:f"].to_pylist()} if any(values) else {}
    assert {name: column.to_pylist() for name, column in fields.columns().items()} == expected
    assert fields.row(len(values) - 1).get("f") == values[-1]
