"""Figures that take a pass over a block's postings: frequencies among live documents, and TF-IDF norms."""

import numpy as np

from buscador.kernels import F32, F64, I64, U8, U16, inline, kernel
from buscador.kernels.primitives import Pointer, address_of, i64, pointer
from buscador.lexical.layout import (
    TERM_BYTES,
    TERM_SHIFT,
    Blocks,
    first_form,
    form_at,
    list_end,
    next_form,
    next_term,
    term_at,
)
from buscador.lexical.lookup import find_lists, set_term
from buscador.lexical.postings import has
from buscador.lexical.workspace import Lines, Lists
from buscador.text.analysis import STOP_MARK

STOP_BYTE = ord(STOP_MARK)
LOOKUPS_AT_ONCE = 16


@inline
def _words(postings: U16, term: int) -> tuple[Pointer, int]:
    record = term_at(term)
    return pointer(address_of(postings) + 2 * i64(record["postings"]), np.uint16), i64(record["count"])


@inline
def terms_of(lexicon: U8) -> tuple[int, int]:
    """The address of the first term, and the one past the last."""
    return address_of(lexicon), address_of(lexicon) + len(lexicon) - 8


@inline
def _place(lexicon: U8, term: int) -> int:
    return (term - address_of(lexicon)) >> TERM_SHIFT


@kernel
def count_live(lexicon: U8, postings: U16, live: I64) -> None:
    """Take the deleted documents from each term's and each form's count, in a copy of the lexicon."""
    (term, end), bitmap = terms_of(lexicon), pointer(address_of(live), np.int64)
    while term < end:
        (words, count), forms = _words(postings, term), i64(term_at(term)["forms"])
        planes = pointer(address_of(words) + 4 * count, np.uint8)
        for at in range(count):
            if not has(bitmap, i64(words[at])):
                term_at(term)["count"] -= 1
                form = first_form(term)
                for place in range(forms):
                    form_at(form)["count"] -= forms == 1 or planes[(place >> 3) * count + at] & 1 << (place & 7) != 0
                    form = next_form(form)
        term = next_term(term)


@kernel
def collection_dfs(blocks: Blocks, lexicon: U8, lines: Lines, lists: Lists, dfs: I64) -> None:
    """The frequency of each of one block's terms in all the blocks; 0 for a stop word."""
    term, end = terms_of(lexicon)
    while term < end:
        count = 0
        while term < end and count < LOOKUPS_AT_ONCE:
            if pointer(term + TERM_BYTES, np.uint8)[2] != STOP_BYTE:
                set_term(lines[count], term + TERM_BYTES, i64(term_at(term)["size"]))
                count += 1
            term = next_term(term)
        find_lists(address_of(blocks), len(blocks), lines, count, lists)
        for at in range(count):
            dfs[_place(lexicon, lines[at]["term"] - TERM_BYTES)] = lines[at]["df"]


@kernel
def add_squares(lexicon: U8, postings: U16, idfs: F64, impacts: F32, squares: F64) -> None:
    """Terms come in the order of their hashes, so a document's sum is the same in any block."""
    term, end = terms_of(lexicon)
    while term < end:
        (words, count), idf = _words(postings, term), idfs[_place(lexicon, term)]
        for at in range(count if idf else 0):
            weight = idf * impacts[words[count + at]]
            squares[words[at]] += weight * weight
        term = next_term(term)


@kernel
def bound_terms(lexicon: U8, postings: U16, impacts: F32, norms: F32, bounds: F32) -> None:
    term, end = terms_of(lexicon)
    while term < end:
        (words, count), best = _words(postings, term), np.float32(0)
        for at in range(count):
            best = max(best, impacts[words[count + at]] * norms[words[at]])
        bounds[_place(lexicon, term)], term = best, next_term(term)


@kernel
def postings_are_sound(lexicon: U8, postings: U16, documents: int, codes: int) -> int:
    term, end = terms_of(lexicon)
    while term < end:
        (words, count), best, last = _words(postings, term), term_at(term)["best_code"], -1
        if list_end(term_at(term)) > len(postings) or best >= codes:
            return 0
        for at in range(count):
            if not last < words[at] < documents or words[count + at] > best:
                return 0
            last = i64(words[at])
        term = next_term(term)
    return i64(term == end)
