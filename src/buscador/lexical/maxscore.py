"""MaxScore within one block, a term at a time.

Terms are taken by falling bound. The first ones are essential: a document that has none of them can't reach the
threshold. Their postings are added up, and give the candidates. Each other term is then looked up for the candidates
that could still reach the threshold. Only what is strictly below the threshold is dropped, so ties survive.
"""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, at_least, i64, pointer, shift_right, trailing_zeros, wrapping_add
from buscador.lexical.layout import TERM_SHIFT
from buscador.lexical.postings import (
    SEEK_COST,
    codes_of,
    contribution,
    find_shared,
    has,
    open_list,
    rank_in_bitmap,
    scaled,
    seek,
)

MOST_MARKS = 60
# A list this many times as long as the essential ones costs more to mark than it saves. Among many terms, marks
# rule out less.
MARK_RATIO, MARK_RATIO_OF_MANY, MANY_TERMS = 5, 2, 10


@inline
def _bound(line: Any, postings: Any, impact: Any) -> int:
    """Above any contribution with this impact, with room for the rounding of float32."""
    return scaled(1.000001 * (line["exact"] if postings["bit"] else line["plain"]), impact)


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


@inline
def _least_code(line: Any, postings: Any, tables: Any, needed: int, bound: int) -> int:
    """No posting with a lower code contributes `needed`."""
    if bound < needed:
        return min(postings["best_code"] + 1, 0xFFFF)
    least, span = 0, postings["best_code"] if postings["count"] > 32 else 0
    while span > 1:
        half = span >> 1
        least += half & -i64(_bound(line, postings, pointer(tables["bounds"], np.float32)[least + half]) < needed)
        span -= half
    return least


@inner
def _sift_by_code(work: Any, postings: Any, least: int) -> int:
    """List in `found` the postings whose code is `least` or more, trying 64 at once."""
    found, length, size = pointer(work["found"], np.uint16), postings["count"], 0
    for start in range(0, length, 64):
        passed = at_least(codes_of(postings), start, least) & shift_right(-1, max(start + 64 - length, 0))
        while passed:
            found[size], size, passed = start + trailing_zeros(passed), size + 1, passed & wrapping_add(passed, -1)
    return size


@inner
def _sift_by_mark(work: Any, postings: Any, least: int, mark: int) -> int:
    """The same, and those whose document has a mark above `mark`."""
    found, marks, size = pointer(work["found"], np.uint16), pointer(work["marks"], np.uint8), 0
    documents, codes = pointer(postings["documents"], np.uint16), codes_of(postings)
    for at in range(postings["count"]):
        found[size] = at
        size += shift_right(mark - i64(marks[documents[at]]) | least - 1 - i64(codes[at]), 63)
    return size


@inner
def _sift_by_norm(work: Any, line: Any, postings: Any, tables: Any, needed: int, mark: int) -> int:
    """For TF-IDF, where a code bounds nothing: the marked postings, and those that contribute `needed`."""
    found, marks, size = pointer(work["found"], np.uint16), pointer(work["marks"], np.uint8), 0
    documents, codes = pointer(postings["documents"], np.uint16), codes_of(postings)
    impacts, norms = pointer(tables["impacts"], np.float32), pointer(tables["norms"], np.float32)
    least = np.float32((needed - 2) / (1.00001 * line["plain"]))
    for at in range(postings["count"]):
        found[size], document = at, i64(documents[at])
        size += i64(marks[document] > mark) | i64(impacts[codes[at]] * norms[document] >= least)
    return size


@inner
def _sift_allowed(work: Any, postings: Any, allowed: Pointer) -> int:
    found, documents, size = pointer(work["found"], np.uint16), pointer(postings["documents"], np.uint16), 0
    for at in range(postings["count"]):
        found[size] = at
        size += has(allowed, i64(documents[at]))
    return size


@inner
def _add_list(work: Any, line: Any, postings: Any, tables: Any) -> None:
    sums, documents = pointer(work["sums"], np.int32), pointer(postings["documents"], np.uint16)
    opened = open_list(work, line, postings, tables)
    for at in range(postings["count"]):
        document = i64(documents[at])
        sums[document] += contribution(opened, at, document)


@inner
def _admit(work: Any, line: Any, postings: Any, tables: Any, size: int, count: int, mark: int) -> int:
    """Add `size` found postings to the sums, mark their documents, and list the new ones as candidates."""
    sums, documents = pointer(work["sums"], np.int32), pointer(postings["documents"], np.uint16)
    candidates, found = pointer(work["candidates"], np.uint16), pointer(work["found"], np.uint16)
    opened, marks = open_list(work, line, postings, tables), pointer(work["marks"], np.uint8)
    for turn in range(size):
        at = i64(found[turn])
        candidates[count] = document = i64(documents[at])
        before = sums[document]
        count, marks[document] = count + i64(before == 0), mark
        sums[document] = before + contribution(opened, at, document)
    return count


@inner
def _harvest(work: Any, count: int, needed: int) -> int:
    """Keep the candidates whose sums reach `needed`, and clear all the sums."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    sums, kept = pointer(work["sums"], np.int32), 0
    for at in range(count):
        candidates[kept] = document = i64(candidates[at])
        scores[kept] = score = sums[document]
        sums[document] = 0
        kept += i64(score >= needed)
    return kept


@inner
def _harvest_all(work: Any, documents: int, allowed: Pointer, needed: int) -> int:
    """The same with no list of candidates, by comparing all the sums, 64 at once."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    sums, count = pointer(work["sums"], np.int32), 0
    for word in range((documents + 63) >> 6):
        passed = at_least(sums, word << 6, needed) & allowed[word]
        while passed:
            document = word << 6 | trailing_zeros(passed)
            candidates[count], scores[count] = document, sums[document]
            count, passed = count + 1, passed & wrapping_add(passed, -1)
        for document in range(64):
            sums[word << 6 | document] = 0
    return count


@inner
def _keep(work: Any, count: int, needed: int) -> int:
    candidates, scores, kept = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32), 0
    for at in range(count):
        candidates[kept] = candidates[at]
        scores[kept] = score = scores[at]
        kept += i64(score >= needed)
    return kept


@inner
def _probe_bitmap(work: Any, line: Any, postings: Any, tables: Any, documents: int, count: int) -> None:
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    opened, found, size = open_list(work, line, postings, tables), pointer(work["found"], np.uint16), 0
    for at in range(count):
        found[size] = at
        size += has(pointer(postings["bitmap"], np.int64), i64(candidates[at]))
    for at in range(size):
        document = i64(candidates[found[at]])
        scores[found[at]] += contribution(opened, rank_in_bitmap(postings["bitmap"], documents, document), document)


@inner
def _probe_by_seeking(work: Any, line: Any, postings: Any, tables: Any, count: int) -> None:
    """The candidates need not ascend: each essential list added a run of its own."""
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    opened, documents = open_list(work, line, postings, tables), pointer(postings["documents"], np.uint16)
    window = last = 0
    for at in range(count):
        document = i64(candidates[at])
        window, place = seek(documents, postings["count"], window if document >= last else 0, document)
        last = document
        if place >= 0:
            scores[at] += contribution(opened, place, document)


@inner
def _probe_by_scan(work: Any, line: Any, postings: Any, tables: Any, count: int) -> None:
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    opened, documents = open_list(work, line, postings, tables), pointer(postings["documents"], np.uint16)
    places, found = pointer(work["places"], np.uint16), pointer(work["found"], np.uint16)
    for at in range(find_shared(work, candidates, count, documents, postings["count"])):
        document = i64(documents[found[at]])
        scores[places[document] - 1] += contribution(opened, i64(found[at]), document)
    for at in range(count):
        places[candidates[at]] = 0


@inner
def _probe(work: Any, line: Any, postings: Any, tables: Any, documents: int, count: int, needed: int) -> int:
    """Add a term to the candidates that have it, and keep those that then reach `needed`."""
    if postings["bitmap"]:
        _probe_bitmap(work, line, postings, tables, documents, count)
    elif SEEK_COST * count < postings["count"]:
        _probe_by_seeking(work, line, postings, tables, count)
    else:
        _probe_by_scan(work, line, postings, tables, count)
    return _keep(work, count, needed)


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
def _add_promising(
    work: Any, lines: Any, lists: Any, tables: Any, allowed: Pointer, terms: int, essential: int, threshold: int
) -> int:
    """Add up the essential postings that may matter, and return the number of candidates.

    Most documents have one of the terms alone, and fall short. So each later list, unless it is too long, first marks
    its documents with its turn. A posting is scored only if a later list marked it, or an earlier one admitted it, or
    it could reach the threshold with the unmarked lists alone. Marks rise from block to block, so none is cleared.
    """
    order, bounds, marks = (
        pointer(work["order"], np.int64),
        pointer(work["bounds"], np.int64),
        pointer(work["marks"], np.uint8),
    )
    added = unmarked = count = base = 0
    marked = essential > 1
    if not work["selective"]:
        if work["last_mark"] + terms > 0xFE:
            work["last_mark"] = 0
            for document in range(work["marks_size"]):
                marks[document] = 0
        base, work["last_mark"] = work["last_mark"] + 1, work["last_mark"] + terms + 1
        for turn in range(terms):
            postings = lists[order[turn]]
            if turn < essential:
                added += postings["count"]
            elif postings["count"] > (MARK_RATIO if terms < MANY_TERMS else MARK_RATIO_OF_MANY) * added:
                unmarked += bounds[turn]
                continue
            documents, marked = pointer(postings["documents"], np.uint16), marked or turn > 0
            for at in range(postings["count"] if turn else 0):
                marks[documents[at]] = base + turn
    for turn in range(essential):
        line, postings = lines[order[turn]], lists[order[turn]]
        if work["selective"]:
            size = _sift_allowed(work, postings, allowed)
        elif tables["norms"] and bounds[turn] >= threshold - unmarked:
            size = _sift_by_norm(work, line, postings, tables, threshold - unmarked, base + turn)
        else:
            least = _least_code(line, postings, tables, threshold - unmarked, bounds[turn])
            size = _sift_by_mark(work, postings, least, base + turn) if marked else _sift_by_code(work, postings, least)
        count = _admit(work, line, postings, tables, size, count, base + terms if base else 0)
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
        # Among many terms, a short list is cheaper to add than to look up in, and leaves fewer candidates.
        if rest < threshold and (essential < 4 or length > (added if 2 * rest > threshold else added >> 3)):
            break
        essential, added, rest = essential + 1, added + length, rest - bounds[essential]
    needed = max(threshold - rest, 1)
    if work["selective"] or (terms <= MOST_MARKS and (6 * added < documents or essential < 3)):
        return essential, _harvest(
            work, _add_promising(work, lines, lists, tables, allowed, terms, essential, threshold), needed
        )
    for turn in range(essential):
        _add_list(work, lines[order[turn]], lists[order[turn]], tables)
    return essential, _harvest_all(work, documents, allowed, needed)
