"""Texts to counts of terms: each word's form, its stem, and each pair of adjacent stems.

A term is known by a 64-bit key, so a saved classifier holds no word of its training texts. A form's key is the XXH3
of its UTF-8 with seed 0, and a stem's with seed 1. A pair's is `first * _MIXER + second`, modulo 2**64.
Stop words stay: "not" and "sin" often decide a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack
from xxhash import xxh3_64_intdigest

from buscador.storage.strings import Strings
from buscador.text.analysis import fold, language
from buscador.text.interning import tokenize

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Words:
    """Text `i` is the forms numbered `numbers[firsts[i] : firsts[i + 1]]`."""

    forms: list[str]
    numbers: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        table, numbers, firsts = tokenize(*Strings.from_list(texts))
        written = str(table.lines.data[: table.totals[1]], "utf-8").split()
        return cls([fold(word) for word in written], numbers, firsts)

    def likeliest_language(self, codes: Sequence[str]) -> str:
        """The candidate with the most stop words here; the first of any that tie."""
        uses = list(zip(self.forms, np.bincount(self.numbers).tolist(), strict=True))
        return max(codes, key=lambda code: sum(n for form, n in uses if form in language(code).stop_words))

    def keys(self, code: str) -> tuple[np.ndarray, np.ndarray]:
        """The key of each form, and of its stem."""
        term = language(code).term
        forms = [xxh3_64_intdigest(form.encode()) for form in self.forms]
        stems = [xxh3_64_intdigest(term(form)[3:].encode(), 1) for form in self.forms]
        return np.array(forms, np.uint64), np.array(stems, np.uint64)

    def pairs(self, stems: np.ndarray) -> np.ndarray:
        """For each word, the key of the pair that ends with it; 0 for a text's first."""
        each = stems[self.numbers]
        pairs = np.roll(each, 1) * _MIXER + each
        pairs[self.firsts[self.firsts < len(pairs)]] = 0
        return pairs


@dataclass(frozen=True)
class Terms:
    """A vocabulary. Column `i` counts the term whose key is `keys[i]`; the keys ascend."""

    lang: str
    keys: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], codes: Sequence[str]) -> "Terms":
        words = Words.of(texts)
        code = words.likeliest_language(codes)
        forms, stems = words.keys(code)
        keys = np.unique(np.concatenate([forms, stems, words.pairs(stems)]))
        return cls(code, keys[keys > 0])

    def count(self, texts: Sequence[str]) -> csr_array:
        ends = np.cumsum([len(text) + 1 for text in texts], dtype=np.int64) // _BLOCK_BYTES
        edges = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]
        return vstack([self._count(Words.of(texts[start:end])) for start, end in pairwise(edges)], "csr")

    def _count(self, words: Words) -> csr_array:
        forms, stems = words.keys(self.lang)
        found = [self._columns(forms)[words.numbers], self._columns(stems)[words.numbers]]
        columns = np.column_stack([*found, self._columns(words.pairs(stems))]).reshape(-1)
        known = columns >= 0
        starts = np.append(0, known.cumsum())[3 * words.firsts].astype(np.int32)
        shape = (len(starts) - 1, len(self.keys))
        counts = csr_array((np.ones(starts[-1], np.float32), columns[known], starts), shape)
        counts.sum_duplicates()
        return counts

    def _columns(self, keys: np.ndarray) -> np.ndarray:
        """Each key's column, or -1."""
        columns = self.keys.searchsorted(keys).astype(np.int32)
        return np.where(np.append(self.keys, np.uint64(1))[columns] == keys, columns, np.int32(-1))
