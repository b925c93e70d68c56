"""A LlamaIndex retriever."""

import asyncio
from typing import Any

from buscador.errors import require
from buscador.integrations.retrieval import IndexOrPath, Retrieval, metadata
from buscador.search.hits import Hit
from buscador.search.options import checked

require("llama_index.core", "llama-index")

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode

_NOT_FOR_MODELS = [f"{prefix}{name}" for prefix in ("", "buscador_") for name in ("document", "start", "end")]


class BuscadorRetriever(BaseRetriever):
    """`BuscadorRetriever("indexes/docs", similarity_top_k=4)`, with any search option."""

    def __init__(
        self, index: IndexOrPath, similarity_top_k: int = 4, callback_manager: Any = None, **options: Any
    ) -> None:
        super().__init__(callback_manager)
        self.similarity_top_k = options.pop("k", similarity_top_k)
        self._retrieval, self._options = Retrieval(index), checked(options)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._retrieval.search(query_bundle.query_str, self._options, k=self.similarity_top_k)
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> TextNode:
    """The score stays out of the metadata: a node's hash covers that, and fusion tells nodes apart by their hashes."""
    hidden = [name for name in _NOT_FOR_MODELS if name not in hit.fields]
    start = hit.passage.start if hit.id != hit.document.id else 0
    return TextNode(
        id_=hit.id,
        text=hit.text,
        metadata=metadata(hit, score=False),
        start_char_idx=start,
        end_char_idx=start + len(hit.text),
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.document.id)},
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
    )
