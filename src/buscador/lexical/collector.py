"""Keeps the best k documents of a query, by score and then by id, both descending.

Entries are `score << 32 | address`, appended as they come, and counted in a histogram of their scores' top bits.
Invariant: at least k documents score `threshold` or more, and `above` entries lie in bucket `floor` or higher.
"""

from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import Pointer, i64, pointer, prefetch, shift_right
from buscador.lexical.workspace import SCORE_BITS
from buscador.storage.ids import SIGN, compare, locate, order_key

LOW = 0xFFFFFFFF
INSERTION_SIZE = 12


@inner
def start_collecting(work: Any, threshold: int) -> None:
    histogram = pointer(work["histogram"], np.int32)
    for bucket in range(threshold >> work["shift"], 1 << SCORE_BITS - work["shift"]):
        histogram[bucket] = 0
    work["count"], work["above"], work["floor"], work["threshold"] = 0, 0, threshold >> work["shift"], threshold


@inline
def collect(work: Any, score: int, address: int) -> None:
    """Take a document that scores at least the threshold."""
    histogram = pointer(work["histogram"], np.int32)
    pointer(work["entries"], np.int64)[work["count"]] = score << 32 | address
    histogram[score >> work["shift"]] += 1
    work["count"] += 1
    work["above"] += 1


@inner
def raise_threshold(work: Any) -> None:
    histogram, floor, above = pointer(work["histogram"], np.int32), work["floor"], work["above"]
    while above - histogram[floor] >= work["k"]:
        floor, above = floor + 1, above - histogram[floor]
    work["floor"], work["above"], work["threshold"] = floor, above, max(work["threshold"], floor << work["shift"])


@inner
def score_of_rank(work: Any, rank: int) -> int:
    """A score that `rank` of the entries reach, or the threshold if that is higher."""
    histogram, floor, above = pointer(work["histogram"], np.int32), work["floor"], work["above"]
    while above - histogram[floor] >= rank:
        floor, above = floor + 1, above - histogram[floor]
    return max(work["threshold"], floor << work["shift"])


@inner
def _wins_tie(ids: Pointer, minor: int, other: int) -> bool:
    if (minor ^ other) >> 32:
        return minor ^ SIGN > other ^ SIGN
    (left, left_size), (right, right_size) = locate(ids, minor & LOW), locate(ids, other & LOW)
    return compare(left, left_size, right, right_size) > 0


@inline
def _precedes(ids: Pointer, major: int, minor: int, other_major: int, other_minor: int) -> bool:
    return _wins_tie(ids, minor, other_minor) if major == other_major else major > other_major


@inner
def _insertion_sort(ids: Pointer, items: Pointer, start: int, end: int, wanted: int) -> None:
    """Order the best `wanted` of some items; the rest are overwritten."""
    for at in range(start + 1, end):
        major, minor, place = items[2 * at], items[2 * at + 1], min(at, start + wanted)
        while place > start and _precedes(ids, major, minor, items[2 * place - 2], items[2 * place - 1]):
            items[2 * place], items[2 * place + 1] = items[2 * place - 2], items[2 * place - 1]
            place -= 1
        items[2 * place], items[2 * place + 1] = major, minor


@inner
def _merge_sort(ids: Pointer, items: Pointer, spare: Pointer, start: int, end: int) -> None:
    source, target, width, swapped = items, spare, 1, False
    while width < end - start:
        last = start
        while last < end:
            first, middle, last = last, min(last + width, end), min(last + 2 * width, end)
            left, right = first, middle
            for out in range(first, last):
                if left < middle and right < last:
                    taken = i64(
                        _precedes(ids, source[2 * right], source[2 * right + 1], source[2 * left], source[2 * left + 1])
                    )
                else:
                    taken = i64(left == middle)
                chosen = left + (right - left & -taken)
                target[2 * out], target[2 * out + 1] = source[2 * chosen], source[2 * chosen + 1]
                left, right = left + 1 - taken, right + taken
        source, target, width, swapped = target, source, 2 * width, not swapped
    for at in range(2 * start, 2 * end if swapped else 0):
        items[at] = spare[at]


@inner
def finish(work: Any, model: Any) -> int:
    """Leave just the best k entries, in order, and return how many there are.

    A counting sort by bucket comes first. An item is then two integers: the score and four bytes of the id; four
    more bytes and the address. Whole ids are compared only where those tie.
    """
    raise_threshold(work)
    shift, threshold = 32 + work["shift"], work["threshold"]
    entries, histogram = pointer(work["entries"], np.int64), pointer(work["histogram"], np.int32)
    ids, items, skipped = pointer(model["ids"], np.int64), pointer(work["items"], np.int64), model["shared_bytes"]
    kept = 0
    for at in range(work["count"]):
        entries[kept] = entry = entries[at]
        kept += i64(entry >> 32 >= threshold)
    top = work["floor"]
    for at in range(kept):
        top = max(top, entries[at] >> shift)
        prefetch(locate(ids, entries[at] & LOW)[0] + skipped)
    for bucket in range(top - 1, work["floor"] - 1, -1):
        histogram[bucket] += histogram[bucket + 1]
    for at in range(kept):
        entry = entries[at]
        start, size = locate(ids, entry & LOW)
        key, bucket = order_key(start + skipped, size - skipped) ^ SIGN, entry >> shift
        histogram[bucket] = place = histogram[bucket] - 1
        items[2 * place], items[2 * place + 1] = entry & ~LOW | shift_right(key, 32), key << 32 | entry & LOW
    start, count = 0, min(kept, work["k"])
    while start < count:
        bucket = items[2 * start] >> shift
        end = i64(histogram[bucket - 1]) if bucket > work["floor"] else kept
        if min(end, count) - start <= INSERTION_SIZE:
            _insertion_sort(ids, items, start, end, count - start)
        else:
            _merge_sort(ids, items, pointer(work["items"] + 16 * kept, np.int64), start, end)
        start = end
    for at in range(count):
        entries[at] = items[2 * at] & ~LOW | items[2 * at + 1] & LOW
    return count


@inner
def make_room(work: Any, model: Any) -> None:
    """Drop all but the best k entries, and go on collecting."""
    count, entries = finish(work, model), pointer(work["entries"], np.int64)
    start_collecting(work, entries[count - 1] >> 32 if count == work["k"] else work["threshold"])
    for at in range(count):
        collect(work, entries[at] >> 32, entries[at] & LOW)
