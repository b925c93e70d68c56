"""The records that search kernels share, and the scratch memory that one thread lends them."""

import threading
from typing import Annotated

import numpy as np

from buscador.storage.addresses import BITMAP_WORDS, SEGMENT_DOCUMENTS


def _record(integers: str, floats: str = "") -> np.dtype:
    return np.dtype([(name, np.int64) for name in integers.split()] + [(name, np.float64) for name in floats.split()])


# One key of a query. `plain` weighs a document that has the term, and `exact` one that has the typed form too.
LINE = _record("term term_size hash kept ending ending_size role df form_df cf", "boost plain exact")
# One line's postings in one block. A posting has the form if its byte of `plane` has `bit`.
LIST = _record("documents count plane bit bitmap term best_code form_count")
# A scorer's tables for one block: a float32 for each code, their running maximum, and for TF-IDF a float32 for each
# document and a bound for each term.
TABLES = _record("impacts bounds norms term_bounds")
# The collection and the formula.
MODEL = _record("kind blocks block_count tables live ids shared_bytes documents length", "mu")
# Addresses of scratch arrays, then the state of the query being run.
WORK = _record(
    "lines lists order bounds cursors stack arena bitmap weights sums places marks found candidates scores histogram "
    "entries items capacity line_count k selective last_mark marks_size shift count floor above threshold",
    "scale offset length_weight",
)

Lines = Annotated[np.ndarray, LINE]
Lists = Annotated[np.ndarray, LIST]
Model = Annotated[np.ndarray, MODEL]
Work = Annotated[np.ndarray, WORK]

# Scores are integers below 2**30 while a query runs, so sums don't depend on their order, and ties are real.
SCORE_BITS, BUCKET_BITS = 30, 10
# Any workspace has room for this many.
LEAST_LINES, LEAST_STEPS = 128, 64


class Workspace(threading.local):
    """Grows to fit the largest query so far. Pages that no query touches are never committed."""

    def __init__(self, blocks: int, block_documents: int) -> None:
        self._blocks, self._documents = blocks, block_documents + 64
        self.lines = self.steps = self.k = -1

    def fit(self, lines: int, steps: int, k: int) -> np.ndarray:
        if lines > self.lines or steps > self.steps or k > self.k:
            self.lines, self.steps, self.k = (
                max(lines, self.lines, LEAST_LINES),
                max(steps, self.steps, LEAST_STEPS),
                max(k, self.k),
            )
            capacity = 2 * self.k + 2 * self._documents
            self.arrays = {
                "lines": np.empty(self.lines, LINE),
                "lists": np.empty(self.lines * self._blocks, LIST),
                "order": np.empty(self.lines, np.int64),
                "bounds": np.empty(self.lines, np.int64),
                "cursors": np.empty(4 * (self.lines + self.steps), np.int64),
                "stack": np.empty(3 * (self.lines + self.steps), np.int64),
                "arena": np.empty(self.steps * self._documents // 2, np.uint16),
                "bitmap": np.empty(BITMAP_WORDS, np.int64),
                "weights": np.empty(129, np.float32),
                "sums": np.zeros(min(self._documents, SEGMENT_DOCUMENTS), np.int32),
                "marks": np.zeros(self._documents, np.uint8),
                "places": np.zeros(self._documents, np.uint16),
                "found": np.empty(self._documents + 64, np.uint16),
                "candidates": np.empty(self._documents, np.uint16),
                "scores": np.empty(self._documents, np.int32),
                "histogram": np.empty(1 + (1 << BUCKET_BITS), np.int32),
                "entries": np.empty(capacity, np.int64),
                "items": np.empty(4 * capacity, np.int64),
            }
            self.work = np.zeros(1, WORK)
            for name, array in self.arrays.items():
                self.work[name] = array.ctypes.data
            self.work["capacity"], self.work["marks_size"] = capacity, self._documents
        return self.work
