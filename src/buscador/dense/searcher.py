"""The nearest passages to a vector, over all the segments of a snapshot.

Each segment offers candidates, from FAISS or from its bit planes. One kernel then scores them from their float32
vectors, so a score never depends on the segment, the device or the kind of scan.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from buscador.dense.devices import search_device
from buscador.dense.flat import Candidates, Search, flat_candidates, gpus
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
        self._sizes = [segment.documents for segment in snapshot.segments]
        self._usual = self._narrowed(snapshot.live)
        self._gpu: list[Search | None] = [None] * len(self.segments)
        if self.device != "cpu":
            for at, segment in enumerate(snapshot.segments):
                self._gpu[at] = segment.memo(self.device, partial(gpus(self.device).upload, self.segments[at]))

    def _narrowed(self, allowed: np.ndarray) -> list[tuple[int, float, np.ndarray]]:
        """Each segment that has allowed documents: its number, their share, and their bitmap's bytes."""
        bitmap = allowed & self._with_text
        counts = np.bitwise_count(bitmap).sum(axis=1).tolist()
        return [
            (at, count / size, _EVERY_ROW if count == size else bitmap[at].view(np.uint8))
            for at, (count, size) in enumerate(zip(counts, self._sizes, strict=True))
            if count
        ]

    def nearest(self, queries: np.ndarray, k: int, allowed: np.ndarray, by_document: bool, exact: bool) -> list[Found]:
        """For each query, the best k documents or passages and maybe a few more, with all that tie, in no order."""
        chosen = self._usual if allowed is self._live else self._narrowed(allowed)
        compressed = [
            (at, bits, planes)
            for at, share, bits in (chosen if self.large and not exact else ())
            if share >= FEW_FOR_PLANES and not self._gpu[at] and (planes := self.segments[at].planes)
        ]
        if compressed:
            k = min(max(k, LEAST_DEPTH), sum(len(each.rows) for each in self.segments))
        numbers = [at for at, _, _ in compressed]
        flat = [(at, bits) for at, _, bits in chosen if at not in numbers]
        numbers += [at for at, _ in flat]

        def exhaustive(job: tuple[int, np.ndarray]) -> list[Candidates]:
            at, bits = job
            vectors, mask = self.segments[at], unpack(bits, self._sizes[at]) if len(bits) else None
            mask = mask[vectors.documents] if mask is not None and vectors.cut else mask
            return flat_candidates(vectors, queries, k, by_document, mask, self._gpu[at])

        if self.device != "cpu" and len(flat) > 1 and len(cards := gpus(self.device).cards) > 1:
            with ThreadPoolExecutor(len(cards)) as pool:
                by_segment = list(pool.map(exhaustive, flat))
        else:
            by_segment = [*map(exhaustive, flat)]
        found = []
        for place, query in enumerate(queries):
            best = np.full(k if compressed else 0, -np.inf, np.float32)
            offers = [p.scan(query, best, self.segments[at].documents, by_document, bits) for at, bits, p in compressed]
            offers += [each[place][:2] for each in by_segment]
            estimates = np.concatenate([best, *(each[place].estimates for each in by_segment)])
            least = np.partition(estimates, -k)[-k] if len(estimates) >= k else -np.inf
            found.append(
                self._rescored(query, numbers, [rows[bounds >= least] for rows, bounds in offers], by_document)
            )
        return found

    def _rescored(self, query: np.ndarray, numbers: list[int], offers: list[np.ndarray], by_document: bool) -> Found:
        none = np.empty(0, np.int64)
        owners = [self.segments[at].document_of(rows) | at << 16 for at, rows in zip(numbers, offers, strict=True)]
        addresses = np.concatenate([none, *owners])
        scores, rows = self.scores(query, addresses, np.concatenate([none, *offers]))
        if by_document and any(self.segments[at].cut for at in numbers):
            order = np.lexsort((rows, -scores, addresses))
            best = order[np.diff(addresses[order], prepend=-1) != 0]
            return addresses[best], scores[best], rows[best]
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
