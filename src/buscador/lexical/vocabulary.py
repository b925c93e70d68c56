"""Scans a block's forms for those that start with a prefix, or lie within a few edits of a word."""

from collections.abc import Callable
from functools import partial

import numpy as np

from buscador.kernels import I32, U8, U32, inline, kernel
from buscador.kernels.primitives import address_of, i64, load64, store64
from buscador.lexical.layout import FORM_BYTES, STEM_AT, TERM_BYTES, first_form, form_at, next_form, term_at
from buscador.lexical.statistics import terms_of
from buscador.storage.ids import compare
from buscador.storage.part import Arrays
from buscador.text.analysis import FORM_CHARACTERS
from buscador.text.tokenizer import PADDING

ROW = FORM_CHARACTERS + 2
LONGEST_LINE = 280


@inline
def _spell(term: int, form: int, found: U8, at: int) -> int:
    """Write a form and a line feed, and return its size."""
    kept, size, target = i64(form_at(form)["kept"]), i64(form_at(form)["size"]), address_of(found) + at
    for part in range(0, kept, 8):
        store64(target + part, load64(term + TERM_BYTES + STEM_AT + part))
    for part in range(0, size, 8):
        store64(target + kept + part, load64(form + FORM_BYTES + part))
    found[at + kept + size] = 0x0A
    return kept + size


@kernel
def _with_prefix(lexicon: U8, prefix: bytes, found: U8) -> int:
    """Returns the size of the lines found, or -1 if they don't fit."""
    (term, end), wanted, at = terms_of(lexicon), len(prefix) - 8, 0
    while term < end:
        form, alike = first_form(term), load64(term + TERM_BYTES + STEM_AT) & 0xFF == prefix[0]
        for _ in range(term_at(term)["forms"]):
            if alike or not form_at(form)["kept"]:
                size = _spell(term, form, found, at)
                if size >= wanted and not compare(address_of(found) + at, wanted, address_of(prefix), wanted):
                    at += size + 1
                    if at + LONGEST_LINE > len(found):
                        return -1
            form = next_form(form)
        term = form
    return at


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
def _within_edits(lexicon: U8, word: U32, limit: int, rows: I32, found: U8) -> int:
    """The same, with each form's distance as a digit at the end of its line."""
    (term, end), letters, at = terms_of(lexicon), 0, 0
    for letter in word:
        letters |= 1 << (i64(letter) & 63)
    while term < end:
        form = first_form(term)
        for _ in range(term_at(term)["forms"]):
            size, length, foreign = _spell(term, form, found, at), 0, 0
            # Each letter that the word lacks takes an edit, which rules most forms out at little cost.
            for place in range(at, at + size if size >= len(word) - limit else at):
                length += i64(found[place] & 0xC0 != 0x80)
                foreign += i64(found[place] < 0x80) & ~letters >> (i64(found[place]) & 63)
                if foreign > limit:
                    break
            if length and foreign <= limit and abs(length - len(word)) <= limit:
                distance = _distance(found, at, at + size, word, limit, rows)
                if distance <= limit:
                    found[at + size], found[at + size + 1], at = 0x30 + distance, 0x0A, at + size + 2
                    if at + LONGEST_LINE > len(found):
                        return -1
            form = next_form(form)
        term = form
    return at


def _lines(scan: Callable[[np.ndarray], int]) -> list[str]:
    found = np.empty(1 << 16, np.uint8)
    while (size := scan(found)) < 0:
        found = np.empty(16 * len(found), np.uint8)
    return str(found.data[:size], "utf-8").split()


def forms_with_prefix(block: Arrays, prefix: str) -> list[str]:
    return _lines(partial(_with_prefix, block["lexicon"], prefix.encode() + PADDING))


def forms_within_edits(block: Arrays, form: str, limit: int) -> dict[str, int]:
    word, rows = np.array([int.from_bytes(letter.encode()) for letter in form], np.uint32), np.empty(3 * ROW, np.int32)
    return {line[:-1]: int(line[-1]) for line in _lines(partial(_within_edits, block["lexicon"], word, limit, rows))}
