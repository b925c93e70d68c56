"""A text's vector: the mean of its passages' vectors, weighted by their length.

Texts are cut and encoded as an index does by default, so the vectors that an index holds can stand in for these.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from buscador.classify.recipe import Means, Recipe
from buscador.dense.encoder import Encoder, load_encoder, passage_text, unit_rows
from buscador.dense.models import default_model
from buscador.storage.strings import Strings
from buscador.text.passages import Chunking, Passages, cut_passages

if TYPE_CHECKING:
    from buscador.storage.segment import Segment


@dataclass(frozen=True)
class Embedding:
    model: str
    revision: str
    layer: int | None
    pooling: str | None
    passage_prefix: str
    passage_size: int

    @classmethod
    def of(cls, recipe: Recipe, device: str | None) -> "Embedding":
        from buscador.indexing.settings import PASSAGE_TOKENS, SPARE_TOKENS

        layer = recipe.layer_number
        # At the input layer, the first token is the same for every text.
        pooling = recipe.pooling or ("mean" if layer == 0 else None)
        encoder = load_encoder(
            recipe.encoder or default_model(recipe.lang), layer=layer, pooling=pooling, device=device
        )
        size = min(PASSAGE_TOKENS, max(encoder.max_tokens - SPARE_TOKENS, SPARE_TOKENS))
        return cls(encoder.model.name, encoder.model.revision, layer, pooling, encoder.prefixes[1], size)

    def encoder(self, device: str | None) -> Encoder:
        return load_encoder(self.model, revision=self.revision, layer=self.layer, pooling=self.pooling, device=device)

    def encode(self, titles: Sequence[str], texts: Sequence[str], means: Means) -> np.ndarray:
        """A row of length 1 for each text. A passage that repeats is encoded once."""
        import pyarrow as pa

        encoder, table = self.encoder(means.device), pa.table({"text": Strings.from_list(texts).to_arrow()})
        passages = Passages(cut_passages(table, Chunking(size=self.passage_size), encoder.token_starts))
        distinct: dict[str, int] = {}
        places = zip(passages.document.tolist(), passages.start.tolist(), passages.end.tolist(), strict=True)
        rows = [
            distinct.setdefault(passage_text(titles[owner], texts[owner][start:end]), len(distinct))
            for owner, start, end in places
        ]
        with means.stage("Encoding", len(distinct)) as advance:
            vectors = encoder.encode(list(distinct), self.passage_prefix, advance, means.threads)
        return _pooled(vectors[rows], passages)

    def fits(self, dense: Mapping[str, Any] | None) -> bool:
        """Whether an index with these `dense` settings holds this model's vectors."""
        names = ("revision", "layer", "pooling", "passage_prefix")
        return dense is not None and all(dense[name] == getattr(self, name) for name in names)


def stored_vectors(segment: "Segment") -> np.ndarray:
    """What `Embedding.encode` gives for each document of a segment, where it `fits` the index."""
    return _pooled(segment.part("vectors")["vectors"], segment.passages)


def _pooled(rows: np.ndarray, passages: Passages) -> np.ndarray:
    rows = unit_rows(rows)
    if len(passages) == passages.documents:
        return rows
    lengths = np.maximum(passages.end - passages.start, 1).astype(np.float32)
    return unit_rows(csr_array((lengths, np.arange(len(rows)), passages.first.astype(np.int64))) @ rows)
