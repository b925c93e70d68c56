"""The worked search examples of Manrique's notes. The book rounds as it goes, hence the tolerance."""

import json

import pytest

from buscador import Index

POSTINGS = {
    "carro": "1",
    "compra": "3",
    "industrial": "35",
    "libro": "25",
    "máquina": "345",
    "mecánica": "3",
    "nuevo": "25",
    "usado": "124",
    "venta": "124",
}


@pytest.fixture
def index(data, tmp_path):
    Index.build(tmp_path / "book", data / "textbook" / "corpus")
    return Index.open(tmp_path / "book")


def test_nine_stems_and_their_postings(index):
    words = [word for n in range(1, 6) for word in index.analyze(index.get(f"D{n}.txt").text)]
    assert len({word["term"] for word in words if not word["stop"]}) == 9
    for word, documents in POSTINGS.items():
        [term] = index.postings(word)
        assert list(term["postings"]) == [f"D{n}.txt" for n in documents]
        assert term["df"] == len(documents)


def test_tfidf_cosine(index, cli):
    hits = json.loads(cli("query", "Compra de máquinas", "-i", index.path, "--rank", "tfidf", "--json").stdout)["hits"]
    assert [hit["id"] for hit in hits] == ["D3.txt", "D4.txt", "D5.txt"]
    assert [hit["score"] for hit in hits] == pytest.approx([0.694, 0.174, 0.092], abs=0.002)


@pytest.mark.parametrize(
    ("query", "found"), [("máquina AND industrial", "53"), ("venta AND usado AND NOT libro", "41")]
)
def test_boolean(index, query, found):
    hits = index.search(query, rank="boolean")
    assert hits.ids == [f"D{n}.txt" for n in found]
    assert hits.scores.tolist() == [1, 1]


def test_a_budget_of_5742_tokens_holds_six_chunks_of_950(make_index):
    texts = (" ".join(["sal", *(f"d{n}w{at}" for at in range(949))]) for n in range(8))
    context = make_index(*texts, passage_size=950).context("sal", 5742, count_tokens=lambda text: len(text.split()))
    assert [len(passage.text.split()) for passage in context.passages] == [950] * 6
