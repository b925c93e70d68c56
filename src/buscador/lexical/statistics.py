"""Figures that take a pass over a block's postings: frequencies among live documents, and TF-IDF norms."""

from typing import Any

import numpy as np

from buscador.kernels import F32, F64, I64, U8, U16, U32, inline, kernel
from buscador.kernels.primitives import Pointer, address_of, i64, pointer
from buscador.lexical.layout import Blocks, Terms
from buscador.lexical.lookup import find_lists, read_lines
from buscador.lexical.postings import has
from buscador.lexical.workspace import Lines, Lists
from buscador.text.analysis import STOP_MARK

STOP_BYTE = ord(STOP_MARK)
LOOKUPS_AT_ONCE = 16


@inline
def _words(postings: U16, term: Any) -> Pointer:
    return pointer(address_of(postings) + 2 * i64(term["postings"]), np.uint16)


@kernel
def count_live(terms: Terms, postings: U16, live: I64, term_dfs: U32, form_dfs: U32) -> None:
    """Take the deleted documents from each term's and each form's count."""
    bitmap = pointer(address_of(live), np.int64)
    for number in range(len(terms) - 1):
        count, first, words = (
            i64(terms[number]["count"]),
            i64(terms[number]["first_form"]),
            _words(postings, terms[number]),
        )
        forms, planes = i64(terms[number + 1]["first_form"]) - first, pointer(address_of(words) + 4 * count, np.uint8)
        for at in range(count):
            if not has(bitmap, i64(words[at])):
                term_dfs[number] -= 1
                for form in range(forms):
                    form_dfs[first + form] -= (
                        1 if forms == 1 else i64(planes[(form >> 3) * count + at]) >> (form & 7) & 1
                    )


@kernel
def collection_dfs(blocks: Blocks, keys: U8, terms: Terms, lines: Lines, lists: Lists, dfs: I64) -> None:
    """The frequency of each of one block's terms in all the blocks; 0 for a stop word."""
    for start in range(0, len(dfs), LOOKUPS_AT_ONCE):
        count = min(LOOKUPS_AT_ONCE, len(dfs) - start)
        for at in range(count):
            read_lines(address_of(keys) + i64(terms[start + at]["key"]), 1, lines[at:])
        find_lists(address_of(blocks), len(blocks), lines, count, lists)
        for at in range(count):
            dfs[start + at] = lines[at]["df"] if keys[i64(terms[start + at]["key"]) + 2] != STOP_BYTE else 0


@kernel
def add_squares(terms: Terms, postings: U16, idfs: F64, impacts: F32, squares: F64) -> None:
    """Terms come in the order of their keys, so a document's sum is the same in any block."""
    for number in range(len(idfs)):
        count, words = i64(terms[number]["count"]), _words(postings, terms[number])
        for at in range(count if idfs[number] else 0):
            weight = idfs[number] * impacts[words[count + at]]
            squares[words[at]] += weight * weight


@kernel
def bound_terms(terms: Terms, postings: U16, impacts: F32, norms: F32, bounds: F32) -> None:
    for number in range(len(bounds)):
        count, words, best = i64(terms[number]["count"]), _words(postings, terms[number]), np.float32(0)
        for at in range(count):
            best = max(best, impacts[words[count + at]] * norms[words[at]])
        bounds[number] = best


@kernel
def postings_are_sound(terms: Terms, postings: U16, documents: int, codes: int) -> int:
    for number in range(len(terms) - 1):
        count, words, last = i64(terms[number]["count"]), _words(postings, terms[number]), -1
        if i64(terms[number]["postings"]) + 2 * count > len(postings) or terms[number]["best_code"] >= codes:
            return 0
        for at in range(count):
            if not last < words[at] < documents or words[count + at] > terms[number]["best_code"]:
                return 0
            last = i64(words[at])
    return 1
