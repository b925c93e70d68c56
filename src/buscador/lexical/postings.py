"""Ways into one posting list."""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, at_least, count_ones, i64, pointer, prefetch, trailing_zeros

# Seeking one document costs as much as walking this many postings.
SEEK_COST = 3


@inline
def has(bitmap: Pointer, document: int) -> int:
    return bitmap[document >> 6] >> (document & 63) & 1


@inline
def codes_of(postings: Any) -> Pointer:
    return pointer(postings["documents"] + 2 * postings["count"], np.uint16)


@inline
def has_form(postings: Any, at: int) -> bool:
    if postings["form_count"] == 1:
        return postings["bit"] != 0
    return pointer(postings["plane"], np.uint8)[at] & postings["bit"] != 0


@inline
def rank_in_bitmap(bitmap: int, documents: int, document: int) -> int:
    """How many of a dense list's documents come before this one."""
    before = pointer(bitmap + 8 * ((documents + 63) >> 6), np.uint16)[document >> 6]
    return i64(before) + count_ones(pointer(bitmap, np.int64)[document >> 6] & ~(-1 << (document & 63)))


@inline
def last_at_most(values: Pointer, start: int, count: int, wanted: int) -> int:
    """Binary search without branches: the last of `count` places from `start` on that is <= `wanted`, else `start`."""
    while count > 1:
        half = count >> 1
        start += half & -i64(values[start + half] <= wanted)
        count -= half
    return start


@inline
def seek(values: Pointer, length: int, window: int, wanted: int) -> tuple[int, int]:
    """Skip ahead 64 at a time, then compare those at once. Returns that window's start, and `wanted`'s place or -1."""
    while window + 64 < length and values[window + 63] < wanted:
        window += 64
    place = window + trailing_zeros(at_least(values, window, wanted) | -1 << 63)
    return window, place | (i64(place < length) & i64(values[place] == wanted)) - 1


@inline
def find_posting(postings: Any, documents: int, document: int) -> int:
    """A document's place in a list that isn't empty, or -1."""
    if postings["bitmap"]:
        if has(pointer(postings["bitmap"], np.int64), document):
            return rank_in_bitmap(postings["bitmap"], documents, document)
        return -1
    values = pointer(postings["documents"], np.uint16)
    at = last_at_most(values, 0, postings["count"], document)
    return at if values[at] == document else -1


@inner
def find_shared(work: Any, few: Pointer, count: int, many: Pointer, length: int) -> int:
    """List in `found` the places in `many` of the documents that are in `few` too, and return how many.

    Marking one list and walking the other has no step that waits for the one before, unlike a merge. `places` is
    left with each of `few`'s place plus one, for the caller to clear.
    """
    places, found, size = pointer(work["places"], np.uint16), pointer(work["found"], np.uint16), 0
    for at in range(count):
        places[few[at]] = at + 1
    for at in range(length):
        found[size] = at
        size += i64(places[many[at]] != 0)
    return size


@inner
def prefetch_lists(lists: Any, count: int) -> None:
    """Start loading the heads of a block's lists. The processor follows on by itself once they are read in order."""
    for line in range(count):
        postings = lists[line]
        for at in range(0, 0 if postings["bitmap"] else min(2 * postings["count"], 512), 64):
            prefetch(postings["documents"] + at)
            prefetch(postings["documents"] + 2 * postings["count"] + at)
            prefetch(postings["plane"] + (at >> 1))


@inline
def scaled(weight: Any, impact: Any) -> int:
    """Never 0, so that any match is told from none."""
    return i64(np.int32(weight * impact)) + 1


@inline
def open_list(work: Any, line: Any, postings: Any, tables: Any) -> Any:
    """All that `contribution` needs, read once, so that loops keep it in registers. One list is open at a time."""
    weights, bit = pointer(work["weights"], np.float32), postings["bit"]
    weights[0], weights[bit] = line["plain"], line["exact"]
    if not bit or postings["form_count"] == 1:
        weights[0], bit = line["exact"] if bit else line["plain"], 0
    plane, impacts = pointer(postings["plane"], np.uint8), pointer(tables["impacts"], np.float32)
    return codes_of(postings), plane, bit, weights, weights[0], impacts, tables["norms"]


@inline
def contribution(opened: Any, at: int, document: int) -> int:
    codes, plane, bit, weights, weight, impacts, norms = opened
    if norms:
        return scaled(weight, impacts[codes[at]] * pointer(norms, np.float32)[document])
    return scaled(weights[plane[at] & bit] if bit else weight, impacts[codes[at]])
