import pandas as pd
import pyterrier as pt
import pytest

from buscador.integrations.pyterrier import BuscadorRetriever

TOPICS = pd.DataFrame(
    {"qid": ["q1", "q2", "q3"], "query": ["¿torno: viejo?", "nada", "compra"], "note": ["a", "b", "c"]}
)


@pytest.mark.parametrize("text", [False, True])
def test_results_are_those_of_search(shop, text):
    retriever = BuscadorRetriever(shop.path, text=text)
    expected = [
        (topic.qid, topic.query, topic.note, hit.id, hit.score, hit.rank - 1)
        for topic in TOPICS.itertuples()
        for hit in shop.search(topic.query)
    ]
    found = retriever(TOPICS)
    assert [*found[["qid", "query", "note", "docno", "score", "rank"]].itertuples(index=False)] == expected
    assert ("text" in found) == text
    for few in (TOPICS[:0], TOPICS[1:2]):
        assert retriever(few).empty and list(retriever(few)) == list(found)


def test_it_rescores_what_another_stage_found(shop):
    found = (BuscadorRetriever(shop, text=True) % 2 >> BuscadorRetriever(shop, rank="ql")).search("torno viejo")
    hits = shop.search("torno viejo", rank="ql", filter={"id": shop.search("torno viejo", 2).ids})
    assert [*found[["docno", "score", "text"]].itertuples(index=False)] == [(h.id, h.score, h.text) for h in hits]


def test_in_an_experiment(shop):
    qrels = pd.DataFrame({"qid": ["q1", "q3"], "docno": ["d1", "d1"], "label": [1, 1]})
    table = pt.Experiment([BuscadorRetriever(shop)], TOPICS, qrels, ["recip_rank"])
    assert table.to_dict("records") == [{"name": "Buscador(bm25)", "recip_rank": 0.75}]
