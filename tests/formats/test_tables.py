import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError, LimitError
from buscador.formats import delimited
from buscador.formats.tables import read_table

ROWS = [["007", "Compra, venta; y más"], ["8", "Otra"]]


def table(path, content=None, known=("id", "texto")):
    if content is not None:
        path.write_bytes(content.encode())
    blocks = list(read_table(path, known))
    rows = [list(row) for b in blocks for row in zip(*(column.to_pylist() for column in b.columns), strict=True)]
    return blocks[0].names, rows, [number for block in blocks for number in block.rows.tolist()]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('id,texto\n007,"Compra, venta; y más"\n8,Otra', [2, 3]),
        ('id;texto\r\n007;"Compra, venta; y más" \r\n8;Otra\r\n', [2, 3]),
        ("id\ttexto\n007\tCompra, venta; y más\n8\tOtra\n", [2, 3]),
        ("id | texto\n--- | ---\n007 | Compra, venta; y más\n8 | Otra\n", [3, 4]),
        ("sep=|\nid|texto\n007|Compra, venta; y más\n8|Otra\n", [3, 4]),
        ('Ventas, 2024\nFecha:,hoy\n\nid, texto\n,\n007, "Compra, venta; y más"\n\n8, Otra,\n', [6, 8]),
        ('```csv\nid,texto\n007,"Compra, venta; y más"\nid,texto\n8,Otra\n```\n', [3, 5]),
    ],
)
def test_a_table_as_people_save_it(tmp_path, content, lines):
    assert table(tmp_path / "t.csv", content) == (["id", "texto"], ROWS, lines)


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("d1\tuno\nd2\tdos\n", None, 2),
        ("d1\tuno\nd2\ttexto\n", None, 2),
        ("d1\ttexto\nd2\tdos\n", None, 2),
        ("d1\t\nd2\tdos\nd3\ttres\n", None, 3),
        ("Informe anual\t\nd1\tuno\nd2\tdos\n", None, 2),
        ("a\tapple pie\nb\tbanana\n", None, 2),
        ("código\tnota larga\nd1\tuno\n", ["código", "nota larga"], 1),
        ("Informe\nnombre,ciudad,edad\nAna,León,30\nLuis,Lima,41\n", ["nombre", "ciudad", "edad"], 2),
        (",nota,nota\n0,a,b\n1,c,d\n", ["column1", "nota", "nota_2"], 2),
        ("texto\nuno, dos\ntres, cuatro\n", ["texto"], 2),
    ],
)
def test_whether_there_is_a_header(tmp_path, content, names, count):
    found, rows, _ = table(tmp_path / "t.tsv", content)
    assert (found, len(rows)) == (names, count)


def test_a_stray_quote_in_tsv_swallows_no_row(tmp_path):
    _, rows, _ = table(tmp_path / "t.tsv", 'd1\t"opens\nd2\tcloses 5"\nd3\t"a" b\n')
    assert rows == [["d1", '"opens'], ["d2", 'closes 5"'], ["d3", '"a" b']]


@given(st.lists(st.lists(st.text('a"\n,', max_size=5), min_size=2, max_size=3), max_size=5), st.sampled_from(",\t"))
def test_what_the_csv_module_writes_comes_back_even_a_line_at_a_time(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    found = list(delimited._rows(text.getvalue().splitlines(keepends=True), separator, "t"))
    assert [cells for _, cells in found] == rows
    heights = [1 + "".join(row).count("\n") for row in rows]
    assert [line for line, _ in found] == [1 + sum(heights[:n]) for n in range(len(rows))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,texto\n1,a\n2,"b\n3,c\n', "line 3: a cell opens with a quote"),
        ("id,texto\n1,a\n2,b,c\n", "line 3: 3 cells"),
    ],
)
def test_a_malformed_row_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path / "t.csv", content)


def test_public_tables(data):
    assert len(table(data / "uci-sentiment/imdb_labelled.txt")[1]) == 1000
    names, rows, _ = table(data / "spanish-news/df_total.csv.gz")
    assert (names, len(rows)) == (["url", "news", "Type"], 1217)


def test_a_workbook_gives_text_and_the_sheets_own_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active["B2"] = "Ventas"
    book.active.append([])
    book.active.append([None, "id", "texto", "día", "precio", "ok"])
    book.active.append([None, 7, "Torno", datetime.date(2024, 3, 1), 0.1 + 0.2, True])
    book.create_sheet("vacía")
    hidden = book.create_sheet("oculta")
    hidden.append(["id", "texto"])
    hidden.append(["x", "secreto"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    _, rows, numbers = table(tmp_path / "t.xlsx")
    assert ([list(filter(None, row)) for row in rows], numbers) == ([["7", "Torno", "2024-03-01", "0.3", "true"]], [5])


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_allocated(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(LimitError, match="spans"):
        table(tmp_path / "t.xlsx")


def test_too_many_columns(tmp_path):
    with pytest.raises(LimitError, match="columns"):
        table(tmp_path / "t.csv", "id,texto" + ",x" * 2000)
