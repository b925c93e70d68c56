"""A cross-encoder: it reads a query and a passage together, and scores the pair."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from buscador.dense.encoder import plain
from buscador.dense.models import RERANKER, find_model
from buscador.dense.network import Network, shared


class Reranker(Network):
    def scores(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """The model's raw score for each text. One that doesn't fit is read in windows, and the best one counts.

        A query gets half of what the model reads, at most.
        """
        query = plain(query)
        starts = self.token_starts([query])[0]
        if len(starts) > self.max_tokens // 2:
            query = query[: starts[self.max_tokens // 2]]
        windows = self.windows([plain(text) for text in texts], query=query)
        owners, pieces, encodings = zip(*windows, strict=True)
        scores = self.run([(query, piece) for piece in pieces], encodings)[:, 0].astype(np.float64)
        return np.maximum.reduceat(scores, np.searchsorted(owners, np.arange(len(texts))))


def load_reranker(name: str | Path | None = None, device: str | None = None) -> Reranker:
    return shared(Reranker, find_model(name or RERANKER, cross=True), device)
