"""Finds a query's keys in every block's lexicon."""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner, kernel
from buscador.kernels.primitives import address_of, i64, pointer, prefetch, records
from buscador.lexical.layout import BLOCK, FORM, TERM, Blocks, bitmap_offset, is_dense, key_hash
from buscador.lexical.workspace import Lines, Lists
from buscador.storage.ids import compare

# A line starts a word, unless it begins with one of these: the same word in another language, or with an ñ for an n.
FIRST, OTHER_LANGUAGE, WITH_ENYE = 0, ord("+"), ord("~")


@inner
def read_lines(start: int, count: int, lines: Any) -> None:
    text, at = pointer(start, np.uint8), 0
    for number in range(count):
        line = lines[number]
        line["role"] = i64(text[at]) if text[at] == OTHER_LANGUAGE or text[at] == WITH_ENYE else FIRST
        at = first = at + i64(line["role"] != FIRST)
        while text[at]:
            at += 1
        line["key"], line["term_size"], line["hash"] = start + first, at - first, key_hash(start + first, at - first)
        first = at
        while text[at] != 0x0A:
            at += 1
        line["form_size"], line["df"], line["form_df"], line["cf"] = at - first - 1, 0, 0, 0
        at += 1


@inline
def _fill_list(block: Any, line: Any, found: Any) -> None:
    slots, terms, forms = (
        pointer(block["slots"], np.uint32),
        records(block["terms"], TERM),
        records(block["forms"], FORM),
    )
    slot, number = line["hash"], found["term"]
    while number >= 0 and compare(
        block["keys"] + i64(terms[number]["key"]), i64(terms[number]["key_size"]), line["key"], line["term_size"]
    ):
        slot += 1
        number = i64(slots[slot & block["slot_mask"]]) - 1
    if number < 0:
        return
    term = terms[number]
    count, first, offset = i64(term["count"]), i64(term["first_form"]), i64(term["postings"])
    form_count = i64(terms[number + 1]["first_form"]) - first
    found["documents"] = found["plane"] = block["postings"] + 2 * offset
    found["count"], found["term"], found["best_code"] = count, number, term["best_code"]
    found["bit"], found["form_count"] = 0, form_count
    prefetch(found["documents"])
    prefetch(found["documents"] + 2 * count)
    if is_dense(count, block["documents"]):
        found["bitmap"] = block["postings"] + 2 * bitmap_offset(offset, count, form_count)
    line["df"] += i64(pointer(block["term_dfs"], np.uint32)[number]) if block["term_dfs"] else count
    for place in range(form_count):
        form, typed = forms[first + place], line["key"] + line["term_size"] + 1
        size = i64(form["size"])
        if size == line["form_size"] and not compare(block["keys"] + i64(form["start"]), size, typed, size):
            found["bit"] = 1 << (place & 7)
            found["plane"] += (4 + (place >> 3)) * count if form_count > 1 else 0
            live_counts = block["form_dfs"]
            line["form_df"] += i64(pointer(live_counts, np.uint32)[first + place] if live_counts else form["count"])
            break


@inner
def find_lists(address: int, block_count: int, lines: Any, count: int, lists: Any) -> None:
    """Fill `lists[block * count + line]`, and sum each line's document frequencies.

    Each step's memory is prefetched for all blocks before the next step, so that their cache misses overlap.
    """
    blocks = records(address, BLOCK)
    for step in range(4):
        for at in range(block_count):
            block = blocks[at]
            for number in range(count):
                line, found = lines[number], lists[at * count + number]
                slot = block["slots"] + 4 * (line["hash"] & block["slot_mask"])
                if step == 0:
                    prefetch(slot)
                elif step == 1:
                    found["term"], found["count"], found["bitmap"] = i64(pointer(slot, np.uint32)[0]) - 1, 0, 0
                    prefetch(block["terms"] + 24 * found["term"])
                    prefetch(block["terms"] + 24 * found["term"] + 31)
                elif step == 2:
                    term = records(block["terms"], TERM)[max(found["term"], 0)]
                    prefetch(block["keys"] + i64(term["key"]))
                    prefetch(block["forms"] + 12 * i64(term["first_form"]))
                else:
                    _fill_list(block, line, found)


@kernel
def look_up(blocks: Blocks, keys: bytes, lines: Lines, lists: Lists) -> None:
    read_lines(address_of(keys), len(lines), lines)
    find_lists(address_of(blocks), len(blocks), lines, len(lines), lists)
