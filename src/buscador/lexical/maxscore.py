"""MaxScore within one block, a term at a time.

Terms are taken by falling bound. The first ones are essential: a document that has none of them can't reach the
threshold. Their postings are added up, and give the candidates. Each other term is then looked up for the candidates
that could still reach the threshold. Only what is strictly below the threshold is dropped, so ties survive.
"""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, at_least, i64, pointer, shift_right, trailing_zeros
from buscador.lexical.layout import TERM_SHIFT
from buscador.lexical.postings import codes_of, find_posting, has, rank_in_bitmap


@inline
def _scaled(weight: Any, impact: Any) -> int:
    """Never 0, so that any match is told from none."""
    return i64(np.int32(weight * impact)) + 1


@inline
def open_list(line: Any, postings: Any, tables: Any) -> Any:
    """All that `contribution` needs, read once, so that loops keep it in registers."""
    exact, bit = np.float32(line["exact"]), postings["bit"]
    plain = exact if bit and postings["form_count"] == 1 else np.float32(line["plain"])
    plane, impacts = pointer(postings["plane"], np.uint8), pointer(tables["impacts"], np.float32)
    return codes_of(postings), plane, bit, plain, exact - plain, impacts, tables["norms"]


@inline
def contribution(opened: Any, at: int, document: int) -> int:
    codes, plane, bit, plain, bonus, impacts, norms = opened
    if norms:
        return _scaled(plain, impacts[codes[at]] * pointer(norms, np.float32)[document])
    return _scaled(plain + bonus * np.float32(plane[at] & bit != 0), impacts[codes[at]])


@inline
def _bound(line: Any, postings: Any, impact: Any) -> int:
    """Above any contribution with this impact, with room for the rounding of float32."""
    return _scaled(1.000001 * (line["exact"] if postings["bit"] else line["plain"]), impact)


@inner
def order_terms(work: Any, lines: Any, lists: Any, tables: Any) -> tuple[int, int]:
    """List the block's scoring terms by falling bound. Returns how many there are, and the sum of their bounds."""
    order, bounds, count, total = pointer(work["order"], np.int64), pointer(work["bounds"], np.int64), 0, 0
    for number in range(work["line_count"]):
        line, postings = lines[number], lists[number]
        if postings["count"] and line["plain"] > 0:
            if tables["norms"]:
                bound = _bound(
                    line, postings, pointer(tables["term_bounds"], np.float32)[postings["term"] >> TERM_SHIFT]
                )
            else:
                bound = _bound(line, postings, pointer(tables["bounds"], np.float32)[postings["best_code"]])
            at = count
            while at and bounds[at - 1] < bound:
                order[at], bounds[at] = order[at - 1], bounds[at - 1]
                at -= 1
            order[at], bounds[at], count, total = number, bound, count + 1, total + bound
    return count, total


@inner
def _scan_one(work: Any, line: Any, postings: Any, tables: Any, allowed: Pointer, needed: int) -> int:
    """With one essential term, a posting's code alone tells whether it may reach `needed`; 64 are tried at once."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    documents, length = pointer(postings["documents"], np.uint16), postings["count"]
    opened, least, count = open_list(line, postings, tables), 0, 0
    span = postings["best_code"] if length > 32 and not tables["norms"] else 0
    while span > 1:
        half = span >> 1
        least += half & -i64(_bound(line, postings, pointer(tables["bounds"], np.float32)[least + half]) < needed)
        span -= half
    for start in range(0, length, 64):
        passed = at_least(opened[0], start, least) & shift_right(-1, max(start + 64 - length, 0))
        while passed:
            at = start + trailing_zeros(passed)
            passed ^= 1 << at - start
            candidates[count] = document = i64(documents[at])
            scores[count] = score = contribution(opened, at, document)
            count += i64(score >= needed) & has(allowed, document)
    return count


@inner
def _add_list(work: Any, line: Any, postings: Any, tables: Any) -> None:
    sums, documents = pointer(work["sums"], np.int32), pointer(postings["documents"], np.uint16)
    opened = open_list(line, postings, tables)
    for at in range(postings["count"]):
        document = i64(documents[at])
        sums[document] += contribution(opened, at, document)


@inner
def _harvest_lists(work: Any, lists: Any, essential: int, allowed: Pointer, needed: int) -> int:
    """Move the sums that reach `needed` to the candidates, and clear all, by walking the lists again."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    sums, count = pointer(work["sums"], np.int32), 0
    for turn in range(essential):
        postings = lists[pointer(work["order"], np.int64)[turn]]
        documents = pointer(postings["documents"], np.uint16)
        for at in range(postings["count"]):
            candidates[count] = document = i64(documents[at])
            scores[count] = score = sums[document]
            sums[document] = 0
            count += i64(score >= needed) & has(allowed, document)
    return count


@inner
def _harvest_all(work: Any, documents: int, allowed: Pointer, needed: int) -> int:
    """The same, by comparing all the sums, 64 at once."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    sums, count = pointer(work["sums"], np.int32), 0
    for word in range((documents + 63) >> 6):
        passed = at_least(sums, word << 6, needed) & allowed[word]
        while passed:
            document = word << 6 | trailing_zeros(passed)
            candidates[count], scores[count] = document, sums[document]
            count, passed = count + 1, passed ^ 1 << (document & 63)
        for document in range(64):
            sums[word << 6 | document] = 0
    return count


@inner
def _probe(work: Any, line: Any, postings: Any, tables: Any, documents: int, count: int, needed: int) -> int:
    """Add a term to the candidates that have it, and keep those that then reach `needed`."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    opened, bitmap, last, kept = open_list(line, postings, tables), postings["bitmap"], postings["count"] - 1, 0
    if bitmap:
        # Most candidates lack the term, and fall here before any posting is read.
        for at in range(count):
            candidates[kept] = document = i64(candidates[at])
            scores[kept] = score = scores[at]
            kept += i64(score >= needed) | has(pointer(bitmap, np.int64), document)
        count, kept = kept, 0
    for at in range(count):
        document = i64(candidates[at])
        if bitmap:
            found = has(pointer(bitmap, np.int64), document)
            place = min(rank_in_bitmap(bitmap, documents, document), last) & -found
        else:
            place = find_posting(postings, documents, document)
            found, place = i64(place >= 0), max(place, 0)
        candidates[kept] = document
        scores[kept] = score = scores[at] + (contribution(opened, place, document) & -found)
        kept += i64(score >= needed)
    return kept


@inner
def complete_scores(
    work: Any, lines: Any, lists: Any, tables: Any, documents: int, first: int, terms: int, count: int, threshold: int
) -> int:
    """Add the terms from `first` on to the candidates. Returns how many are left."""
    order, bounds, rest = pointer(work["order"], np.int64), pointer(work["bounds"], np.int64), 0
    for turn in range(first, terms):
        rest += bounds[turn]
    for turn in range(first, terms):
        if not count:
            break
        rest -= bounds[turn]
        count = _probe(work, lines[order[turn]], lists[order[turn]], tables, documents, count, threshold - rest)
    return count


@inner
def find_candidates(
    work: Any,
    lines: Any,
    lists: Any,
    tables: Any,
    documents: int,
    allowed: Pointer,
    terms: int,
    rest: int,
    threshold: int,
) -> tuple[int, int]:
    """Add up the essential terms. Returns how many terms that took, and the number of candidates."""
    order, bounds = pointer(work["order"], np.int64), pointer(work["bounds"], np.int64)
    essential = added = 0
    while essential < terms:
        length = lists[order[essential]]["count"]
        # A short list is cheaper to add than to look up in, and each one added leaves fewer candidates.
        if rest < threshold and (essential == 1 or length > (added if 2 * rest > threshold else added >> 3)):
            break
        essential, added, rest = essential + 1, added + length, rest - bounds[essential]
    needed = max(threshold - rest, 1)
    if essential == 1:
        return 1, _scan_one(work, lines[order[0]], lists[order[0]], tables, allowed, needed)
    for turn in range(essential):
        _add_list(work, lines[order[turn]], lists[order[turn]], tables)
    if 10 * added > documents:
        return essential, _harvest_all(work, documents, allowed, needed)
    return essential, _harvest_lists(work, lists, essential, allowed, needed)
