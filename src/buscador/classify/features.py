"""A classifier over features: TF-IDF and a centred vector, each of length 1, side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from buscador.classify.embedding import Embedding
from buscador.classify.heads import Features, head_scores
from buscador.classify.recipe import Means
from buscador.classify.terms import Terms
from buscador.dense.encoder import unit_rows

MOST_TERMS = 300_000
MOST_WEIGHTS = 30_000_000  # terms times classes
AMPLE_TERMS = 5000  # With so many that are in two texts or more, the rest add only size.
_BLOCK = 4096


@dataclass(frozen=True)
class Inputs:
    """What is worked out from each text alone, and so once for all splits. A side that isn't used has no columns."""

    terms: Terms | None
    counts: csr_array
    embedding: Embedding | None
    vectors: np.ndarray

    @classmethod
    def of(
        cls, size: int, terms: Terms | None, counts: csr_array | None, embedding: Embedding | None, vectors: Any
    ) -> "Inputs":
        counts = csr_array((size, 0), dtype=np.float32) if counts is None else counts
        return cls(terms, counts, embedding, np.zeros((size, 0), np.float32) if vectors is None else vectors)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Any) -> "Inputs":
        return Inputs(self.terms, self.counts[rows], self.embedding, self.vectors[rows])


@dataclass(frozen=True)
class Weighting:
    """All that features learn from the training texts: the terms kept, their idf, and the mean vector."""

    terms: Terms | None
    idf: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, classes: int) -> "Weighting":
        df = np.bincount(inputs.counts.indices, minlength=inputs.counts.shape[1])
        repeated = int(np.sum(df > 1))
        most = min(MOST_TERMS, MOST_WEIGHTS // classes, repeated if repeated >= AMPLE_TERMS else int(np.sum(df > 0)))
        kept = np.sort(np.argsort(-df, kind="stable")[:most])
        idf = np.log((1 + len(inputs)) / (1 + df[kept])) + 1
        terms = inputs.terms and Terms(inputs.terms.lang, inputs.terms.keys[kept])
        return cls(terms, idf.astype(np.float32), inputs.vectors.mean(axis=0, dtype=np.float64).astype(np.float32))

    def features(self, inputs: Inputs) -> Features:
        counts = inputs.counts
        if self.terms and inputs.terms and inputs.terms is not self.terms:
            counts = counts[:, inputs.terms.keys.searchsorted(self.terms.keys)]
        weights = (1 + np.log(counts.data)) * self.idf[counts.indices]
        owners = np.repeat(np.arange(len(inputs)), np.diff(counts.indptr))
        weights /= np.sqrt(np.bincount(owners, weights * weights), dtype=np.float32)[owners]
        words = csr_array((weights, counts.indices, counts.indptr), counts.shape)
        return Features(words, unit_rows(inputs.vectors - self.centre))


@dataclass(frozen=True)
class FeatureModel:
    weighting: Weighting
    embedding: Embedding | None
    head: str
    arrays: dict[str, np.ndarray]

    def read(
        self, titles: Sequence[str], texts: Sequence[str], means: Means, vectors: np.ndarray | None = None
    ) -> Inputs:
        terms, embedding = self.weighting.terms, self.embedding
        if embedding and vectors is None:
            vectors = embedding.encode(titles, texts, means)
        counts = terms and terms.count(list(map(passage_words, titles, texts)))
        return Inputs.of(len(texts), terms, counts, embedding, vectors)

    def scores(self, inputs: Inputs, means: Means) -> np.ndarray:
        """A row for each text and a column for each class. The highest wins."""
        blocks = (self.weighting.features(inputs[at : at + _BLOCK]) for at in range(0, len(inputs), _BLOCK))
        return np.concatenate([head_scores(self.head, self.arrays, block) for block in blocks])

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        terms = self.weighting.terms
        settings = {
            "head": self.head,
            "lang": terms and terms.lang,
            "embedding": self.embedding and asdict(self.embedding),
        }
        own = {"idf": self.weighting.idf, "centre": self.weighting.centre} | ({"keys": terms.keys} if terms else {})
        return settings, own | self.arrays

    @classmethod
    def restored(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> "FeatureModel":
        terms = settings["lang"] and Terms(settings["lang"], arrays.pop("keys"))
        weighting = Weighting(terms, arrays.pop("idf"), arrays.pop("centre"))
        return cls(weighting, settings["embedding"] and Embedding(**settings["embedding"]), settings["head"], arrays)


def passage_words(title: str, text: str) -> str:
    return text if text.startswith(title) else f"{title}\n{text}"
