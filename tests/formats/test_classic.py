import pytest

from buscador.errors import InputError
from buscador.formats.files import lines, text_blocks
from buscador.formats.sgml import sgml_blocks
from buscador.formats.smart import smart_records


def test_smart_repeats_and_trailing_spaces():
    first, second = smart_records([".I 001", ".T ", "Title", ".A", "Ruiz", ".A", "Gil", ".W", ".5 mm", ".I 2"], "f")
    assert (first.id, first.line, first.fields) == ("001", 1, {"T": "Title", "A": "Ruiz\nGil", "W": ".5 mm"})
    assert (second.id, second.line, second.fields) == ("2", 10, {})


def test_cranfields_stray_tags_stay_in_the_abstract(data):
    records = {record.id: record.fields for record in smart_records(lines(data / "cranfield/cran.all.1400.gz"), "f")}
    assert len(records) == 1400
    assert records["240"]["A"] == "dean r. chapman"
    assert "a prandtl number of\nunity in low-speed flow" in records["240"]["W"]
    assert records["471"]["W"] == ""


@pytest.mark.parametrize(("text", "message"), [("\ntext", "f, line 2"), (".I 1\n.W\n.I", "f, line 3: .I has no id")])
def test_malformed_smart(text, message):
    with pytest.raises(InputError, match=message):
        list(smart_records(text.split("\n"), "f"))


def test_sgml_fields_need_not_close_and_blocks_may_span_pieces():
    pieces = ["junk\n<TOP n='7'>\n", "<num> 51\n<title> R&D &amp; a < b\n", "</top><top><num>2</num></top>"]
    first, second = sgml_blocks(pieces, "top", "f")
    assert (first.line, first.attributes(), first.fields()) == (2, {"n": "7"}, {"num": "51", "title": "R&D & a < b"})
    assert (second.line, second.fields()) == (5, {"num": "2"})


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n<DOC>\n<DOC></DOC>", "line 2: this <DOC> never"), ("<DOC>", "line 1: this"), ("\n\n</DOC>", "line 3: </DOC>")],
)
def test_malformed_sgml(text, message):
    with pytest.raises(InputError, match=message):
        list(sgml_blocks([text], "DOC", "f"))


def test_robust_topics(data):
    topics = [
        block.fields() for block in sgml_blocks(text_blocks(data / "trec-topics/topics.robust04.txt"), "top", "f")
    ]
    assert len(topics) == 250
    assert all(topic["title"] and topic["desc"] for topic in topics)
