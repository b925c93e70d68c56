import json

import pytest

from buscador import InputError
from buscador.experiments import find_collection


def lines(prefix, count):
    return "".join(json.dumps({"_id": f"{prefix}{n}", "text": f"word{n}"}) + "\n" for n in range(1, count + 1))


def smart(*ids):
    return "".join(f".I {number}\n.W\nword{number}\n" for number in ids)


HEADER = "query-id\tcorpus-id\tscore\n"
BEIR = {
    "corpus.jsonl": lines("d", 5),
    "queries.jsonl": lines("q", 2),
    "english/queries.jsonl": lines("q", 2),
    "metadata.json": '{"name": "x"}',
    "README.md": "About",
    "bm25.tsv": "q1\tQ0\td1\t1\t2.5\tx\n",
    "qrels/test.tsv": HEADER + "q1\td1\t1\n",
    "qrels/train.tsv": HEADER + "q2\td2\t1\n",
}


def found(folder, **options):
    collection = find_collection(folder, **options)
    paths = (*collection.documents, collection.topics_path, collection.qrels_path)
    return [path.relative_to(folder).as_posix() for path in paths]


def test_beir_defaults_to_the_test_split(folder):
    assert found(folder(BEIR)) == ["corpus.jsonl", "queries.jsonl", "qrels/test.tsv"]
    assert find_collection(folder(BEIR), split="train").topics == {"q2": "word2"}
    with pytest.raises(InputError, match="no judgments for the split 'dev'"):
        find_collection(folder(BEIR), split="dev")


def test_files_are_known_by_form_whatever_their_names(folder):
    codes = "1 7 1\n1 8 -1\n2 9 4\n2 8 -1\n"
    home = folder({"a.txt": smart("001", "004"), "b": codes, "c.txt": smart(*range(1, 10)), "notes.txt": "Some words"})
    assert found(home) == ["c.txt", "a.txt", "b"]
    assert find_collection(home).topics == {"1": "word001", "2": "word004"}


def test_documents_in_several_files(folder):
    document = "<DOC><DOCNO>{}</DOCNO>text</DOC>"
    files = {"1/a": document.format("x"), "2/b": document.format("y"), "t": "<top><num>1<title>a</top>", "j": "1 0 x 1"}
    assert found(folder(files)) == ["1/a", "2/b", "t", "j"]


def test_judged_paths_say_which_folder_holds_the_documents(folder):
    files = {"texts/2024/a b.txt": "acero", "docs/guide.md": "x", "temas.csv": "id;consulta\n1;acero\n"}
    assert found(folder({**files, "notas.csv": "tema;documento;grado\n1;2024/a b.txt;2\n"})) == [
        "texts",
        "temas.csv",
        "notas.csv",
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"corpus.jsonl": lines("d", 2), "queries.jsonl": lines("q", 1)}, "no qrels"),
        ({"corpus.jsonl": lines("d", 2), "qrels": "q1 0 d1 1"}, "no topics"),
        ({"queries.jsonl": lines("q", 1), "qrels": "q1 0 d1 1"}, "no documents"),
        ({"a.qrels": "q1 0 d1 1", "b.qrels": "q1 0 d2 1"}, "could be the qrels"),
        ({"topics.en": "q1\ta", "topics.es": "q1\tb", "qrels": "q1 0 d1 1"}, "could be the topics"),
        ({"corpus.jsonl": lines("d", 2), "queries.jsonl": lines("q", 1), "qrels": "1 0 d1 1"}, "'1' and .* 'q1'"),
    ],
)
def test_what_is_missing_or_ambiguous_is_refused(folder, files, message):
    with pytest.raises(InputError, match=message):
        find_collection(folder(files))
