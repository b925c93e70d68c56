"""Numbers distinct words, with an open-addressed table, so that later steps work on integers.

A slot is two integers: the word's first eight bytes; then where it is in the lines, its number, and its size.
"""

from typing import NamedTuple

import numpy as np

from buscador.kernels import I64, U8, U32, inline, kernel
from buscador.kernels.primitives import Pointer, address_of, pointer, prefetch, scramble, shift_right
from buscador.text.tokenizer import copy_word, lowered, next_word

NUMBER_BITS = 26
# Words are hashed, and their slots prefetched, this many at a time before any is looked up.
AHEAD = 64


@inline
def _queue(slots: I64, queue: Pointer, at: int, word: int, size: int) -> None:
    head = digest = lowered(word, size)
    for part in range(8, size, 8):
        digest = scramble(digest) ^ lowered(word + part, size - part)
    slot = shift_right(scramble(digest), 32) & len(slots) - 2
    queue[4 * at], queue[4 * at + 1], queue[4 * at + 2], queue[4 * at + 3] = word, size, head, slot
    prefetch(address_of(slots) + 8 * slot)


@inline
def _same_tail(known: int, word: int, size: int) -> bool:
    for part in range(8, size, 8):
        if lowered(known + part, size - part) != lowered(word + part, size - part):
            return False
    return pointer(known, np.uint8)[size] == 0x0A


@inline
def _number_queue(slots: I64, lines: U8, totals: I64, queue: Pointer, count: int, numbers: Pointer) -> None:
    """`totals` holds the count of distinct words, and the size of their lines."""
    table = pointer(address_of(slots), np.int64)
    for at in range(count):
        word, size, head, slot = queue[4 * at], queue[4 * at + 1], queue[4 * at + 2], queue[4 * at + 3]
        while not (
            table[slot] == head
            and table[slot + 1] & 0xFF == size & 0xFF
            and (size < 8 or _same_tail(address_of(lines) + (table[slot + 1] >> 8 + NUMBER_BITS), word, size))
        ):
            if not table[slot]:
                copy_word(word, size, address_of(lines) + totals[1])
                table[slot], table[slot + 1] = head, (totals[1] << NUMBER_BITS | totals[0]) << 8 | size & 0xFF
                totals[0], totals[1] = totals[0] + 1, totals[1] + size + 1
                break
            slot = slot + 2 & len(slots) - 2
        numbers[at] = table[slot + 1] >> 8 & (1 << NUMBER_BITS) - 1


@kernel
def _number_words(
    data: U8, offsets: I64, slots: I64, lines: U8, totals: I64, queue: I64, numbers: U32, firsts: I64
) -> int:
    """Cut many strings into words. Returns 0 if the table fills up."""
    text, waiting, done = pointer(address_of(data), np.uint8), pointer(address_of(queue), np.int64), 0
    for string in range(len(offsets) - 1):
        at, end = offsets[string], offsets[string + 1]
        while at < end:
            count = 0
            while count < AHEAD:
                start, stop, at = next_word(text, at, end)
                if start >= end:
                    break
                _queue(slots, waiting, count, address_of(text) + start, stop - start)
                count += 1
            if 3 * (totals[0] + count) > len(slots):
                return 0
            _number_queue(slots, lines, totals, waiting, count, pointer(address_of(numbers) + 4 * done, np.uint32))
            done += count
        firsts[string + 1] = done
    return 1


@kernel
def _number_lines(data: U8, slots: I64, lines: U8, totals: I64, queue: I64, numbers: U32) -> None:
    waiting, at = pointer(address_of(queue), np.int64), 0
    for done in range(0, len(numbers), AHEAD):
        count = min(AHEAD, len(numbers) - done)
        for place in range(count):
            start = at
            while data[at] != 0x0A:
                at += 1
            _queue(slots, waiting, place, address_of(data) + start, at - start)
            at += 1
        _number_queue(slots, lines, totals, waiting, count, pointer(address_of(numbers) + 4 * done, np.uint32))


class WordTable:
    """Room for about `words` words, of `size` bytes in all. `lines` holds them in order, one on each line."""

    def __init__(self, words: int, size: int) -> None:
        self.slots = np.zeros(1 << (3 * words + 3 * AHEAD).bit_length(), np.int64)
        self.lines = np.empty(size + 16, np.uint8)
        self.totals, self.queue = np.zeros(2, np.int64), np.empty(4 * AHEAD, np.int64)

    def __len__(self) -> int:
        return int(self.totals[0])

    def has_room_for(self, other: "WordTable") -> bool:
        words, size = self.totals + other.totals
        return 3 * words <= len(self.slots) and size + 16 <= len(self.lines)

    def take_in(self, other: "WordTable") -> tuple[np.ndarray, list[str]]:
        """This table's number for each of another's words, and the words that were new to it."""
        numbers, before = np.empty(len(other), np.uint32), self.totals[1]
        _number_lines(other.lines, self.slots, self.lines, self.totals, self.queue, numbers)
        return numbers, str(self.lines.data[before : self.totals[1]], "utf-8").split()


class Tokens(NamedTuple):
    """Strings as numbers: string `i` is the words `numbers[firsts[i] : firsts[i + 1]]`."""

    words: WordTable
    numbers: np.ndarray
    firsts: np.ndarray


def tokenize(data: np.ndarray, offsets: np.ndarray) -> Tokens:
    """Cut the strings `data[offsets[i] : offsets[i + 1]]`. `data` ends with `PADDING`."""
    numbers, firsts = np.empty(len(data) // 2 + len(offsets), np.uint32), np.zeros(len(offsets), np.int64)
    room = min(len(data) // 4, 300_000)
    while True:
        words = WordTable(room, 3 * len(data) + len(offsets))
        if _number_words(data, offsets, words.slots, words.lines, words.totals, words.queue, numbers, firsts):
            return Tokens(words, numbers[: firsts[-1]], firsts)
        room = 4 * room + AHEAD
