from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever

from buscador.integrations.llama_index import BuscadorRetriever


def test_in_a_query_engine(shop):
    """MockLLM answers with its prompt."""
    retriever = BuscadorRetriever(shop.path, similarity_top_k=9, filter={"tenant": "sur"})
    response = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("torno")
    hits = shop.search("torno", unit="passage", filter={"tenant": "sur"})
    assert [(each.node_id, each.score) for each in response.source_nodes] == [(hit.id, hit.score) for hit in hits]
    assert len(hits) == 3 and "cada lunes" in str(response)
    for node in (each.node for each in response.source_nodes):
        assert node.text == shop.get(node.ref_doc_id).text[node.start_char_idx : node.end_char_idx]


def test_fusion_knows_a_passage_from_two_rankings(shop):
    retrievers = [BuscadorRetriever(shop, rank=rank) for rank in ("bm25", "ql")]
    fusion = QueryFusionRetriever(retrievers, MockLLM(), num_queries=1, similarity_top_k=9, use_async=False)
    assert len(fusion.retrieve("torno")) == 4


async def test_async(shop, leaves_the_loop_free):
    assert len(await leaves_the_loop_free(BuscadorRetriever(shop, 2).aretrieve("torno"))) == 2
