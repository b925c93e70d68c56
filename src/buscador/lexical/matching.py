"""Boolean search in one block: a stack machine over sorted lists of documents.

A program is a run of int64 steps, each an operation and its operands:
    WORDS first lines    push the union of some lines' postings
    FORMS first lines    the same, of the postings that have each line's own form
    BITMAP address       push the allowed documents of a bitmap; 0 stands for all
    AND n, OR n          replace the top n lists
    MINUS 0              take the top list from the one below it
    PHRASE ...           keep the documents of the top list that have the phrase (see `phrases`)
A stack entry is a list's address, its length, and its bitmap's address or 0.
"""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, address_of, i64, pointer, trailing_zeros
from buscador.lexical.phrases import has_phrase
from buscador.lexical.postings import SEEK_COST, find_shared, has, has_form, seek
from buscador.storage.addresses import BITMAP_WORDS

WORDS, FORMS, BITMAP, AND, OR, MINUS, PHRASE = range(7)


@inner
def _sieve(work: Any, source: int, count: int, other: Pointer, keep: int, target: int) -> int:
    """Copy the documents that are (`keep` 1) or aren't (0) in the stack entry `other`. `target` may be `source`."""
    left, out, size = pointer(source, np.uint16), pointer(target, np.uint16), 0
    right, length, window = pointer(other[0], np.uint16), other[1], 0
    if other[2]:
        bitmap = pointer(other[2], np.int64)
        for at in range(count):
            out[size] = document = i64(left[at])
            size += i64(has(bitmap, document) == keep)
        return size
    if length > SEEK_COST * count:
        for at in range(count):
            out[size] = document = i64(left[at])
            window, place = seek(right, length, window, document)
            size += i64(i64(place >= 0) == keep)
        return size
    places, found = pointer(work["places"], np.uint16), pointer(work["found"], np.uint16)
    for at in range(find_shared(work, left, count, right, length)):
        places[right[found[at]]] = 0
    for at in range(count):
        out[size] = document = i64(left[at])
        size, places[document] = size + i64(i64(places[document] == 0) == keep), 0
    return size


@inner
def set_bits(bitmap: Pointer, documents: int, source: int, count: int, clear: bool) -> None:
    for word in range((documents + 63) >> 6 if clear else 0):
        bitmap[word] = 0
    values = pointer(source, np.uint16)
    for at in range(count):
        bitmap[values[at] >> 6] |= 1 << (i64(values[at]) & 63)


@inner
def _list_bits(bitmap: Pointer, allowed: Pointer, documents: int, target: int) -> int:
    out, size = pointer(target, np.uint16), 0
    for word in range((documents + 63) >> 6):
        bits = bitmap[word] & allowed[word]
        while bits:
            out[size] = word << 6 | trailing_zeros(bits)
            size, bits = size + 1, bits ^ 1 << trailing_zeros(bits)
    return size


@inline
def _put(entry: Pointer, address: int, count: int, bitmap: int) -> None:
    entry[0], entry[1], entry[2] = address, count, bitmap


@inline
def _entry(work: Any, depth: int) -> Pointer:
    return pointer(work["stack"] + 24 * depth, np.int64)


@inner
def _union(work: Any, documents: int, allowed: Pointer, first: int, count: int, target: int) -> None:
    """Replace `count` stack entries by their union."""
    bitmap, filled, chosen = pointer(work["bitmap"], np.int64), 0, first
    for depth in range(first, first + count):
        if _entry(work, depth)[1]:
            filled, chosen = filled + 1, depth
    entry = _entry(work, chosen)
    if not filled:
        _put(entry, target, 0, 0)
        return
    if filled == 1:
        _put(_entry(work, first), entry[0], entry[1], entry[2])
        return
    for depth in range(first, first + count):
        entry = _entry(work, depth)
        set_bits(bitmap, documents, entry[0], 0 if entry[2] else entry[1], depth == first)
        for word in range((documents + 63) >> 6 if entry[2] else 0):
            bitmap[word] |= pointer(entry[2], np.int64)[word]
    _put(_entry(work, first), target, _list_bits(bitmap, allowed, documents, target), 0)


@inner
def _with_forms(work: Any, documents: int, allowed: Pointer, lists: Any, first: int, count: int, target: int) -> int:
    bitmap = pointer(work["bitmap"], np.int64)
    for word in range((documents + 63) >> 6):
        bitmap[word] = 0
    for line in range(first, first + count):
        for at in range(lists[line]["count"]):
            document = i64(pointer(lists[line]["documents"], np.uint16)[at])
            bitmap[document >> 6] |= i64(has_form(lists[line], at)) << (document & 63)
    return _list_bits(bitmap, allowed, documents, target)


@inner
def _intersection(work: Any, first: int, count: int, target: int) -> None:
    """Replace `count` stack entries by their intersection, taking the rarest first."""
    source = size = 0
    for turn in range(count):
        rarest = _entry(work, first)
        for depth in range(first + 1, first + count):
            if _entry(work, depth)[1] < rarest[1]:
                rarest = _entry(work, depth)
        source, size = (target, _sieve(work, source, size, rarest, 1, target)) if turn else (rarest[0], rarest[1])
        if not size:
            break
        rarest[1] = 1 << 20
    _put(_entry(work, first), source, size, 0)


@inner
def match_block(work: Any, block: Any, number: int, lists: Any, allowed: Pointer, program: int, end: int) -> int:
    """Run the steps at addresses `program` to `end`, and put the allowed matches in the candidates."""
    free, depth, documents = work["arena"], 0, block["documents"]
    while program < end:
        step = pointer(program, np.int64)
        operation, operands = step[0], 1
        if operation == WORDS:
            for at in range(step[2]):
                postings = lists[step[1] + at]
                _put(_entry(work, depth + at), postings["documents"], postings["count"], postings["bitmap"])
            _union(work, documents, allowed, depth, step[2], free)
            depth, operands = depth + 1, 2
        elif operation == FORMS:
            _put(_entry(work, depth), free, _with_forms(work, documents, allowed, lists, step[1], step[2], free), 0)
            depth, operands = depth + 1, 2
        elif operation == BITMAP:
            bitmap = step[1] + 8 * BITMAP_WORDS * number if step[1] else address_of(allowed)
            _put(_entry(work, depth), free, _list_bits(pointer(bitmap, np.int64), allowed, documents, free), bitmap)
            depth += 1
        elif operation == AND:
            depth -= step[1] - 1
            _intersection(work, depth - 1, step[1], free)
        elif operation == OR:
            depth -= step[1] - 1
            _union(work, documents, allowed, depth - 1, step[1], free)
        elif operation == MINUS:
            depth -= 1
            top = _entry(work, depth - 1)
            _put(top, free, _sieve(work, top[0], top[1], _entry(work, depth), 0, free), 0)
        else:
            top, size = _entry(work, depth - 1), 0
            for at in range(top[1]):
                pointer(free, np.uint16)[size] = document = i64(pointer(top[0], np.uint16)[at])
                size += i64(has_phrase(work, block, lists, program, document))
            _put(top, free, size, 0)
            operands = 3 + 4 * step[3]
        if _entry(work, depth - 1)[0] == free:
            free += 2 * _entry(work, depth - 1)[1]
        program += 8 + 8 * operands
    _put(_entry(work, 1), 0, 0, address_of(allowed))
    return _sieve(work, _entry(work, 0)[0], _entry(work, 0)[1], _entry(work, 1), 1, work["candidates"])
