"""Texts to vectors."""

import math
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from buscador.dense.devices import chosen_device, cores, encoding_device
from buscador.dense.models import MULTILINGUAL, Model, find_model, prefixes
from buscador.dense.network import Network
from buscador.errors import InputError

_INVISIBLE = re.compile("[\x00\xad\u200b\ufeff\ud800-\udfff]")
_loading = threading.Lock()


def plain(text: str) -> str:
    """A text as a model saw them in training: composed accents, single spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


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
            owners, windows, encodings = zip(*self._windows(batch, prefix), strict=True)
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
        return 64 * (threads or cores()) if encoding_device(self.device)[0] == "cpu" else 8192

    def _windows(self, texts: Sequence[str], prefix: str) -> Iterator[tuple[int, str, Any]]:
        """The position, text and tokens of each piece that the model can read whole."""
        # The head of a very long text is enough to show that it doesn't fit.
        heads = [prefix + text[: 64 * self.max_tokens] for text in texts]
        encodings = self.tokenizer.encode_batch_fast(heads) if len(heads) > 1 else [self.tokenizer.encode(heads[0])]
        for owner, (text, encoding) in enumerate(zip(texts, encodings, strict=True)):
            if len(encoding) <= self.max_tokens and len(text) <= 64 * self.max_tokens:
                yield owner, text, encoding
                continue
            room = self.max_tokens - len(self.tokenizer.encode(prefix)) - 8
            if room < 8:
                raise InputError(f"the prefix {prefix[:40]!r} leaves {self.model.name} no room for text: shorten it")
            [starts] = self.token_starts([text])
            size = math.ceil(len(starts) / math.ceil(len(starts) / room)) if len(starts) else 1
            for start, end in pairwise([0, *starts[size::size].tolist(), len(text)]):
                encoding = self.tokenizer.encode(prefix + text[start:end].strip())
                encoding.truncate(self.max_tokens)  # The margin of 8 makes this a safeguard only.
                yield owner, text[start:end].strip(), encoding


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
    with _loading:
        return _shared(find_model(name, revision, layer, pooling), chosen_device(device), precision)


@lru_cache(maxsize=4)
def _shared(model: Model, device: str, precision: str) -> Encoder:
    return Encoder(model, device, precision)
