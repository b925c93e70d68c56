from pathlib import Path

import pytest

from buscador import Index, evaluate, read_run, read_topics

ROOT = Path(__file__).parents[2]
TOPICS = ROOT / "qrels" / "topics.tsv"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "index"
    Index.build(path, ROOT / "corpus")
    return Index.open(path)


def test_a_run_holds_what_searches_give(cli, index, tmp_path):
    cli("run", TOPICS, "-i", index.path, "-k", 5, "--rank", "tfidf", "-o", tmp_path / "run.gz")
    run = read_run(tmp_path / "run.gz")
    assert run.name == "tfidf"
    for topic, text in read_topics(TOPICS).items():
        hits = index.search(text, 5, rank="tfidf")
        assert list(run[topic].items()) == list(zip(hits.ids, hits.scores, strict=True))


def test_the_samples_judgments_fit_its_documents(index):
    result = evaluate(ROOT / "qrels" / "qrels.txt", index.run(read_topics(TOPICS)), "Success@3")
    assert (result.mean["Success@3"], result.notices) == (1, [])
    assert all(document in index for grades in result.qrels.values() for document in grades)


def test_topics_are_plain_words_unless_asked(cli, index):
    plain, strict = (cli("run", "-", "-i", index.path, *more, input="1\tlitio -litio\n") for more in ([], ["--syntax"]))
    assert plain.stdout.startswith("1 Q0 ")
    assert (strict.stdout, strict.stderr) == ("", "1 of 1 topics have no hits ('1').\n")


def test_a_failure_leaves_the_earlier_file_and_the_topics_whole(cli, index, tmp_path):
    topics, run = tmp_path / "topics", tmp_path / "run"
    topics.write_text("1\tlitio\n2\t(litio\n")
    run.write_text("earlier")
    assert "topic 2" in cli("run", topics, "-i", index.path, "--syntax", "-o", run, status=2).stderr
    cli("run", topics, "-i", index.path, "-o", topics, status=2)
    assert (run.read_text(), topics.read_text()) == ("earlier", "1\tlitio\n2\t(litio\n")
