import pytest
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_tests.integration_tests import RetrieversIntegrationTests

from buscador import InputError
from buscador.integrations import retrieval
from buscador.integrations.langchain import BuscadorRetriever


class TestLangChainsOwn(RetrieversIntegrationTests):
    retriever_constructor = BuscadorRetriever
    retriever_query_example = "torno"

    @pytest.fixture(autouse=True)
    def _index(self, shop):
        self.path = shop.path

    @property
    def retriever_constructor_params(self):
        return {"index": self.path}


def test_passages_can_be_cited_in_a_chain(shop):
    retriever = BuscadorRetriever(index=shop, k=1)
    (found,) = retriever.invoke("engrasar")
    place = found.metadata
    assert found.page_content == shop.get(place["document"]).text[place["start"] : place["end"]]
    assert (place["source"], place["title"], place["tenant"]) == ("manual", "Manual", "sur") and place["start"] > 0
    chain = {"found": retriever, "question": RunnablePassthrough()} | PromptTemplate.from_template("{found} {question}")
    assert "cada lunes" in chain.invoke("engrasar").text


def test_a_field_keeps_its_name(shop):
    (found,) = BuscadorRetriever(index=shop).invoke("compra")
    assert (found.metadata["source"], found.metadata["buscador_source"]) == ("compras", "d1")


def test_a_call_cannot_widen_the_filter(shop):
    retriever = BuscadorRetriever(index=shop, filter={"tenant": "sur"}, unit="document")
    assert {each.id for each in retriever.invoke("torno", filter=None)} == {"manual", "d1"}
    assert retriever.invoke("torno", filter=[{"tenant": "norte"}]) == []


def test_a_misspelled_option_is_refused(shop):
    with pytest.raises(ValueError, match="unknown search option 'filters'"):
        BuscadorRetriever(index=shop, filters={"tenant": "sur"})
    with pytest.raises(InputError, match="unknown search option 'filters'"):
        BuscadorRetriever(index=shop).invoke("torno", filters={"tenant": "sur"})


def test_a_path_follows_new_commits(shop, monkeypatch):
    monkeypatch.setattr(retrieval, "REFRESH_SECONDS", 0)
    retriever = BuscadorRetriever(index=str(shop.path))
    shop.add([{"id": "new", "text": "grúa"}])
    assert [each.id for each in retriever.invoke("grua")] == ["new#p1"]


def test_from_documents_keeps_their_metadata(tmp_path):
    given = {"source": "a.pdf", "page": 0, "id": 7, "text": "otro", "title": "Informe", "tags": ["a"]}
    documents = [Document("Compra de máquinas", metadata=given), *[Document("Un torno")] * 2, Document("Café", id="c")]
    retriever = BuscadorRetriever.from_documents(documents, tmp_path / "index", lang="es")
    (found,) = retriever.invoke("maquina")
    assert found.page_content == "Compra de máquinas" and given.items() <= found.metadata.items()
    assert (len(retriever.invoke("torno")), retriever.invoke("cafe")[0].metadata["document"]) == (1, "c")


async def test_async(shop, leaves_the_loop_free):
    assert len(await leaves_the_loop_free(BuscadorRetriever(index=shop).ainvoke("torno", k=2))) == 2
