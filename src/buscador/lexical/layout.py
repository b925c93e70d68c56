"""The `postings` part, a block: the inverted index of up to 65,536 documents.

- `keys`: every `term NUL form LF`, in byte order, so that a term's forms are neighbours.
- `terms` and `forms`: a record for each, in that order. `terms` ends with one that only marks the end.
- `slots`: a hash table of term numbers plus one, probed linearly.
- `postings`: 16-bit words. A term with n documents has, from its offset on:
    its n documents, ascending;
    their n codes;
    if it has several forms, a plane of n bytes for each eight of them, whose bits say which forms each document uses;
    if it is dense, from the next multiple of 8 bytes, a bitmap of the documents, and for each 64-bit word of it the
    number of documents before that word.
- `pairs`: for each code, the term's frequency, how much of it is in the title, and the document's length. A score
  is a weight times a table's entry for the code, whatever the parameters. Codes ascend in usual BM25 impact, so a
  list's highest code gives a tight bound.
- `positions`: for each posting, its places in the title and then in the body, as LEB128 numbers.
  `skips` has the offset of every eighth posting's first one.
- `lengths`: each document's words, stop words aside, a title's counting `TITLE_WEIGHT` times.
- `languages`: each document's language, as a place in the index's list. `enye`: the terms that have an ñ.
"""

from typing import Annotated

import numpy as np

from buscador.kernels import inline
from buscador.kernels.primitives import shift_right
from buscador.storage.ids import digest

TITLE_WEIGHT = 2
SKIP_BITS = 3
CODES = 1 << 16

TERM = np.dtype(
    [
        ("key", "<u4"),
        ("first_form", "<u4"),
        ("postings", "<u4"),
        ("count", "<u4"),
        ("skips", "<u4"),
        ("key_size", "<u2"),
        ("best_code", "<u2"),
    ]
)
# `start` is where the form itself begins in `keys`.
FORM = np.dtype([("start", "<u4"), ("size", "<u4"), ("count", "<u4")])
PAIR = np.dtype([("tf", "<u4"), ("title_tf", "<u4"), ("length", "<u4")])

# A block as kernels see it: addresses of its arrays. `term_dfs` and `form_dfs` count live documents, and are 0
# while none is deleted.
ARRAYS = ("keys", "terms", "forms", "slots", "postings", "pairs", "positions", "skips", "lengths")
BLOCK = np.dtype([(name, np.int64) for name in (*ARRAYS, "term_dfs", "form_dfs", "slot_mask", "documents")])

Terms = Annotated[np.ndarray, TERM]
Forms = Annotated[np.ndarray, FORM]
Pairs = Annotated[np.ndarray, PAIR]
Blocks = Annotated[np.ndarray, BLOCK]


@inline
def key_hash(start: int, size: int) -> int:
    return shift_right(digest(start, size), 32)


@inline
def plane_count(forms: int) -> int:
    return (forms + 7) >> 3 if forms > 1 else 0


@inline
def is_dense(count: int, documents: int) -> bool:
    return count >= max(documents >> 5, 32)


@inline
def bitmap_offset(offset: int, count: int, forms: int) -> int:
    """Where a dense term's bitmap starts, in 16-bit words."""
    return offset + 2 * count + ((plane_count(forms) * count + 1) >> 1) + 3 & ~3


@inline
def next_offset(offset: int, count: int, forms: int, documents: int) -> int:
    if is_dense(count, documents):
        return bitmap_offset(offset, count, forms) + 5 * ((documents + 63) >> 6)
    return offset + 2 * count + ((plane_count(forms) * count + 1) >> 1)
