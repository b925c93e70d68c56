import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError
from buscador.sources import fields
from buscador.sources.fields import settle_types
from buscador.sources.options import Report
from buscador.sources.raw import Cell
from buscador.sources.records import read_records
from buscador.sources.spellings import DAY, date_readings, number_readings


def settle(*batches, declared=None):
    types, report = {}, Report()
    for values in batches:
        for batch in read_records([{"id": n, "text": "t", "f": value} for n, value in enumerate(values)]):
            types = settle_types(batch, types, declared or {}, report, "")
    return types, report.notices


def cells(text):
    return [Cell(cell) for cell in text.split("|")]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2], "int"),
        ([1, 2.5], "float"),
        (["1.1", "1.10"], "string"),
        (["2024-03-01", datetime.datetime(2024, 3, 2, 10)], "date"),
        ([["a"], "b", []], "string-list"),
        ([[1, 2]], "int-list"),
        (cells("7|-12|N/A"), "int"),
        (cells("7|007"), "string"),
        (cells("1.234|2.5"), "float-point"),
        (cells("1.234|2,5 €"), "float-comma"),
        (cells("01/02/2024|13/02/2024|3 de marzo de 2024"), "date-dmy"),
        (cells("Sí|NO|true"), "bool"),
        (cells("123456789012345678901"), "string"),
    ],
)
def test_inference(values, expected):
    assert settle(values)[0] == {"f": expected}


def test_the_keys_of_an_object_are_fields():
    types, _ = settle([{"year": 2024, "authors": [{"name": "Ruiz"}]}])
    assert types == {"f": "object", "f.year": "int", "f.authors": "object-list", "f.authors.name": "string-list"}


SAMPLES = [
    *(1, 7, 2.5, 0.25, True, "x", "2024-03-01", "2024-04-30", [1], {"k": 1}, None),
    *cells("3|4|1,5|2,25|1.5|1.234|n/a|01/02/2024|13/02/2024|02/13/2024|2024-02-30|2024-03-01T10:00:00Z"),
]


@given(st.lists(st.sampled_from(SAMPLES), max_size=4), st.randoms(), st.sampled_from([None, "int", "float", "date"]))
def test_types_depend_on_neither_order_nor_batches_nor_shortcuts(values, random, stated):
    declared = stated and {"f": stated}
    expected, _ = settle(values, declared=declared)
    random.shuffle(values)
    assert settle(*([value] for value in values), declared=declared)[0] == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fields, "_FEW_ROWS", 0)
        assert settle(values, declared=declared)[0] == expected


def test_a_conflict_is_reported_with_its_file_and_row(write, read):
    path = write("v.csv", "id,text,year\n" + "".join(f"{n},t,{n}\n" for n in range(400)) + "x,t,pronto\n")
    for declared, expected in (({}, "string"), ({"YEAR": "int"}, "int")):
        report = Report()
        assert settle_types(read(path).batches[0], {}, declared, report, path) == {"year": expected}
        (notice,) = report.notices
        assert notice.startswith(f"{path}, line 402: 'pronto' in field 'year' is not of type int")


def test_an_ambiguous_value_is_reported_unless_something_settles_it():
    (notice,) = settle(cells("2024-03-01|01/02/2024"))[1]
    assert notice.startswith("record 2: '01/02/2024' in field 'f' can be read in two ways")
    assert "--field f:date-dmy" in notice
    assert settle(cells("01/02/2024"), cells("13/02/2024")) == ({"f": "date-dmy"}, [])
    assert settle(cells("01/02/2024"), declared={"f": "date-mdy"}) == ({"f": "date-mdy"}, [])


def test_an_unknown_type_is_refused():
    with pytest.raises(InputError, match="unknown field type 'entero'"):
        settle([1], declared={"f": "entero"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.234", (1.234, 1234)),
        ("1.234,5", (None, 1234.5)),
        ("$1,234.50", (1234.5, None)),
        ("1\u00a0234", (1234, 1234)),
        ("0.123", (0.123, None)),
        ("(20)", (-20, -20)),
        ("−2,5 %", (None, -2.5)),
        ("1.5E+3", (1500, None)),
        *((text, (None, None)) for text in ("007", "12e3", "1.2.3", "2024-03", "--1", "inf", ".", "1e+999")),
    ],
)
def test_numbers(text, expected):
    assert number_readings(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-15", "2024/3/15", "15/03/2024", "15.3.2024", "3/15/24", "15-mar-2024", "15 de Marzo de 2024"),
        *("March 15th, 2024", "viernes, 15 de marzo del 2024", "2024-03-15T23:59:59.5Z", "15/03/2024 11:30 p. m."),
        *("2024-03-16T01:00:00+02:00", "Fri, 15 Mar 2024 10:00:00 GMT"),
    ],
)
def test_spellings_of_one_day(text):
    days = {period[0] // DAY for period in date_readings(text) if period}
    assert days == {(datetime.date(2024, 3, 15) - datetime.date(1970, 1, 1)).days}


@pytest.mark.parametrize("text", ["2023-02-29", "1.2.30", "31/31/2024", "2024-03-15 25:00", "3 mesas 2024", "2024"])
def test_what_is_not_a_date(text):
    assert date_readings(text) == (None, None)
