"""Exhaustive search of one segment with FAISS, on the CPU or a GPU.

A GPU index ignores selectors, refuses k above 2048 and is not safe for threads. So nothing here asks FAISS to filter:
it fetches more rows than it needs, drops those that aren't allowed, and goes back for more until it has enough.
"""

import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np

from buscador.dense.planes import Candidates
from buscador.dense.vectors import Vectors
from buscador.errors import require

GPU_MOST_ROWS = 2048
# Below this share of allowed rows, copying them out costs less than searching them all.
FEW_ALLOWED = 1 / 8
# How far FAISS's sums may be from ours, as a share of the largest possible score.
_ROUNDING = 3e-5
Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]


class Gpus:
    """The GPUs in use. Segments are dealt out to them in turn."""

    def __init__(self, device: str) -> None:
        faiss, number = require("faiss", "gpu"), device.partition(":")[2]
        numbers = [int(number)] if number else range(faiss.get_num_gpus())
        self.cards = [(number, faiss.StandardGpuResources(), threading.Lock()) for number in numbers]
        self._turns = count()

    def upload(self, vectors: Vectors) -> Search | None:
        """None if the GPU has no room: that segment then stays on the CPU."""
        faiss = require("faiss", "gpu")
        number, resources, lock = self.cards[next(self._turns) % len(self.cards)]
        config = faiss.GpuIndexFlatConfig()
        config.device = number
        with lock:
            try:
                index = faiss.GpuIndexFlat(resources, vectors.rows.shape[1], _faiss_metric(faiss, vectors), config)
                index.add(vectors.rows)
            except RuntimeError:
                return None

        def search(queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
            with lock:
                return index.search(queries, k)

        return search


gpus = cache(Gpus)


def _faiss_metric(faiss: Any, vectors: Vectors) -> int:
    return faiss.METRIC_L2 if vectors.metric == "l2" else faiss.METRIC_INNER_PRODUCT


def _search_cpu(vectors: Vectors, rows: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    faiss = require("faiss", "dense")
    return faiss.knn(queries, rows, k, _faiss_metric(faiss, vectors))


def flat_candidates(
    number: int,
    vectors: Vectors,
    queries: np.ndarray,
    k: int,
    by_document: bool,
    allowed: np.ndarray | None,
    gpu: Search | None,
) -> list[Candidates]:
    """For each query, all the rows of segment `number` that can be among its best k results.

    `allowed` has a boolean for each row.
    """
    rows, subset, share = vectors.rows, None, 1.0 if allowed is None else np.count_nonzero(allowed) / len(allowed)
    if allowed is not None and share < FEW_ALLOWED:
        subset, allowed, gpu, share = np.flatnonzero(allowed), None, None, 1.0
        rows = rows[subset]
    grouped, l2 = by_document and vectors.cut, vectors.metric == "l2"
    lengths = np.sqrt(np.vecdot(queries, queries)).tolist()
    found: dict[int, Candidates] = {}
    waiting, depth = list(range(len(queries))), int(k * (2 if grouped else 1.1) / share) + 8
    if gpu and k < GPU_MOST_ROWS:
        depth = min(depth, GPU_MOST_ROWS)
    while waiting:
        depth = min(depth, len(rows))
        search = gpu if gpu and depth <= GPU_MOST_ROWS else partial(_search_cpu, vectors, rows)
        for at, scores, near in zip(waiting, *search(queries[waiting], depth), strict=True):
            slack = _ROUNDING * ((lengths[at] + vectors.longest) ** 2 if l2 else lengths[at] * vectors.longest)
            scores, near = -scores if l2 else scores, near if subset is None else subset[near]
            unseen = scores[-1] + slack
            if allowed is not None:
                scores, near = scores[allowed[near]], near[allowed[near]]
            estimates = scores[np.sort(np.unique(vectors.documents[near], return_index=True)[1])] if grouped else scores
            if depth == len(rows) or (len(estimates) >= k and estimates[k - 1] > unseen):
                found[at] = Candidates(vectors.document_of(near) | number << 16, near, scores + slack, estimates[:k])
        waiting, depth = [at for at in waiting if at not in found], 4 * depth
    return [found[at] for at in range(len(queries))]
