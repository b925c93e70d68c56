import datetime
import decimal
import gzip

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from buscador.errors import InputError


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_leading_zeros_and_accents_in_any_usual_encoding(write, read, encoding):
    result = read(write("a.csv", "id;descripción\r\n007;Máquina\r\n".encode(encoding)))
    assert result["id", "text", "row"] == [("007", "Máquina", 2)]
    assert result.report.notices[0].endswith("id from 'id', text from 'descripción'")


def test_two_spreadsheets_with_the_same_ids(tmp_path, write, read):
    workbook(tmp_path / "ventas.xlsx", Hoja=[["ID", "Texto"], [1, "a"], [2, "b"], [None, "c"], [3, "d"]])
    write("compras.csv", "id,texto\n1,e\n2,f\n")
    assert read(tmp_path)["id"] == [
        *("compras.csv#1", "compras.csv#2"),
        *("ventas.xlsx#1", "ventas.xlsx#2", "ventas.xlsx#row3", "ventas.xlsx#3"),
    ]
    assert read(tmp_path / "compras.csv")["id"] == ["1", "2"]


def test_every_sheet_is_read_and_their_ids_stay_apart(tmp_path, read):
    rows = [["id", "texto"], [1, "a"]]
    path = workbook(tmp_path / "v.xlsx", Notas=[["texto"], ["hola"]], Enero=rows, Febrero=rows)
    assert read(path)["id"] == ["v.xlsx#Notas!1", "1", "Febrero!1"]
    assert read(path, id_field="id")["id"] == ["1", "Febrero!1"]
    with pytest.raises(InputError, match="no field 'nada'"):
        read(path, text_fields=["nada"])


def test_with_no_known_text_column_all_words_are_searched_and_stay_fields(write, read):
    result = read(write("a.csv", "producto,ciudad,precio,día\nTorno,León,12.5,2024-03-01\n"))
    fields = {"producto": "Torno", "ciudad": "León", "precio": "12.5", "día": "2024-03-01"}
    assert result["id", "text", "fields"] == [("a.csv#1", "Torno\nLeón", fields)]


def test_named_columns(write, read):
    path = write("a.csv", "Código,Nombre,Nota,Más,text\nx1,Torno,uno,dos,other\n")
    result = read(path, id_field="codigo", title_field="NOMBRE", text_fields=["nota", "Más"])
    assert result["id", "title", "text", "fields"] == [("x1", "Torno", "uno\ndos", {"text": "other"})]
    with pytest.raises(InputError, match="no field 'body': choose among Código, Nombre"):
        read(path, text_fields=["body"])


@pytest.mark.parametrize("count", [3, 500])
def test_headerless_tsv(write, read, count):
    rows = [(f"{n:03}", f'"quote {n}') for n in range(count)]
    path = write("c.tsv.gz", gzip.compress("".join(f"{a}\t{b}\n" for a, b in rows).encode()))
    assert read(path)["id", "text", "fields"] == [(*row, {}) for row in rows]


def test_large_and_small_tables_are_read_alike(write, read):
    def documents(count):
        text = "id,title,text,n\n" + "".join(f"{n},{'T' * (n % 2)},{'x' * (n % 3)},{n or ''}\n" for n in range(count))
        return read(write("folder/t.csv", text).parent, id_prefix="p:").documents

    assert documents(300)[:20] == documents(20)


def test_parquet(tmp_path, write, read):
    columns = {
        "_id": [7, 8],
        "text": pa.array(["uno", None]).dictionary_encode(),
        "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns")),
        "day": [datetime.date(2024, 3, 1), None],
        "price": [decimal.Decimal("1.50"), None],
        "score": pa.array([0.1, float("nan")], pa.float32()),
        "tags": [["a", "b"], []],
        "image": [b"\xff", b""],
        "vector": [[1.0, 2.0], [3.0, 4.0]],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    first = {"at": "2023-11-14T22:13:20.123456", "day": "2024-03-01", "price": 1.5, "score": 0.1, "tags": ["a", "b"]}
    result = read(tmp_path / "a.parquet")
    assert result["id", "text", "vector", "fields"] == [("7", "uno", [1, 2], first), ("8", "", [3, 4], {"tags": []})]
    assert "'image' is left out" in result.report.notices[0]
    with pytest.raises(InputError, match="not Parquet"):
        read(write("b.parquet", (tmp_path / "a.parquet").read_bytes()[:-9]))
