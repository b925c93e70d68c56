import dataclasses
import gzip
import io
import json
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.sources.batch import BATCH_BYTES, place
from buscador.sources.detection import detect_format
from buscador.sources.labelled import read_labelled
from buscador.sources.options import ReadOptions


def test_a_folder_is_one_batch_and_a_bad_file_stops_nothing(tmp_path, write, read):
    write("a.txt", "Compra\nde máquinas")
    write("bad.jsonl", '{"id": "x", "text": "t"}\n{oops\n')
    write("binary.txt", bytes(range(32)) * 9)
    write("empty.txt", " \n")
    write("header.csv", "id,text\n")
    write("sub/b.txt.gz", gzip.compress(b"venta"))
    write("z.json", '[{"id": 1, "text": "t", "year": 2024}]')
    result = read(tmp_path, id_prefix="p/")
    assert len(result.batches) == 1
    assert result["id", "title", "text", "file", "row", "fields"] == [
        ("p/a.txt", "", "Compra\nde máquinas", "a.txt", 0, {}),
        ("p/sub/b.txt.gz", "", "venta", "sub/b.txt.gz", 0, {}),
        ("p/1", "", "t", "z.json", 1, {"year": 2024}),
    ]
    assert result.report.skipped == {"empty.txt": "no text", "header.csv": "no documents"}
    assert list(result.report.failed) == ["bad.jsonl", "binary.txt"]
    assert "bad.jsonl, line 2" in result.report.failed["bad.jsonl"]
    with pytest.raises(InputError, match=r"bad\.jsonl, line 2"):
        read(tmp_path / "bad.jsonl")


def test_batches_are_bounded_and_concatenate(tmp_path, write, read):
    for number in range(5):
        write(f"{number}.txt", "word " * 600_000)
    write("t.csv", "id,text,year\n1,a,2024\n")
    batches = read(tmp_path).batches
    assert max(batch["text"].nbytes for batch in batches) <= BATCH_BYTES
    assert len(pa.concat_tables(batches, promote_options="default")) == 6


def test_an_oversized_document_is_refused(write, read):
    with pytest.raises(LimitError, match="64 MB"):
        read(write("big.txt", b"word\n" * (limits.DOCUMENT_BYTES // 5 + 1)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"id": "a", "text": "uno"}\n', "a"),
        (gzip.compress(b'[{"id": "a", "text": "uno"}]'), "a"),
        (b"a1\tuno\n", "a1"),
        (b"ID;Texto\na;uno\n", "a"),
        (b'{"text": "uno"}', "stdin#1"),
        (b"uno", "stdin"),
    ],
)
def test_standard_input(monkeypatch, read, content, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read(Path("-"))["id", "text"] == [(expected, "uno")]


def test_an_error_in_standard_input_names_it(monkeypatch, read):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,text\n1,a,b\n")))
    with pytest.raises(InputError, match=r"^standard input, line 2"):
        read(Path("-"))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.TXT", "hola", "text"),
        ("a.txt", ".I 1\r\n.T\r\nx", "smart"),
        ("a.xml", '<?xml version="1.0"?>\n<docs>\n<DOC>\n<DOCNO>1</DOCNO></DOC>', "trec"),
        ("a.json", '{"id": 1}\n{"id": 2}\n', "jsonl"),
        ("a.jsonl", '[{"id": 1}]', "json"),
        ("a", "%PDF-1.4", "pdf"),
        ("a.bin", "\0\1\2\3", None),
    ],
)
def test_detection(write, name, content, expected):
    assert detect_format(write(name, content)) == expected


def test_a_stated_format_overrules_the_name(tmp_path, write, read):
    write("part.data", "d1\tuno\n")
    assert read(tmp_path, format="TSV")["id", "text"] == [("d1", "uno")]
    with pytest.raises(InputError, match="unknown format"):
        ReadOptions(format="word")


def test_options_survive_json():
    options = ReadOptions("csv", "code", ("a", "b"), "name", "p/", "cp1252")
    assert ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options)))) == options


def test_places(tmp_path):
    assert place(tmp_path, "a/b.csv", 3) == f"{tmp_path}/a/b.csv, line 3"
    assert place("x/v.xlsx", "v.xlsx", 3) == "x/v.xlsx, row 3"
    assert place("a.txt", "a.txt", 0) == "a.txt"
    assert place("", "", 2) == "record 2"


def test_trec_searches_all_but_the_bookkeeping(write, read):
    text = """<DOC>\n<DOCNO> LA-1 </DOCNO>\n<DOCID> 9 </DOCID>\n<HEADLINE><P>Big</P> <P>news</P></HEADLINE>
<TEXT><P>AT&amp;T well&hyph;known</P><!-- PJG 0012 --></TEXT>\n</DOC>\n<doc><docno>2\n<title>T\n<text>open</doc>
<DOC><DOCNO>3</DOCNO><DOCHDR>HTTP 200</DOCHDR><html><head><title>W</title><style>p{}</style></head>web</html></DOC>"""
    assert read(write("f", text))["id", "title", "text", "row"] == [
        ("LA-1", "Big news", "AT&T well-known", 1),
        ("2", "T", "open", 7),
        ("3", "W", "web", 10),
    ]
    with pytest.raises(InputError, match="line 2: this <DOC> has no id"):
        read(write("g.trec", "\n<DOC>text</DOC>"))


def test_smart_leaves_out_citations(write, read):
    path = write("f.txt", ".I 7\n.T\nA\ntitle\n.A\nRuiz\n.B\n1970\n.W\nbody\n.K\nkey\n.X\n1 5 1\n")
    assert read(path)["id", "title", "text", "fields"] == [
        ("7", "A title", "body\nRuiz\nkey", {"authors": "Ruiz", "reference": "1970"})
    ]


@pytest.mark.parametrize(
    ("name", "count"),
    [("vaswani/doc-text.trec.gz", 11429), ("cisi/CISI.ALL.gz", 1460), ("scifact/corpus.jsonl.gz", 5183)],
)
def test_public_collections(data, read, name, count):
    documents = read(data / name)["id", "text"]
    assert len(dict(documents)) == count
    assert all(text for _, text in documents)


def test_a_label_is_never_part_of_the_text(write):
    found = read_labelled(write("t.csv", "Frase,Clase\nmuy bien,pos\nmal,\n"), [], "clase")
    assert (found.texts, found.labels, found.rows) == (["muy bien", "mal"], ["pos", ""], [2, 3])
    found = read_labelled(write("t.txt", "so good\t1\nvery bad\t0\n"), [], "column2")
    assert (found.texts, found.labels) == (["so good", "very bad"], ["1", "0"])
    with pytest.raises(InputError, match="choose among Frase, Clase"):
        read_labelled(write("t.csv", "Frase,Clase\nbien,pos\n"), ["frase"], "label")
