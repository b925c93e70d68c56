"""A LangChain retriever."""

import json
from collections.abc import Iterable
from typing import Any, Self

import xxhash
from pydantic import ConfigDict, PrivateAttr

from buscador.errors import require
from buscador.index import FilePath, Index
from buscador.integrations.retrieval import Retrieval, metadata
from buscador.search.options import checked

require("langchain_core", "langchain")

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor


class BuscadorRetriever(BaseRetriever):
    """`BuscadorRetriever(index="indexes/docs", k=4)`. Any search option may be given here, or to `invoke`."""

    model_config = ConfigDict(extra="allow")

    index: Any
    k: int = 4
    filter: Any = None
    _retrieval: Retrieval = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        self._retrieval = Retrieval(self.index)
        checked(self.model_extra or {})

    @classmethod
    def from_documents(cls, documents: Iterable[Document], path: FilePath, *, k: int = 4, **settings: Any) -> Self:
        """Make an index at `path`, with the settings of `Index.create`. A document with no id is named by its hash."""
        named, unnamed = [], {}
        for each in documents:
            record = {**each.metadata, "buscador_text": each.page_content, "buscador_id": each.id}
            if each.id:
                named.append(record)
            else:
                name = xxhash.xxh3_128_hexdigest(json.dumps(record, default=str).encode())
                unnamed[name] = record | {"buscador_id": name}
        index = Index.create(path, **settings)
        index.add([*named, *unnamed.values()], id_field="buscador_id", text_fields=("buscador_text",))
        return cls(index=index, k=k)

    def _get_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        options.pop("verbose", None)
        hits = self._retrieval.search(
            query, {**(self.model_extra or {}), "k": self.k, "filter": self.filter}, **options
        )
        return [Document(hit.text, id=hit.id, metadata=metadata(hit)) for hit in hits]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, run_manager=None, **options)
