"""Ways into one posting list."""

from typing import Any

import numpy as np

from buscador.kernels import inline
from buscador.kernels.primitives import Pointer, count_ones, i64, pointer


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
def find_posting(postings: Any, documents: int, document: int) -> int:
    """A document's place in a list that isn't empty, or -1."""
    if postings["bitmap"]:
        if has(pointer(postings["bitmap"], np.int64), document):
            return rank_in_bitmap(postings["bitmap"], documents, document)
        return -1
    values = pointer(postings["documents"], np.uint16)
    at = last_at_most(values, 0, postings["count"], document)
    return at if values[at] == document else -1
