"""The nearest passages to a vector, over all the segments of a snapshot.

Each segment offers candidates, from FAISS or from its bit planes. One kernel then scores them from their float32
vectors, so a score never depends on the segment, the device or the kind of scan.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from buscador.dense.devices import search_device
from buscador.dense.flat import Search, flat_candidates, gpus
from buscador.dense.planes import Candidates, PlaneScan
from buscador.dense.vectors import Vectors, score_rows
from buscador.storage.addresses import pack, unpack
from buscador.storage.segment import Segment
from buscador.storage.snapshot import Snapshot

EXACT_ROWS = 50_000  # Up to here, exhaustive search takes a few milliseconds.
# An approximate search always looks this deep, so that its top 10 are the first of its top 100.
LEAST_DEPTH = 100
# With a smaller share of a segment allowed, scoring those rows exactly is faster than the compressed scan.
FEW_FOR_PLANES = 1 / 64
_EVERY_ROW = np.empty(0, np.uint8)
_NOTHING = Candidates(*np.empty((4, 0), np.int64))
_Plan = tuple[PlaneScan | None, list[tuple[int, np.ndarray | None]]]
"""The compressed scan, and the other segments to search, each with a boolean for each row unless all are allowed."""
Found = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Addresses, scores and rows."""


def segment_vectors(segment: Segment, metric: str) -> Vectors:
    return segment.memo("vectors", lambda: Vectors(segment.part("vectors"), segment.passages, metric))


class DenseSearcher:
    """Safe for many threads."""

    def __init__(self, snapshot: Snapshot, device: str | None = None) -> None:
        self.metric = snapshot.manifest.settings["dense"]["metric"]
        self.segments = [segment_vectors(segment, self.metric) for segment in snapshot.segments]
        self.device = search_device(device)[0]
        self.large = is_large(snapshot)
        self._table = np.array([each.places() for each in self.segments], np.int64).reshape(-1)
        self._live, self._with_text = snapshot.live, pack(~each.arrays["blank"] for each in self.segments)
        self._cut = any(each.cut for each in self.segments)
        self._gpu: list[Search | None] = [None] * len(self.segments)
        if self.device != "cpu":
            for at, segment in enumerate(snapshot.segments):
                self._gpu[at] = segment.memo(self.device, partial(gpus(self.device).upload, self.segments[at]))
        self._usual = self._plan(snapshot.live, exact=False)

    def _plan(self, allowed: np.ndarray, exact: bool) -> _Plan:
        bitmap, compressed, flat = allowed & self._with_text, [], []
        for at, count in enumerate(np.bitwise_count(bitmap).sum(axis=1).tolist()):
            vectors, size = self.segments[at], self.segments[at].passages.documents
            bits = _EVERY_ROW if count == size else bitmap[at].view(np.uint8)
            worth_it = self.large and not exact and not self._gpu[at] and count >= FEW_FOR_PLANES * size
            if worth_it and vectors.planes is not None:
                compressed.append((at, vectors.planes, bits))
            elif count:
                mask = unpack(bits, size) if len(bits) else None
                flat.append((at, mask[vectors.documents] if mask is not None and vectors.cut else mask))
        return PlaneScan(compressed) if compressed else None, flat

    def nearest(self, queries: np.ndarray, k: int, allowed: np.ndarray, by_document: bool, exact: bool) -> list[Found]:
        """For each query, the best k documents or passages and maybe a few more, with all that tie, in no order."""
        scan, flat = self._usual if allowed is self._live and not exact else self._plan(allowed, exact)
        k = max(k, LEAST_DEPTH) if scan else k

        def exhaustive(job: tuple[int, np.ndarray | None]) -> list[Candidates]:
            at, mask = job
            return flat_candidates(at, self.segments[at], queries, k, by_document, mask, self._gpu[at])

        if self.device != "cpu" and len(flat) > 1 and len(cards := gpus(self.device).cards) > 1:
            with ThreadPoolExecutor(len(cards)) as pool:
                by_segment = list(pool.map(exhaustive, flat))
        else:
            by_segment = [*map(exhaustive, flat)]
        found = []
        for place, query in enumerate(queries):
            offers = [each[place] for each in by_segment] + ([scan.candidates(query, k, by_document)] if scan else [])
            found.append(self._rescored(query, offers or [_NOTHING], k, by_document))
        return found

    def _rescored(self, query: np.ndarray, offers: list[Candidates], k: int, by_document: bool) -> Found:
        addresses, rows, bounds, estimates = (
            offers[0] if len(offers) == 1 else map(np.hstack, zip(*offers, strict=True))
        )
        kept = bounds >= (np.partition(estimates, -k)[-k] if len(estimates) >= k else -np.inf)
        addresses = addresses[kept]
        scores, rows = self.scores(query, addresses, rows[kept])
        if by_document and self._cut:
            order = np.lexsort((rows, -scores, addresses))
            ordered, first = addresses[order], np.ones(len(order), bool)
            first[1:] = ordered[1:] != ordered[:-1]
            return ordered[first], scores[order[first]], rows[order[first]]
        return addresses, scores, rows

    def scores(
        self, query: np.ndarray, addresses: np.ndarray, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores and rows of some passages or, without `rows`, of some documents' best passages."""
        rows = np.full(len(addresses), -1, np.int64) if rows is None else rows.astype(np.int64)
        scores = np.empty(len(addresses))
        score_rows(self._table, np.ascontiguousarray(addresses, np.int64), rows, query, self.metric == "l2", scores)
        return scores, rows

    def vectors(self, addresses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.array(
            [self.segments[a >> 16].rows[r] for a, r in zip(addresses.tolist(), rows.tolist(), strict=True)]
        )


def is_large(snapshot: Snapshot) -> bool:
    """Whether the CPU searches approximately. Deleted documents don't count."""
    rows = (
        np.diff(each.passages.first)[each.live].sum() if each.entry.deleted else len(each.passages)
        for each in snapshot.segments
    )
    return sum(rows) > EXACT_ROWS
