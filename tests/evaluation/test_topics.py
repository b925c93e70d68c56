import pytest

from buscador import InputError
from buscador.evaluation import read_topics

CLEAN = {"1": "compra de máquinas", "2": 'tubo de 5", acero'}


@pytest.mark.parametrize(
    "content",
    [
        '1\tcompra de máquinas\r\n\r\n2\ttubo de 5", acero',
        '1 compra de máquinas\n2 tubo de 5", acero\n',
        'qid\tquery\n1\tcompra de máquinas\n2\t"tubo de 5"", acero"\n',
        'Temas;\n\nConsulta;Número\ncompra de máquinas;1\n"tubo de 5"", acero";2\n'.encode("cp1252"),
        '1,compra de máquinas\n2,"tubo de 5"", acero"\n',
        '{"_id": 1, "text": "compra de máquinas", "metadata": {}}\n{"_id": "2", "text": "tubo de 5\\", acero"}\n',
        '{"1": "compra de máquinas", "2": "tubo de 5\\", acero"}',
        '.I 001\n.T\ncompra de\n.A\nPérez\n.W\nmáquinas\n.I 002\n.W\ntubo de 5", acero\n',
        "<top>\n<num> Number: 001\n<title> Topic: compra de\nmáquinas\n<desc> x\n</top>"
        "<top><num>2</num><ES-title>tubo de 5&quot;, acero</ES-title></top>",
        '<topics><topic number="1"><query>compra de máquinas</query></topic>\n'
        '<topic number="2"><query><![CDATA[tubo de 5", acero]]></query></topic></topics>',
    ],
)
def test_every_form_gives_the_same_topics(file, content):
    assert read_topics(file(content)) == CLEAN


@pytest.mark.parametrize("gap", "\t,")
def test_a_first_topic_is_not_taken_for_a_header(file, gap):
    assert read_topics(file(f"uno{gap}acero\ndos{gap}carbón\n")) == {"uno": "acero", "dos": "carbón"}


def test_one_topic(file):
    assert read_topics(file('{"text": "acero", "lang": "es", "_id": 7}')) == {"7": "acero"}
    assert read_topics({"id": "acero"}) == {"id": "acero"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\ta\n1\tb\n", "line 2: topic '1' appears twice"),
        ("<top><title>a</top>", "line 1: this topic has no id"),
        ("compra de máquinas\nventa de libros\n", "needs an id and a text"),
        ('{"id": 1, "a": "x", "b": "y"}\n{"id": 2, "a": "x"}', "--topic-field"),
        ("", "no topics"),
    ],
)
def test_a_mistake_is_named(file, content, message):
    with pytest.raises(InputError, match=message):
        read_topics(file(content))


@pytest.mark.parametrize(
    ("name", "count", "topic", "start"),
    [
        ("trec-topics/topics.robust04.txt", 250, "700", "gasoline tax"),
        ("trec-topics/topics.51-100.gz", 50, "51", "Airbus"),
        ("trec-topics/topics.covid-round5.xml", 50, "1", "coronavirus origin"),
        ("trec-topics/topics.dl19-passage.txt", 43, "156493", "do goldfish"),
        ("trec-topics/topics.dl20.txt", 200, "1030303", "who is"),
        ("miracl-es-topics/topics.miracl-v1.0-es-dev.tsv", 648, "1177652#0", "¿Qué es"),
        ("cranfield/cran.qry", 225, "365", "what design"),
        ("cisi/CISI.QRY", 112, "112", "A Fast"),
        ("vaswani/query-text.trec", 93, "1", "MEASUREMENT"),
        ("scifact/queries.jsonl", 1109, "0", "0-dimensional"),
    ],
)
def test_published_topics(data, name, count, topic, start):
    topics = read_topics(data / name)
    assert len(topics) == count
    assert all(topics.values())
    assert topics[topic].startswith(start)


def test_fields_are_chosen_and_lose_their_labels(data):
    robust, covid = data / "trec-topics" / "topics.robust04.txt", data / "trec-topics" / "topics.covid-round5.xml"
    assert "Crime Identify" in read_topics(robust, ["title", "description"])["301"]
    assert not any(text.startswith("Narrative") for text in read_topics(robust, "narr").values())
    assert read_topics(covid, "title,desc")["1"] == read_topics(covid, ["query", "question"])["1"]
    with pytest.raises(InputError, match="choose from title, desc, narr"):
        read_topics(robust, "summary")
