"""A Haystack retriever."""

import asyncio
import os
from typing import Any

from buscador.errors import require
from buscador.index import Index
from buscador.integrations.retrieval import IndexOrPath, Retrieval, metadata
from buscador.search.options import checked

require("haystack", "haystack")

from haystack import Document, component, default_to_dict


@component
class BuscadorRetriever:
    """`BuscadorRetriever("indexes/docs", top_k=10)`, with any search option. `filter` is in buscador's own form."""

    def __init__(self, index: IndexOrPath, top_k: int = 10, **options: Any) -> None:
        self.top_k, self._path = options.pop("k", top_k), os.fspath(index.path if isinstance(index, Index) else index)
        self._retrieval, self._options = Retrieval(index), checked(options)

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(self, index=self._path, top_k=self.top_k, **self._options)

    @component.output_types(documents=list[Document])
    def run(self, query: str, top_k: int | None = None, filter: Any = None) -> dict[str, list[Document]]:
        hits = self._retrieval.search(query, self._options, k=self.top_k if top_k is None else top_k, filter=filter)
        return {"documents": [Document(id=h.id, content=h.text, meta=metadata(h, False), score=h.score) for h in hits]}

    @component.output_types(documents=list[Document])
    async def run_async(self, query: str, top_k: int | None = None, filter: Any = None) -> dict[str, list[Document]]:
        return await asyncio.to_thread(self.run, query, top_k, filter)
