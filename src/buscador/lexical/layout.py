"""The `postings` part, a block: the inverted index of up to 65,535 documents.

- `lexicon`: for each term, in the order of their hashes: a `TERM` record, the term's bytes, then its forms. A form
  is a `FORM` record and the bytes that follow those it keeps of the stem. It ends with eight spare bytes.
- `slots`: a hash table of lexicon offsets plus one, probed linearly from one of the first `homes` slots.
- `postings`: 16-bit words. A term with n documents has, from its offset on:
    its n documents, ascending;
    their n codes;
    if it has several forms, a plane of n bytes for each eight of them, whose bits say which forms each document uses;
    for every eighth posting but the first, the uint32 offset of its positions;
    if it is dense, from the next multiple of 8 bytes, a bitmap of the documents, and for each 64-bit word of it the
    number of documents before that word.
- `pairs`: for each code, the term's frequency, how much of it is in the title, and the document's length. A score
  is a weight times a table's entry for the code, whatever the parameters. Codes ascend in usual BM25 impact, so a
  list's highest code gives a tight bound.
- `positions`: for each posting, its places in the title and then in the body, as LEB128 numbers.
- `lengths`: each document's words, stop words aside, a title's counting `TITLE_WEIGHT` times.
- `languages`: each document's language, as a place in the index's list. `enye`: the offsets of terms with an ñ.
"""

from typing import Annotated, Any

import numpy as np

from buscador.kernels import inline
from buscador.kernels.primitives import i64, records, shift_right
from buscador.storage.ids import digest

BLOCK_DOCUMENTS = 0xFFFF
TITLE_WEIGHT = 2
SKIP_BITS = 3
CODES = 1 << 16

TERM = np.dtype(
    [
        ("postings", "<u4"),
        ("positions", "<u4"),
        ("count", "<u2"),
        ("best_code", "<u2"),
        ("forms", "<u2"),
        ("size", "u1"),
    ]
)
FORM = np.dtype([("count", "<u2"), ("kept", "u1"), ("size", "u1")])
PAIR = np.dtype([("tf", "<u4"), ("title_tf", "<u4"), ("length", "<u4")])
TERM_BYTES, FORM_BYTES = TERM.itemsize, FORM.itemsize
# A term's language and mark come before its stem.
STEM_AT = 3
# No two terms share their offset divided by this, so that can index an array.
TERM_SHIFT = 4

# A block as kernels see it: addresses of its arrays. `live_lexicon` is a lexicon that counts only live documents.
ARRAYS = ("lexicon", "slots", "postings", "pairs", "positions", "lengths")
BLOCK = np.dtype([(name, np.int64) for name in (*ARRAYS, "live_lexicon", "slot_count", "documents", "has_titles")])

Pairs = Annotated[np.ndarray, PAIR]
Blocks = Annotated[np.ndarray, BLOCK]


@inline
def term_hash(start: int, size: int) -> int:
    return shift_right(digest(start, size), 1)


@inline
def home_slot(hashed: int, slot_count: int) -> int:
    return (hashed >> 32) * slot_count >> 31


@inline
def term_at(address: int) -> Any:
    return records(address, TERM)[0]


@inline
def form_at(address: int) -> Any:
    return records(address, FORM)[0]


@inline
def first_form(term: int) -> int:
    return term + TERM_BYTES + i64(term_at(term)["size"])


@inline
def next_form(form: int) -> int:
    return form + FORM_BYTES + i64(form_at(form)["size"])


@inline
def next_term(term: int) -> int:
    address = first_form(term)
    for _ in range(term_at(term)["forms"]):
        address = next_form(address)
    return address


@inline
def skips_offset(count: int, forms: int) -> int:
    """In 16-bit words from the term's offset."""
    planes = (forms + 7) >> 3 if forms > 1 else 0
    return 2 * count + ((planes * count + 1) >> 1)


@inline
def is_dense(count: int, documents: int) -> bool:
    return count >= max(documents >> 5, 32)


@inline
def list_end(term: Any) -> int:
    """Where a term's postings and skips end, in 16-bit words."""
    count = i64(term["count"])
    return i64(term["postings"]) + skips_offset(count, i64(term["forms"])) + 2 * ((count - 1) >> SKIP_BITS)


@inline
def bitmap_offset(term: Any) -> int:
    return list_end(term) + 3 & ~3
