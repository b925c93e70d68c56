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
from buscador.indexing.settings import sized_chunking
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
    long_size: int = 0

    @classmethod
    def of(cls, recipe: Recipe, device: str | None) -> "Embedding":
        layer, name = recipe.layer_number, recipe.encoder or default_model(recipe.lang)
        encoder = load_encoder(name, layer=layer, pooling=recipe.pooling, device=device)
        model, cut = encoder.model, sized_chunking({}, encoder.max_tokens)
        return cls(model.name, model.revision, layer, model.pooling, encoder.prefixes[1], cut.size, cut.long_size)

    def encoder(self, device: str | None) -> Encoder:
        return load_encoder(self.model, revision=self.revision, layer=self.layer, pooling=self.pooling, device=device)

    def encode(self, titles: Sequence[str], texts: Sequence[str], means: Means) -> np.ndarray:
        """A row of length 1 for each text. A passage that repeats is encoded once."""
        import pyarrow as pa

        encoder, table = self.encoder(means.device), pa.table({"text": Strings.from_list(texts).to_arrow()})
        chunking = Chunking(size=self.passage_size, long_size=self.long_size)
        passages = Passages(cut_passages(table, chunking, encoder.token_starts))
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
