"""What comes with a ranking: snippets, explanations, pages, counts, suggestions and feedback."""

import pytest

from tests.oracle import listed, random_documents


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


def test_a_snippet_shows_where_most_of_the_words_are(make_index):
    text = "Una máquina. " + "Relleno sin valor alguno. " * 50 + "Se aprobó la COMPRA\nde dos máquinas. " + "Fin. " * 90
    hit = make_index(text).search("compra de maquinas")[0]
    assert marked(hit) == ["COMPRA", "máquinas"]
    assert hit.snippet[0] == hit.snippet[-1] == "…" and "\n" not in hit.snippet and len(hit.snippet) <= 202
    assert "COMPRA" in hit.passage.text


@pytest.mark.parametrize("rank", ["bm25", "tfidf", "ql"])
def test_shares_add_up_and_pages_join_up(make_index, rank):
    index = make_index(*random_documents(1, 200), lang="es")
    hits = index.search("venta de libros usados", 30, rank=rank)
    for hit in hits:
        assert hit.explanation.keys() <= {"venta", "libros", "usados"}
        assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=1e-5)
    pages = [index.search("venta de libros usados", 10, rank=rank, offset=at) for at in (0, 10, 20)]
    assert [hit for page in pages for hit in listed(page)] == listed(hits)
    assert pages[2][0].rank == 21


def test_counts_cover_all_the_matches(make_index):
    documents = random_documents(2, 200)
    index = make_index(*documents, lang="es")
    years = [index.get(each).fields["year"] for each in index.search("luz", 200).ids]
    hits = index.search("luz", 1)
    assert hits.total == index.count("luz") == len(years) > 1
    assert hits.counts("year") == {year: years.count(year) for year in years}


def test_a_title_counts_for_more(make_index):
    index = make_index(
        {"id": "a", "title": "cobre", "text": "informe"}, {"id": "b", "title": "informe", "text": "cobre"}
    )
    assert index.search("cobre").ids == ["a", "b"]
    assert index.search("title:cobre", syntax=True).ids == ["a"]


def test_suggestions_come_from_live_documents(make_index):
    index = make_index("exportación de café", "exportación de cacao", "importación secreta", lang="es")
    assert index.search("exportasion de cafe").suggestion == "exportación de cafe"
    assert index.search("exportacion").suggestion is None
    index.delete("3")
    assert index.search("secrta").suggestion is None


def test_feedback_finds_a_document_without_the_querys_words(make_index):
    index = make_index("torno de banco fresadora", "torno y fresadora", "fresadora vertical", "café tostado", lang="es")
    assert index.search("torno").ids == ["2", "1"]
    assert index.search("torno", expand=True).ids[2:] == ["3"]


def test_hits_outlive_their_commit(make_index):
    index = make_index("sal fina")
    hits = index.search("sal")
    index.delete("1")
    assert (hits.ids, hits[0].text, len(index.search("sal"))) == (["1"], "sal fina", 0)
