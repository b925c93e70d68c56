import csv
import io
import json

import pytest

from buscador import Index, InputError, classify

FINANCE, LAW = "El banco vende bonos y acciones", "El juez dictó la sentencia del juicio"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Vea https://ejemplo.com/a.B?x=1.Y hoy.", "Escriba a Ana.Paz@Ejemplo.com.", "¿Llegó?"],
        ["Vive en Av. Reforma 222, Col. Juárez.", "El Dr. Ruiz está en C/. Mayor 3 o en Cra. Séptima."],
        ["Write to 10 St. James Sq., London.", "It costs 3.50 at www.Shop.co.uk!", "Thanks"],
    ],
)
def test_sentences_keep_urls_and_addresses_whole(sentences):
    text = f"  {' '.join(sentences)}\n"
    assert [text[start:end] for start, end in classify.sentence_spans(text)] == sentences


def test_a_file_is_labelled_row_by_row(saved, cli, tmp_path):
    (tmp_path / "new.csv").write_text(f"id,text\na,{FINANCE}\nb,\nc,=juez(fiscal)\nd,hola\n", "utf-8")
    found = cli("classify", "apply", tmp_path / "new.csv", "--model", saved)
    rows = [(row["id"], row["label"], row["text"]) for row in csv.DictReader(io.StringIO(found.stdout))]
    assert rows == [("a", "FIN", FINANCE), ("b", "", ""), ("c", "LEG", "'=juez(fiscal)"), ("d", "other", "hola")]
    assert "Blank texts get no label" in found.stderr
    assert "other" not in cli("classify", "apply", tmp_path / "new.csv", "--model", saved, "--no-other").stdout
    assert cli("classify", "apply", tmp_path / "new.csv", "--model", saved, "--threshold", 1).stdout.count("other") == 3
    cli("classify", "apply", tmp_path / "new.csv", "--model", saved, "-o", tmp_path / "new.csv", status=2)


def test_a_file_is_labelled_sentence_by_sentence(saved, cli, tmp_path):
    (tmp_path / "a.txt").write_text(f"{FINANCE}. {LAW}.", "utf-8")
    cli("classify", "apply", tmp_path / "a.txt", "--model", saved, "--sentences", "-o", tmp_path / "out.jsonl")
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert [(r["id"], r["label"], r["start"], r["end"]) for r in rows] == [
        ("a.txt", "FIN", 0, 32),
        ("a.txt", "LEG", 33, 71),
    ]


def test_a_file_is_read_by_the_columns_that_were_trained_on(examples, tmp_path):
    model = classify.train(classify.Examples(examples.texts, examples.labels, text_fields=["nota"]), features="tfidf")
    (tmp_path / "a.csv").write_text(f"text,nota\n{FINANCE},{LAW}\n", "utf-8")
    (tmp_path / "b.csv").write_text(f"text,otra\n{FINANCE},{LAW}\n", "utf-8")
    assert [next(classify.label_file(model, tmp_path / name)).label for name in ("a.csv", "b.csv")] == ["LEG", "FIN"]


def test_an_index_is_filtered_and_counted_by_label(saved, make_index, small_segments, cli):
    index = make_index(*[FINANCE, LAW] * 200, "")
    index.delete(["1"])
    assert "399 documents" in cli("classify", "apply", "--model", saved, "-i", index.path, "--field", "domain").stdout
    hits = json.loads(cli("query", "el banco juez", "-i", index.path, "--filter", "domain:FIN", "--json").stdout)[
        "hits"
    ]
    assert len(hits) == 10 and all(int(hit["id"]) % 2 and hit["fields"]["domain"] == "FIN" for hit in hits)
    index.add([{"id": "new", "text": LAW}])
    classify.label_index(classify.load(saved), index, "domain")
    index.merge()
    assert index.counts("domain") == {"LEG": 201, "FIN": 199} and not index.check()
    assert index.count("banco", filter="domain_confidence:[0.5 TO *]") == 199


def test_a_documents_own_value_is_kept_but_an_earlier_label_is_replaced(saved, make_index):
    index, model = make_index({"id": "a", "text": LAW, "label": "mine", "year": 1}, FINANCE), classify.load(saved)
    assert classify.label_index(model, index)[:2] == (1, 1)
    model.threshold = 1
    classify.label_index(model, index)
    assert index.counts("label") == {"mine": 1, "other": 1}
    classify.label_index(model, index, overwrite=True)
    assert index.counts("label") == {"other": 2} and index.get("a").fields["year"] == 1
    for field in ("year", "text", "two words"):
        with pytest.raises(InputError, match=field):
            classify.label_index(model, index, field)


def test_a_document_has_the_labels_of_its_sentences(saved, make_index):
    index = make_index(f"{FINANCE}. {LAW}. {FINANCE}.", LAW, "")
    classify.label_index(classify.load(saved), index, sentences=True)
    found = Index.open(index.path)
    assert found.get("1").fields["label"] == ["FIN", "LEG"] and found.counts("label") == {"LEG": 2, "FIN": 1}
    assert found.search("juez", filter="label:FIN").ids == ["1"]
