"""Finds the forms of a block that start with a prefix, or lie within a few edits of a word."""

from collections.abc import Callable
from functools import partial

import numpy as np

from buscador.kernels import I32, I64, U8, U32, inline, kernel
from buscador.kernels.primitives import address_of, i64, load64, pointer, shift_right, store64
from buscador.lexical.layout import FORM_BYTES, STEM_AT, TERM_BYTES, first_form, form_at, next_form, term_at
from buscador.lexical.postings import last_at_most
from buscador.lexical.statistics import terms_of
from buscador.storage.ids import SIGN, compare, order_key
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
def _list_heads(lexicon: U8, spare: U8, heads: I64) -> int:
    (term, end), count = terms_of(lexicon), 0
    while term < end:
        form, last = first_form(term), -1
        for _ in range(term_at(term)["forms"]):
            size = _spell(term, form, spare, 0)
            head = shift_right(order_key(address_of(spare), size) ^ SIGN, 33) << 32 | term - address_of(lexicon)
            heads[count], count, last, form = head, count + i64(head != last), head, next_form(form)
        term = form
    return count


def form_heads(lexicon: np.ndarray) -> np.ndarray:
    """For each form, its first 31 bits and then its term's offset, sorted."""
    heads = np.empty(len(lexicon) // FORM_BYTES + 1, np.int64)
    return np.sort(heads[: _list_heads(lexicon, np.empty(LONGEST_LINE, np.uint8), heads)])


@kernel
def _with_prefix(lexicon: U8, heads: I64, prefix: bytes, found: U8) -> int:
    """Returns the size of the lines found, or -1 if they don't fit. A form may come twice."""
    wanted, at = len(prefix) - 8, 0
    low = shift_right(order_key(address_of(prefix), wanted) ^ SIGN, 33) << 32
    high = low | (1 << max(63 - 8 * wanted, 32)) - 1
    for place in range(last_at_most(pointer(address_of(heads), np.int64), 0, len(heads), low - 1), len(heads)):
        if heads[place] > high:
            break
        term = address_of(lexicon) + (heads[place] & 0xFFFFFFFF)
        form = first_form(term)
        for _ in range(term_at(term)["forms"]):
            size, form = _spell(term, form, found, at), next_form(form)
            if size >= wanted and not compare(address_of(found) + at, wanted, address_of(prefix), wanted):
                at += size + 1
                if at + LONGEST_LINE > len(found):
                    return -1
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


def forms_with_prefix(block: Arrays, heads: np.ndarray, prefix: str) -> list[str]:
    return _lines(partial(_with_prefix.brief, block["lexicon"], heads, prefix.encode() + PADDING))


def forms_within_edits(block: Arrays, form: str, limit: int) -> dict[str, int]:
    word, rows = np.array([int.from_bytes(letter.encode()) for letter in form], np.uint32), np.empty(3 * ROW, np.int32)
    return {line[:-1]: int(line[-1]) for line in _lines(partial(_within_edits, block["lexicon"], word, limit, rows))}
