"""The `vectors` part: one float32 row for each passage of a segment, of length 1 under cosine.

Arrays: `vectors`; `space`, which stands for the model and settings; `longest`, the greatest length of a row;
`keys`, the sorted hashes of the encoded texts, and `key_rows`, their rows; for each document, `own` (its vector came
from the user) and `blank` (it has nothing to encode, and is never found); and in a large segment, `planes/...`.
"""

from functools import cached_property

import numpy as np

from buscador.dense.planes import LEAST_DIMENSIONS, build_planes, plane_record
from buscador.kernels import F32, F64, I64, inline, inner, kernel
from buscador.kernels.primitives import Pointer, address_of, i64, pointer, prefetch
from buscador.storage.part import Arrays
from buscador.text.passages import Passages

METRICS = ("cosine", "ip", "l2")
COMPRESSED_ROWS = 4096


def build_vectors(
    vectors: np.ndarray, keys: np.ndarray, own: np.ndarray, blank: np.ndarray, metric: str, space: int
) -> Arrays:
    order = np.argsort(keys, kind="stable")
    compress = len(vectors) >= COMPRESSED_ROWS and vectors.shape[1] >= LEAST_DIMENSIONS
    return {
        "vectors": vectors,
        "space": np.array([space], np.uint64),
        "longest": np.sqrt(np.vecdot(vectors, vectors).max(keepdims=True)),
        "keys": keys[order],
        "key_rows": order.astype(np.uint32),
        "own": own,
        "blank": blank,
        **{f"planes/{name}": array for name, array in (build_planes(vectors, metric) if compress else {}).items()},
    }


class Vectors:
    """The reader of a `vectors` part."""

    def __init__(self, arrays: Arrays, passages: Passages, metric: str) -> None:
        self.arrays, self.passages, self.metric = arrays, passages, metric
        self.rows, self.longest = arrays["vectors"], float(arrays["longest"][0])
        self.cut = len(passages) > passages.documents
        self.documents = passages.document if self.cut else np.empty(0, np.uint32)

    @cached_property
    def planes(self) -> np.ndarray | None:
        """The record of the bit planes, if the segment has them."""
        arrays = {name.removeprefix("planes/"): array for name, array in self.arrays.items() if "/" in name}
        return plane_record(arrays, len(self.rows), self.metric, self.documents) if arrays else None

    def document_of(self, rows: np.ndarray) -> np.ndarray:
        return self.documents[rows].astype(np.int64) if self.cut else rows

    def places(self) -> tuple[int, int]:
        """For `score_rows`: the addresses of the vectors, and of each document's first row if that isn't its number."""
        return self.rows.ctypes.data, self.passages.first.ctypes.data if self.cut else 0


@inline
def _term(value: float, wanted: float, l2: int) -> float:
    return (value - wanted) * (wanted - value) if l2 else value * wanted


@inner
def _score(row: Pointer, query: F32, l2: int) -> np.float32:
    """Summed in one fixed order, so that equal vectors tie wherever they are stored."""
    a = b = c = d = np.float32(0)
    wanted, fours = pointer(address_of(query), np.float32), len(query) // 4
    for four in range(fours):
        at = 4 * four
        a, b = a + _term(row[at], wanted[at], l2), b + _term(row[at + 1], wanted[at + 1], l2)
        c, d = c + _term(row[at + 2], wanted[at + 2], l2), d + _term(row[at + 3], wanted[at + 3], l2)
    for at in range(4 * fours, len(query)):
        a += _term(row[at], wanted[at], l2)
    return (a + b) + (c + d)


@inline
def _span(table: I64, address: int, row: int) -> tuple[int, int]:
    first, document = table[2 * (address >> 16) + 1], address & 0xFFFF
    if row >= 0:
        return row, row + 1
    if not first:
        return document, document + 1
    return i64(pointer(first, np.uint32)[document]), i64(pointer(first, np.uint32)[document + 1])


@kernel
def score_rows(table: I64, addresses: I64, rows: I64, query: F32, l2: int, scores: F64) -> None:
    """The exact score of each passage. A row of -1 is replaced by its document's best, the first of any that tie."""
    size = 4 * len(query)
    for at in range(len(addresses)):
        ahead = min(at + 2, len(addresses) - 1)
        start = table[2 * (addresses[ahead] >> 16)] + size * _span(table, addresses[ahead], rows[ahead])[0]
        for line in range(0, size, 64):
            prefetch(start + line)
        low, high = _span(table, addresses[at], rows[at])
        for row in range(low, high):
            score = _score(pointer(table[2 * (addresses[at] >> 16)] + size * row, np.float32), query, l2)
            if row == low or score > scores[at]:
                scores[at], rows[at] = score, row
