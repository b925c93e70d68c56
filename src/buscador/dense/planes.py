"""Compressed scan over bit planes: an estimate of every vector's score from half a bit for each dimension.

A segment's vectors are centred, evened out by dimension, and kept as two bits for each dimension and a scale for
each vector (the correction of RaBitQ). Each bit of each dimension is a plane, with one bit for every row. A query
reads only the planes that weigh most for it, which is why this beats a scan of whole codes.

Arrays: `planes`, uint16[2 * dimensions, words], the high bits and then the low bits, where bit `b` of word `j` of a
block is its row `256 * b + j`; `centre`; `spread`; and for each row `scale`, and `along`, its score against the centre.
"""

import threading

import numpy as np

from buscador.dense.plane_kernels import BLOCK, LEVELS, collect, sum_planes
from buscador.storage.part import Arrays

# A row is a candidate if this many standard errors would lift its estimate into the results.
MARGIN = 1.25
LEAST_DIMENSIONS = 64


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


class _Scratch(threading.local):
    rows = np.empty(0, np.int64)

    def fit(self, rows: int, planes: int) -> None:
        if len(self.rows) < rows or len(self.order) != planes:
            self.rows, self.bounds = np.empty(rows, np.int64), np.empty(rows, np.float32)
            self.sums, self.spare = np.empty(rows, np.uint16), np.empty(BLOCK, np.uint8)
            self.order: np.ndarray = np.empty(planes, np.int32)
            self.levels, self.terms = np.empty(LEVELS + 2, np.int32), np.empty(5, np.float32)


_scratch = _Scratch()


class Planes:
    def __init__(self, arrays: Arrays, count: int, metric: str) -> None:
        self.count, self.l2 = count, metric == "l2"
        self.planes, self.scale, self.along = arrays["planes"].reshape(-1), arrays["scale"], arrays["along"]
        self.centre = arrays["centre"]
        self.centre_energy = max(float(self.centre @ self.centre), 1e-30)
        self.bit_values = np.outer([4, 2] if self.l2 else [2, 1], arrays["spread"]).astype(np.float32)

    def scan(
        self, query: np.ndarray, best: np.ndarray, documents: np.ndarray, by_document: bool, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Candidate rows and their bounds. `best` carries the threshold from segment to segment.

        `documents` (of each row) and `allowed` (the bytes of a bitmap) are empty where they don't apply.
        """
        shift = float(query @ self.centre)
        share = 1.0 if self.l2 else shift / self.centre_energy
        rest = query - share * self.centre
        weights, s = (self.bit_values * rest).reshape(-1), _scratch
        s.fit(len(self.scale), len(weights))
        sum_planes.unchecked(self.planes, weights, s.order, s.levels, s.spare, s.sums, s.terms)
        s.terms[2] *= MARGIN
        s.terms[3], s.terms[4] = share, -(rest @ rest) if self.l2 else shift
        scores = (s.sums, self.scale, self.along, s.terms, self.count)
        size = collect.unchecked(*scores, documents, by_document, allowed, s.spare, best, s.rows, s.bounds)
        return s.rows[:size].copy(), s.bounds[:size].copy()
