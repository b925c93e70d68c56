from haystack import Pipeline
from haystack.components.builders import PromptBuilder

from buscador.integrations.haystack import BuscadorRetriever


def pipeline(retriever):
    built = Pipeline()
    built.add_component("retriever", retriever)
    built.add_component("prompt", PromptBuilder("{% for d in documents %}{{ d.id }} {% endfor %}", ["documents"]))
    built.connect("retriever.documents", "prompt.documents")
    return built


def test_in_a_pipeline_that_is_saved_and_loaded(shop):
    saved = pipeline(BuscadorRetriever(shop, top_k=2, filter={"tenant": "sur"})).dumps()
    loaded = Pipeline.loads(saved, allowed_modules=["buscador.integrations.haystack"])
    expected = shop.search("torno", 3, unit="passage", filter={"tenant": "sur"}).ids
    assert loaded.run({"query": "torno"})["prompt"]["prompt"].split() == expected[:2]
    assert loaded.run({"query": "torno", "top_k": 9})["prompt"]["prompt"].split() == expected
    assert not loaded.run({"query": "torno", "filter": {"tenant": "norte"}})["prompt"]["prompt"]


async def test_async(shop, leaves_the_loop_free):
    result = await leaves_the_loop_free(pipeline(BuscadorRetriever(shop)).run_async({"query": "venta"}))
    assert result["prompt"]["prompt"] == "d2#p1 "
