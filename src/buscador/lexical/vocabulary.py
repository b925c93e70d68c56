"""Scans a block's forms for those that start with a prefix, or lie within a few edits of a word."""

import numpy as np

from buscador.kernels import I32, U8, U32, inline, kernel
from buscador.kernels.primitives import address_of, i64
from buscador.lexical.layout import Forms
from buscador.storage.ids import compare
from buscador.storage.part import Arrays
from buscador.text.analysis import FORM_CHARACTERS
from buscador.text.tokenizer import PADDING

ROW = FORM_CHARACTERS + 2


@kernel
def _with_prefix(keys: U8, forms: Forms, prefix: bytes, found: U32) -> int:
    size, count = len(prefix) - 8, 0
    for at in range(len(forms)):
        start = i64(forms[at]["start"])
        if keys[start] == prefix[0] and forms[at]["size"] >= size:
            found[count] = at
            count += i64(compare(address_of(keys) + start, size, address_of(prefix), size) == 0)
    return count


@inline
def _distance(keys: U8, start: int, end: int, word: U32, limit: int, rows: I32) -> int:
    """Edits between a form and a word, a swap of neighbours being one, or more than `limit`. Keeps three rows."""
    for column in range(len(word) + 1):
        rows[column] = column
    row = previous = 0
    while start < end:
        letter, start, row = i64(keys[start]), start + 1, row + 1
        while keys[start] & 0xC0 == 0x80:
            letter, start = letter << 8 | i64(keys[start]), start + 1
        here, above, far = row % 3 * ROW, (row + 2) % 3 * ROW, (row + 1) % 3 * ROW
        rows[here] = least = row
        for at in range(len(word)):
            best = min(rows[above + at] + i64(word[at] != letter), rows[above + at + 1] + 1, rows[here + at] + 1)
            if at and word[at] == previous and word[at - 1] == letter:
                best = min(best, rows[far + at - 1] + 1)
            rows[here + at + 1], least = best, min(least, best)
        if least > limit:
            return limit + 1
        previous = letter
    return i64(rows[row % 3 * ROW + len(word)])


@kernel
def _within_edits(keys: U8, forms: Forms, word: U32, limit: int, rows: I32, found: U32) -> int:
    """Each found form's number, times four, plus its distance."""
    letters = count = 0
    for letter in word:
        letters |= 1 << (i64(letter) & 63)
    for at in range(len(forms)):
        start, size = i64(forms[at]["start"]), i64(forms[at]["size"])
        if size < len(word) - limit:
            continue
        # Each letter that the word lacks takes an edit, which rules most forms out at little cost.
        length = foreign = 0
        for byte in keys[start : start + size]:
            length += i64(byte & 0xC0 != 0x80)
            foreign += i64(byte < 0x80) & ~letters >> (i64(byte) & 63)
        if foreign <= limit and abs(length - len(word)) <= limit:
            distance = _distance(keys, start, start + size, word, limit, rows)
            found[count] = at << 2 | distance
            count += i64(distance <= limit)
    return count


def _forms(block: Arrays, numbers: np.ndarray) -> list[str]:
    keys, chosen = block["keys"].data, block["forms"][numbers]
    return [str(keys[start : start + size], "utf-8") for start, size, _ in chosen.tolist()]


def forms_with_prefix(block: Arrays, prefix: str) -> list[str]:
    found = np.empty(len(block["forms"]) + 1, np.uint32)
    return _forms(block, found[: _with_prefix(block["keys"], block["forms"], prefix.encode() + PADDING, found)])


def forms_within_edits(block: Arrays, form: str, limit: int) -> dict[str, int]:
    """`limit` is at most 2."""
    word = np.array([int.from_bytes(letter.encode()) for letter in form], np.uint32)
    found = np.empty(len(block["forms"]) + 1, np.uint32)
    found = found[: _within_edits(block["keys"], block["forms"], word, limit, np.empty(3 * ROW, np.int32), found)]
    return dict(zip(_forms(block, found >> 2), (found & 3).tolist(), strict=True))
