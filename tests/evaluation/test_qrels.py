import pytest

from buscador import InputError
from buscador.evaluation import read_qrels

CLEAN = {"1": {"007": 2, "Informe añual.pdf": 0}, "2": {"a.pdf#3": 0.5}}


@pytest.mark.parametrize(
    "content",
    [
        "# comment\n1 0 007 2\n1 Q0 Informe%20añual.pdf 0\n\n2  4.5  a.pdf#3  0.5  \n1 0 007 2",
        "1\t0\t007\t2\n1\t0\tInforme añual.pdf\t0\n2\t0\ta.pdf#3\t0.5\n",
        "query-id\tcorpus-id\tscore\n1\t007\t2\n1\tInforme añual.pdf\t0\n2\ta.pdf#3\t0.5\n",
        "topic iteration docno relevance\n1 0 007 2\n1 0 Informe%20añual.pdf 0\n2 0 a.pdf#3 0.5\n",
        "\ufeffqid,iter,docid,rel\r\n1,0,007,2\r\n1,0,Informe añual.pdf,0\r\n2,0,a.pdf#3,0.5\r\n",
        "1,0,007,2\n1,0,Informe añual.pdf,0\n2,0,a.pdf#3,0.5\n",
        "Juicios;;\n\nRelevancia;Documento;Consulta\n2;007;1\n0;Informe añual.pdf;1\n0,5;a.pdf#3;2\n;;".encode(
            "cp1252"
        ),
        "need,item,mark\n1,007,2\n1,Informe añual.pdf,0\n2,a.pdf#3,0.5\n",
        '{"1": {"007": 2, "Informe añual.pdf": 0}, "2": {"a.pdf#3": 0.5}}',
    ],
)
def test_every_form_gives_the_same_judgments(file, content):
    assert read_qrels(file(content)) == CLEAN


def test_a_workbook(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Topic", "Document", "Grade", "Comment"])
    for topic, grades in CLEAN.items():
        for document, grade in grades.items():
            book.active.append([int(topic), document, grade, "seen"])
    book.save(tmp_path / "qrels.xlsx")
    assert read_qrels(tmp_path / "qrels.xlsx") == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0 a 1\n1 0 b 1\n1 0 a 2\n", "line 3: .*graded 2 here and 1 earlier"),
        ("1 0 a 1\n1 0 b c 1\n1 0 c 1\n", "line 2: 5 columns"),
        ("1 0 a 1\n1 0 b high\n", "line 2: the grade is 'high'"),
        ("topic,doc,grade\n1,a,1\n1,b,\n", "line 3: the grade is missing"),
        ("topic,doc,grade\n1,a,\n1,b,\n", "line 2: the grade is missing"),
        ("topic,doc,seen,why\n1,a,1,x\n", "no relevance column"),
        ("1 Q0 a 1 2.5 bm25\n1 Q0 b 2 1.5 bm25\n", "qrels go first"),
        ("1 184 2\n1 29 4\n2 12 1\n", "may be grades .* or Cranfield's codes"),
        ("\n# nothing\n", "no judgments"),
    ],
)
def test_a_mistake_is_named(file, content, message):
    with pytest.raises(InputError, match=message):
        read_qrels(file(content))


def test_cranfields_codes_are_reversed(data):
    qrels = read_qrels(data / "cranfield" / "cranqrel")
    grades = [grade for topic in qrels.values() for grade in topic.values()]
    assert [grades.count(grade) for grade in (4, 3, 2, 1, 0)] == [128, 387, 734, 363, 225]


def test_cisis_four_columns_are_pairs(data):
    assert read_qrels(data / "cisi" / "CISI.REL")["1"]["28"] == 1


@pytest.mark.parametrize(
    ("name", "topics", "judgments"),
    [
        ("trec-topics/qrels.dl19-passage.txt", 43, 9260),
        ("trec-topics/qrels.dl20-passage.txt", 54, 11386),
        ("trec-topics/qrels.covid-complete.txt.gz", 50, 69318),
        ("trec-topics/qrels.msmarco-passage.dev-subset.txt", 6980, 7437),
        ("miracl-es-topics/qrels.miracl-v1.0-es-dev.tsv", 648, 6443),
        ("scifact/qrels/test.tsv", 300, 339),
        ("cisi/CISI.REL", 76, 3114),
        ("vaswani/qrels", 93, 2083),
    ],
)
def test_published_judgments(data, name, topics, judgments):
    qrels = read_qrels(data / name)
    assert (len(qrels), sum(map(len, qrels.values()))) == (topics, judgments)
