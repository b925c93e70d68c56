"""A block opened for search, with the statistics of its live documents."""

import numpy as np

from buscador.lexical.layout import ARRAYS
from buscador.lexical.statistics import count_live
from buscador.storage.addresses import pack
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings


class Block:
    def __init__(self, arrays: Arrays, ids: Strings, live: np.ndarray) -> None:
        self.arrays, self.ids = arrays, ids
        self.documents = int(np.count_nonzero(live))
        self.live = pack([live])[0].view(np.int64)
        self.length = int(arrays["lengths"].sum(dtype=np.int64))
        self._dfs = []
        if self.documents < len(live):
            self.length -= int(arrays["lengths"][~live].sum(dtype=np.int64))
            self._dfs = [arrays["terms"]["count"].copy(), arrays["forms"]["count"].copy()]
            count_live(arrays["terms"], arrays["postings"], self.live, *self._dfs)
        addresses = [array.ctypes.data for array in (*(arrays[name] for name in ARRAYS), *self._dfs)]
        self.record = (*addresses, *(() if self._dfs else (0, 0)), len(arrays["slots"]) - 1, len(live))
        self.languages = set(np.flatnonzero(np.bincount(arrays["languages"])).tolist())

    def terms(self, numbers: np.ndarray) -> list[str]:
        keys, chosen = self.arrays["keys"].data, self.arrays["terms"][numbers]
        places = zip(chosen["key"].tolist(), chosen["key_size"].tolist(), strict=True)
        return [str(keys[start : start + size], "utf-8") for start, size in places]

    def postings(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """A term's documents, deleted ones included, and its frequency in each."""
        start, count = (int(self.arrays["terms"][term][name]) for name in ("postings", "count"))
        documents, codes = self.arrays["postings"][start : start + 2 * count].reshape(2, count)
        return documents, self.arrays["pairs"]["tf"][codes]
