"""Cuts UTF-8 text into words.

A word is a run of letters, digits and marks; invisible formatting characters, such as a soft hyphen, don't end it.
Scripts written without spaces give overlapping pairs of characters, and the last character of a run alone.
Kernels read eight bytes at a time, so their input ends with `PADDING`.
"""

import unicodedata
from collections.abc import Iterable

import numpy as np

from buscador.kernels import U32, constant, inline, inner, kernel
from buscador.kernels.primitives import (
    Pointer,
    address_of,
    i64,
    load64,
    pointer,
    shift_right,
    store64,
    trailing_zeros,
    wrapping_add,
)

PADDING = bytes(8)
SEPARATOR, LETTER, MARK, UNSPACED = 0, 1, 2, 3
CLASSIFIED = 0x32400
# Thai and Lao, Myanmar, Khmer, ideographic marks, kana, Han, Hangul, compatibility and half-width forms, rare Han.
UNSPACED_RANGES = (
    (0x0E00, 0x0F00),
    (0x1000, 0x10A0),
    (0x1780, 0x1800),
    (0x3005, 0x3008),
    (0x3040, 0xA000),
    (0xAC00, 0xD7B0),
    (0xF900, 0xFB00),
    (0xFF66, 0xFFA0),
    (0x20000, CLASSIFIED),
)
ONES = 0x0101010101010101
HIGH_BITS = -0x7F7F7F7F7F7F7F80


def character_class(code: int) -> int:
    category = unicodedata.category(chr(code))
    if category[0] == "M" or (category == "Cf" and code != 0x200B) or code in (0xFF9E, 0xFF9F):
        return MARK
    if category[0] not in "LN":
        return SEPARATOR
    return UNSPACED if any(low <= code < high for low, high in UNSPACED_RANGES) else LETTER


@constant
def _classes() -> np.ndarray:
    return np.array([character_class(code) for code in range(CLASSIFIED)], np.uint8)


@inner
def _character(text: Pointer, at: int) -> tuple[int, int]:
    """The class of the character at `at`, and where the next one starts."""
    code = i64(text[at])
    size = 1 + i64(code >= 0xC0) + i64(code >= 0xE0) + i64(code >= 0xF0)
    if size > 1:
        code &= 0x7F >> size
        for following in range(at + 1, at + size):
            code = code << 6 | i64(text[following]) & 0x3F
    return i64(_classes()[code if code < CLASSIFIED else 0]), at + size


@inline
def _alphanumeric(eight: int) -> int:
    """The high bit of each of eight bytes that is an ASCII letter or digit."""
    low = eight & ~HIGH_BITS
    folded = low | 0x20 * ONES
    letters = wrapping_add(folded, (0x80 - 0x61) * ONES) & ~wrapping_add(folded, (0x80 - 0x7B) * ONES)
    digits = wrapping_add(low, (0x80 - 0x30) * ONES) & ~wrapping_add(low, (0x80 - 0x3A) * ONES)
    return (letters | digits) & ~eight & HIGH_BITS


@inline
def lowered(address: int, size: int) -> int:
    """Up to eight bytes of a word, with its ASCII letters in lower case."""
    eight = load64(address)
    return (eight | shift_right(~eight & HIGH_BITS, 2)) & shift_right(-1, 64 - 8 * min(size, 8))


@inner
def _past_marks(text: Pointer, at: int, end: int) -> int:
    while at < end:
        kind, following = _character(text, at)
        if kind != MARK:
            break
        at = following
    return at


@inline
def next_word(text: Pointer, at: int, end: int) -> tuple[int, int, int]:
    """The start and end of the first word from `at` on, and where to go on from. With none left, start >= `end`."""
    while at < end:
        eight = load64(address_of(text) + at)
        skipped = trailing_zeros(_alphanumeric(eight) | eight & HIGH_BITS) >> 3
        at += skipped
        if skipped == 8 or at >= end:
            continue
        if text[at] < 0x80:
            break
        kind, following = _character(text, at)
        if kind == LETTER:
            break
        if kind == UNSPACED:
            following = _past_marks(text, following, end)
            kind, stop = _character(text, following)
            return at, _past_marks(text, stop, end) if following < end and kind == UNSPACED else following, following
        at = following
    start = at
    while at < end:
        run = trailing_zeros(~_alphanumeric(load64(address_of(text) + at)) & HIGH_BITS) >> 3
        at += run
        if run < 8:
            if at >= end or text[at] < 0x80:
                break
            kind, following = _character(text, at)
            if kind != LETTER and kind != MARK:
                break
            at = following
    at = min(at, end)
    return start, at, at


@inline
def copy_word(source: int, size: int, target: int) -> None:
    for at in range(0, size, 8):
        store64(target + at, lowered(source + at, size - at))
    store64(target + size, 0x0A)


@kernel
def _list_words(data: bytes, lines: bytearray, spans: U32, heads: bytes) -> int:
    """Write each word on a line, and its byte offsets in `spans` unless that is empty. Returns the lines' size.

    Unless `heads` is empty, a word that starts with three ASCII bytes needs a nonzero byte there for its first two.
    """
    text, end = pointer(address_of(data), np.uint8), len(data) - 8
    at = size = count = 0
    while True:
        start, stop, at = next_word(text, at, end)
        if start >= end:
            return size
        head = lowered(address_of(text) + start, min(stop - start, 3))
        if len(heads) and not head & HIGH_BITS and not heads[(head & 0x7F) << 7 | head >> 8 & 0x7F]:
            continue
        copy_word(address_of(text) + start, stop - start, address_of(lines) + size)
        size += stop - start + 1
        if len(spans):
            spans[count], spans[count + 1] = start, stop
            count += 2


_NO_SPANS = np.empty(0, np.uint32)


def split_words(text: str, spans: np.ndarray = _NO_SPANS, heads: bytes = b"") -> list[str]:
    """The words of a text as written, but for ASCII capitals."""
    data = text.encode("utf-8", "replace") + PADDING
    lines = bytearray(3 * len(data))
    return lines[: _list_words.brief(data, lines, spans, heads)].decode().split()


def head_table(heads: Iterable[str]) -> bytes:
    """For `locate_words`: lets through the words whose forms may start with one of these one or two characters."""
    table = bytearray(1 << 14)
    for head in heads:
        if head and head.isascii():
            start, size = (ord(head[0]) << 7 | ord(head[1]), 1) if head[1:] else (ord(head) << 7, 128)
            table[start : start + size] = b"\1" * size
    return bytes(table)


def locate_words(text: str, heads: bytes = b"") -> tuple[list[str], np.ndarray]:
    """The words of a text, or those that a `head_table` lets through, and the character offsets of each."""
    spans: np.ndarray = np.empty(2 * len(text) + 2, np.uint32)
    words = split_words(text, spans, heads)
    spans = spans[: 2 * len(words)]
    if not text.isascii():
        data = np.frombuffer(text.encode("utf-8", "replace"), np.uint8)
        spans = np.flatnonzero(data & 0xC0 != 0x80).searchsorted(spans)
    return words, spans.reshape(-1, 2)
