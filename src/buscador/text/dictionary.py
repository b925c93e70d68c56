"""Analyses each distinct word of a write once, in Python, and remembers the result in arrays for kernels."""

import threading
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from buscador.kernels import I32, I64, U8, U32, kernel
from buscador.kernels.primitives import address_of, i64, pointer
from buscador.text.analysis import fold, language
from buscador.text.detection import detect_languages, stop_word_owners
from buscador.text.interning import Tokens, WordTable
from buscador.text.tokenizer import PADDING

# Past this many words, the dictionary starts again.
REMEMBERED_WORDS = 1_300_000


@kernel
def _count_words(numbers: U32, firsts: I64, languages: U8, words: int, counts: I32) -> None:
    """Make each token's number stand for a word in its document's language, and count them."""
    tally = pointer(address_of(counts), np.int32)
    for string in range(len(firsts) - 1):
        base = i64(languages[string % len(languages)]) * words
        tokens = pointer(address_of(numbers) + 4 * firsts[string], np.uint32)
        for at in range(firsts[string + 1] - firsts[string]):
            tokens[at] += base
            tally[tokens[at]] += 1


class Analysis(NamedTuple):
    """`counts` has the occurrences of each token number. The i-th one used has its key at `keys[starts[i]]`."""

    languages: np.ndarray
    counts: np.ndarray
    used: np.ndarray
    keys: np.ndarray
    starts: np.ndarray


class Dictionary:
    """Safe for many threads."""

    def __init__(self, codes: Sequence[str]) -> None:
        self._codes, self._owner_of, self._lock = codes, stop_word_owners(codes), threading.Lock()
        self._start(0, 0)

    def _start(self, words: int, size: int) -> None:
        self._table, self._forms = WordTable(words, size), list[str]()
        self._owners = np.zeros(len(self._table.slots) // 3, np.uint8)
        self._starts = np.zeros((len(self._codes), len(self._owners)), np.int64)
        # Keys are lines. None starts at 0, which stands for a key not yet made.
        self._keys, self._size = np.zeros(16, np.uint8), 1

    def analyze(self, tokens: Tokens, text_of: Callable[[int], str], languages: np.ndarray | None) -> Analysis:
        """`tokens` holds all the titles, then all the bodies. Its numbers come to tell languages apart too."""
        words = len(tokens.words)
        with self._lock:
            if not self._table.has_room_for(tokens.words):
                room = max(min(8 * max(words, len(self._table)), REMEMBERED_WORDS), words)
                self._start(room, 16 * room + int(tokens.words.totals[1]))
            numbers, new = self._table.take_in(tokens.words)
            known, forms = len(self._forms), [word if word.isascii() and len(word) < 32 else fold(word) for word in new]
            self._forms += forms
            if languages is None:
                self._owners[known : len(self._forms)] = bytearray(map(self._owner_of.get, forms, repeat(0)))
                languages = detect_languages(self._codes, tokens, self._owners[numbers], text_of)
            counts = np.zeros((len(self._codes), words), np.int32)
            _count_words(tokens.numbers, tokens.firsts, languages, words, counts.reshape(-1))
            starts = np.concatenate([self._key_starts(at, numbers[row > 0]) for at, row in enumerate(counts)])
            return Analysis(languages, counts.reshape(-1), np.flatnonzero(counts), self._keys, starts)

    def _key_starts(self, place: int, numbers: np.ndarray) -> np.ndarray:
        starts = self._starts[place]
        missing = numbers[starts[numbers] == 0]
        if len(missing):
            keys = map(language(self._codes[place]).key, map(self._forms.__getitem__, missing.tolist()))
            data = np.frombuffer("\n".join(keys).encode() + b"\n" + PADDING, np.uint8)
            if self._size + len(data) > len(self._keys):
                self._keys = np.concatenate([self._keys, np.zeros(len(self._keys) + len(data), np.uint8)])
            self._keys[self._size : self._size + len(data)] = data
            starts[missing] = self._size + np.append(0, np.flatnonzero(data == ord("\n"))[:-1] + 1)
            self._size += len(data) - len(PADDING)
        return starts[numbers]
