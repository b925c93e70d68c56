"""Compressed scan over bit planes: an estimate of every vector's score from half a bit for each dimension.

A segment's vectors are centred, evened out by dimension, and kept as two bits for each dimension and a scale for
each vector (the correction of RaBitQ). Each bit of each dimension is a plane, with one bit for every row. A query
reads only the planes that weigh most for it, which is why this beats a scan of whole codes.

Arrays: `planes`, uint16[2 * dimensions, words], the high bits and then the low bits, where bit `b` of word `j` of a
block is its row `256 * b + j`; `centre`; `spread`; and for each row `scale`, and `along`, its score against the centre.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from buscador.dense.plane_kernels import BLOCK, LEVELS, SEGMENT, scan_planes
from buscador.storage.part import Arrays

LEAST_DIMENSIONS = 64


class Candidates(NamedTuple):
    """Passages that may be among the best, with a bound on each one's score, and an estimate for each result."""

    addresses: np.ndarray
    rows: np.ndarray
    bounds: np.ndarray
    estimates: np.ndarray


def build_planes(vectors: np.ndarray, metric: str) -> dict[str, np.ndarray]:
    count, dimensions = vectors.shape
    sample = vectors[:: max(count // 8192, 1)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    spread = np.maximum(spread, max(spread.mean() / 4, 1e-20))
    blocks, step = -(-count // BLOCK), BLOCK // 16
    # A spare cache line keeps the planes from all falling into the same sets of the cache.
    planes = np.zeros((blocks * step + 32, 2 * dimensions), np.uint16)
    scale, along = np.zeros((2, blocks * BLOCK), np.float32)
    for start in range(0, count, step):
        rows = vectors[start : start + step] - centre
        place = slice(start, start + len(rows))
        along[place] = -np.vecdot(rows, rows) if metric == "l2" else rows @ centre
        rows /= spread
        energy, size = np.vecdot(rows, rows), np.abs(rows)
        positive, large = rows > 0, size > np.sqrt(energy / dimensions)[:, None]
        scale[place] = energy / np.maximum(size.sum(axis=1) + 2 * np.vecdot(size, large), 1e-20)
        block, bit = divmod(start // step, 16)
        planes[block * step :][: len(rows)] |= np.hstack([positive, positive == large]).astype(np.uint16) << bit
    return {"planes": planes.T.copy(), "centre": centre, "spread": spread, "scale": scale, "along": along}


def plane_record(arrays: Arrays, rows: int, metric: str, documents: np.ndarray) -> np.ndarray:
    """What the kernel needs of a segment. `documents` has each row's, or is empty if they are the rows."""
    record = np.zeros((), SEGMENT)
    for name, array in arrays.items():
        record[name] = array.ctypes.data
    record["rows"], record["stride"], record["l2"] = rows, arrays["planes"].strides[0], metric == "l2"
    record["documents"] = documents.ctypes.data if len(documents) else 0
    return record


class PlaneScan:
    """Some segments to scan: each one's number, its record, and the bytes of its allowed documents, or none."""

    def __init__(self, segments: Sequence[tuple[int, np.ndarray, np.ndarray]]) -> None:
        self._bitmaps = [bits for _, _, bits in segments]  # The table points into them.
        table = np.array([record for _, record, _ in segments], SEGMENT)
        table["number"] = [number for number, _, _ in segments]
        table["allowed"] = [bits.ctypes.data if len(bits) else 0 for bits in self._bitmaps]
        self._table, self._rows, self._widest = table.view(np.uint8), table["rows"].sum(), 8 * table["stride"].max()

    def candidates(self, query: np.ndarray, k: int, by_document: bool) -> Candidates:
        sizes = (len(query), self._widest, self._rows)
        if sizes[0] != _scratch.sizes[0] or sizes[1] > _scratch.sizes[1] or sizes[2] > _scratch.sizes[2]:
            _scratch.fit(sizes)
        best = np.full(min(k, self._rows), -np.inf, np.float32)
        size = scan_planes.unchecked(self._table, query, by_document, best, *_scratch.arrays)
        addresses, rows, bounds = (column[:size].copy() for column in _scratch.arrays[-3:])
        return Candidates(addresses, rows, bounds, best)


class _Scratch(threading.local):
    sizes = (0, 0, 0)

    def fit(self, sizes: tuple[int, int, int]) -> None:
        """The last three have room for every row, but only the pages that are written take memory."""
        dimensions, widest, rows = self.sizes = sizes
        lengths = (2 * dimensions, 2 * dimensions, LEVELS + 2, BLOCK, widest, rows, rows, rows)
        self.arrays = [*map(np.empty, lengths, ("f4", "i4", "i4", "u1", "u2", "i8", "i8", "f4"))]


_scratch = _Scratch()
