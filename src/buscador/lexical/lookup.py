"""Finds a query's keys in every block's lexicon."""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner, kernel
from buscador.kernels.primitives import address_of, i64, pointer, prefetch, records
from buscador.lexical.layout import (
    BLOCK,
    FORM_BYTES,
    STEM_AT,
    TERM_BYTES,
    Blocks,
    bitmap_offset,
    first_form,
    form_at,
    home_slot,
    is_dense,
    next_form,
    term_at,
    term_hash,
)
from buscador.lexical.workspace import Lines, Lists
from buscador.storage.ids import compare

# A line starts a word, unless it begins with one of these: the same word in another language, or with an ñ for an n.
FIRST, OTHER_LANGUAGE, WITH_ENYE = 0, ord("+"), ord("~")


@inner
def read_lines(start: int, count: int, lines: Any) -> None:
    """`kept` is how many bytes a line's form shares with its stem, as the lexicon records it."""
    text, at = pointer(start, np.uint8), 0
    for number in range(count):
        line = lines[number]
        line["role"] = i64(text[at]) if text[at] == OTHER_LANGUAGE or text[at] == WITH_ENYE else FIRST
        at = first = at + i64(line["role"] != FIRST)
        while text[at]:
            at += 1
        set_term(line, start + first, at - first)
        at, kept = at + 1, 0
        while text[first + STEM_AT + kept] == text[at + kept] and text[at + kept]:
            kept += 1
        at = first = at + kept
        while text[at] != 0x0A:
            at += 1
        line["kept"], line["ending"], line["ending_size"], at = kept, start + first, at - first, at + 1


@inline
def set_term(line: Any, start: int, size: int) -> None:
    line["term"], line["term_size"], line["hash"], line["kept"] = start, size, term_hash(start, size), -1
    line["df"], line["form_df"], line["cf"] = 0, 0, 0


@inline
def _fill_list(block: Any, line: Any, found: Any) -> None:
    """`found["term"]` comes as the address of the home slot, and leaves as the term's offset."""
    slots, probe = pointer(found["term"], np.uint32), 0
    found["count"], found["bit"], found["bitmap"] = 0, 0, 0
    while True:
        if not slots[probe]:
            return
        offset = i64(slots[probe]) - 1
        address, size, probe = block["lexicon"] + offset, line["term_size"], probe + 1
        if term_at(address)["size"] == size and not compare(address + TERM_BYTES, size, line["term"], size):
            break
    term, to_live = term_at(address), block["live_lexicon"] - block["lexicon"]
    count, form = i64(term["count"]), first_form(address)
    found["documents"] = found["plane"] = block["postings"] + 2 * i64(term["postings"])
    found["count"], found["term"], found["best_code"] = count, offset, term["best_code"]
    found["form_count"] = term["forms"]
    if is_dense(count, block["documents"]):
        found["bitmap"] = block["postings"] + 2 * bitmap_offset(term)
    line["df"] += term_at(address + to_live)["count"]
    for place in range(found["form_count"]):
        size = i64(form_at(form)["size"])
        alike = form_at(form)["kept"] == line["kept"] and size == line["ending_size"]
        if alike and not compare(form + FORM_BYTES, size, line["ending"], size):
            found["bit"] = 1 << (place & 7)
            found["plane"] += (4 + (place >> 3)) * count if term["forms"] > 1 else 0
            line["form_df"] += form_at(form + to_live)["count"]
            return
        form = next_form(form)


@inner
def find_lists(address: int, block_count: int, lines: Any, count: int, lists: Any) -> None:
    """Fill `lists[block * count + line]`, and sum each line's document frequencies.

    Each step's memory is prefetched for all blocks before the next step, so that their cache misses overlap.
    """
    blocks = records(address, BLOCK)
    for at in range(block_count):
        for number in range(count):
            slot = blocks[at]["slots"] + 4 * home_slot(lines[number]["hash"], blocks[at]["slot_count"])
            lists[at * count + number]["term"] = slot
            prefetch(slot)
    for at in range(block_count):
        for number in range(count):
            offset = i64(pointer(lists[at * count + number]["term"], np.uint32)[0])
            prefetch(blocks[at]["lexicon"] + offset)
            prefetch(blocks[at]["lexicon"] + offset + 64)
            prefetch(blocks[at]["live_lexicon"] + offset)
    for at in range(block_count):
        for number in range(count):
            _fill_list(blocks[at], lines[number], lists[at * count + number])


@kernel
def look_up(blocks: Blocks, keys: bytes, count: int, lines: Lines, lists: Lists) -> None:
    read_lines(address_of(keys), count, lines)
    find_lists(address_of(blocks), len(blocks), lines, count, lists)
