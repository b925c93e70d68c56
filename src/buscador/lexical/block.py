"""A block opened for search, with the statistics of its live documents."""

from functools import cached_property

import numpy as np

from buscador.lexical.layout import ARRAYS, TERM, TERM_BYTES
from buscador.lexical.statistics import count_live
from buscador.lexical.vocabulary import form_heads
from buscador.storage.addresses import pack
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings


class Block:
    def __init__(self, arrays: Arrays, ids: Strings, live: np.ndarray) -> None:
        self.arrays, self.ids = arrays, ids
        self.documents = int(np.count_nonzero(live))
        self.live = pack([live])[0].view(np.int64)
        self.length = int(arrays["lengths"].sum(dtype=np.int64))
        self._live_lexicon = arrays["lexicon"]
        if self.documents < len(live):
            self.length -= int(arrays["lengths"][~live].sum(dtype=np.int64))
            self._live_lexicon = arrays["lexicon"].copy()
            count_live(self._live_lexicon, arrays["postings"], self.live)
        addresses = [array.ctypes.data for array in (*(arrays[name] for name in ARRAYS), self._live_lexicon)]
        self.record = (*addresses, int(arrays["homes"][0]), len(live), arrays["pairs"]["title_tf"].any())
        self.languages = set(np.flatnonzero(np.bincount(arrays["languages"])).tolist())

    @cached_property
    def heads(self) -> np.ndarray:
        return form_heads(self.arrays["lexicon"])

    def terms(self, offsets: np.ndarray) -> list[str]:
        data, starts = self.arrays["lexicon"].data, (offsets + TERM_BYTES).tolist()
        return [str(data[start : start + data[start - 1]], "utf-8") for start in starts]

    def postings(self, offset: int) -> tuple[np.ndarray, np.ndarray]:
        """A term's documents, deleted ones included, and its frequency in each."""
        start, _, count, *_ = np.frombuffer(self.arrays["lexicon"], TERM, 1, offset).item()
        documents, codes = self.arrays["postings"][start : start + 2 * count].reshape(2, count)
        return documents, self.arrays["pairs"]["tf"][codes]
