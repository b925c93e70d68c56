"""Checks that a document has some words in a row, or near each other.

A phrase step is `PHRASE, zones, width, slots`, then for each slot `first line, lines, shift, twin`. The document
matches if each slot has a position such that all `position - shift` lie within `width` of each other. A row of
words has its offsets as shifts and width 0. `twin` is an earlier slot of the same word, which can't share a position.
"""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, i64, load64, pointer, records
from buscador.lexical.layout import PAIR, SKIP_BITS, skips_offset, term_at
from buscador.lexical.postings import codes_of, find_posting
from buscador.text.tokenizer import HIGH_BITS

IN_TITLE, IN_BODY = 1, 2
END = 1 << 40


@inline
def _open_cursor(block: Any, postings: Any, document: int, zone: int, cursor: Pointer) -> None:
    """A cursor is the next byte to read, how many positions are left, and the last one read."""
    at = find_posting(postings, block["documents"], document) if postings["count"] else -1
    cursor[1], cursor[2] = 0, -END
    if at < 0:
        return
    pairs, codes = records(block["pairs"], PAIR), codes_of(postings)
    title_tf = i64(pairs[codes[at]]["title_tf"])
    cursor[1] = title_tf if zone == IN_TITLE else i64(pairs[codes[at]]["tf"]) - title_tf
    if cursor[1]:
        passed = 0 if zone == IN_TITLE else title_tf
        # A loop of fixed length, and a test of eight bytes at once, leave no branch to mispredict.
        for back in range(1, 1 << SKIP_BITS):
            within = -i64(back <= at & (1 << SKIP_BITS) - 1)
            passed += i64(pairs[codes[at - (back & within)]]["tf"]) & within
        skips = pointer(postings["documents"] + 2 * skips_offset(postings["count"], postings["form_count"]), np.uint32)
        first = term_at(block["lexicon"] + postings["term"])["positions"]
        address = block["positions"] + i64(skips[(at >> SKIP_BITS) - 1] if at >> SKIP_BITS else first)
        if passed <= 16 and not (load64(address) | load64(address + 8)) & HIGH_BITS:
            address, passed = address + passed, 0
        while passed:
            passed -= i64(pointer(address, np.uint8)[0] < 0x80)
            address += 1
        cursor[0] = address


@inline
def _advance(cursor: Pointer, target: int) -> int:
    """The first position at or after `target`, or END."""
    while cursor[2] < target:
        if not cursor[1]:
            return END
        data, value, size = pointer(cursor[0], np.uint8), 0, 0
        while True:
            value |= (i64(data[size]) & 0x7F) << 7 * size
            size += 1
            if data[size - 1] < 0x80:
                break
        cursor[0], cursor[1], cursor[2] = cursor[0] + size, cursor[1] - 1, value
    return cursor[2]


@inline
def _in_zone(work: Any, block: Any, lists: Any, step: Pointer, document: int, zone: int) -> bool:
    """Leapfrog. Invariant: no match has a shifted position below `low`. A slot is opened once those before agree."""
    width, slots, reached = step[2], step[3], pointer(work["cursors"], np.int64)
    low, opened = -(1 << 30), 0
    while True:
        least, most, cursor, slot = END, -END, work["cursors"] + 8 * slots, 0
        while slot < slots and most - least <= width:
            shift, twin = step[6 + 4 * slot], step[7 + 4 * slot]
            target, position = max(low + shift, reached[twin] + 1 if twin >= 0 else 0), END
            for line in range(step[4 + 4 * slot], step[4 + 4 * slot] + step[5 + 4 * slot]):
                if slot == opened:
                    _open_cursor(block, lists[line], document, zone, pointer(cursor, np.int64))
                position, cursor = min(position, _advance(pointer(cursor, np.int64), target)), cursor + 24
            if position == END:
                return False
            reached[slot], least, most = position, min(least, position - shift), max(most, position - shift)
            low, slot = max(low, most - width), slot + 1
            opened = max(opened, slot)
        if most - least <= width:
            return True


@inner
def has_phrase(work: Any, block: Any, lists: Any, step: int, document: int) -> bool:
    values, zone = pointer(step, np.int64), IN_BODY
    while zone > (0 if block["has_titles"] else IN_TITLE):
        if values[1] & zone and _in_zone(work, block, lists, values, document, zone):
            return True
        zone >>= 1
    return False
