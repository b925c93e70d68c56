"""Texts to vectors."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from buscador.dense.devices import encoding_device, encoding_threads
from buscador.dense.models import MULTILINGUAL, find_model, prefixes
from buscador.dense.network import Network, shared

_INVISIBLE = re.compile("[\x00\xad\u200b\ufeff\ud800-\udfff]")


def plain(text: str) -> str:
    """A text as a model saw them in training: composed accents, single spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def passage_text(title: str, text: str) -> str:
    """What a model reads of a passage: its document's title too, unless the passage starts with that."""
    title, text = plain(title), plain(text)
    return text if text.startswith(title) else f"{title} {text}".strip()


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1. A row of zeros stays as it is."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), np.float32(1e-30))


class Encoder(Network):
    """A sentence-transformers model, or a plain BERT."""

    @property
    def dimension(self) -> int:
        return self.card["dimension"]

    @property
    def prefixes(self) -> tuple[str, str]:
        """What the model expects before a query, and before a passage."""
        return prefixes(self.model.name, self.card["prompts"])

    def encode(
        self,
        texts: Sequence[str],
        prefix: str = "",
        advance: Callable[[int], object] | None = None,
        threads: int | None = None,
    ) -> np.ndarray:
        """A float32 row for each text, of length 1 if the model normalises. `advance` hears of finished texts.

        Nothing is cut off: a text longer than the model reads goes in windows, whose vectors are averaged by
        their length. A text that already starts with `prefix` doesn't get it twice.
        """
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        step = self.batch_size(threads) if len(texts) > 64 else 64
        for base in range(0, len(texts), step):
            batch = [plain(text).removeprefix(prefix) for text in texts[base : base + step]]
            owners, windows, encodings = zip(*self.windows(batch, prefix), strict=True)
            rows = self.run(windows, encodings, prefix, threads)
            rows = unit_rows(rows) if self.card["normalized"] else rows
            edges = np.searchsorted(owners, np.arange(len(batch) + 1))
            vectors[base : base + step] = rows[edges[:-1]]
            for owner in np.flatnonzero(np.diff(edges) > 1) if len(rows) > len(batch) else ():
                own = slice(edges[owner], edges[owner + 1])
                mean = np.average(rows[own], axis=0, weights=[len(encoding) for encoding in encodings[own]])
                vectors[base + owner] = unit_rows(mean) if self.card["normalized"] else mean
            if advance:
                advance(len(batch))
        return vectors

    def batch_size(self, threads: int | None = None) -> int:
        """How many passages keep the device busy for a second or two."""
        return 64 * encoding_threads(threads) if encoding_device(self.device)[0] == "cpu" else 8192


def load_encoder(
    name: str | Path = MULTILINGUAL,
    *,
    revision: str | None = None,
    layer: int | None = None,
    pooling: str | None = None,
    device: str | None = None,
    precision: str = "auto",
) -> Encoder:
    """An encoder from the hub or a folder, shared within the process. `encoder.model` has its exact revision."""
    return shared(Encoder, find_model(name, revision, layer, pooling), device, precision)
