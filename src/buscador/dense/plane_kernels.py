"""The kernels of the scan over bit planes. Their inner loops are written so that LLVM vectorises them."""

from typing import Any

import numpy as np

from buscador.kernels import F32, I32, I64, U8, U16, inline, inner, kernel
from buscador.kernels.primitives import address_of, at_least, i64, pointer, records, shift_right, trailing_zeros

BLOCK = 4096  # rows
LEVELS = 255
PLANES_PER_DIMENSION = 0.47
_GROUP = 15  # planes that share a weight: their count fits in four bits
_WORDS, _BYTES = BLOCK // 64, BLOCK // 8
_PAIRS, _NIBBLES = 0x5555555555555555, 0x3333333333333333
_ROUNDING = 0.5  # the variance that two bits leave unexplained, in units of the low bit
# A row is a candidate if this many standard errors would lift its estimate into the results.
MARGIN = 1.25
# One segment to scan. All but the first four are addresses; `documents` and `allowed` are 0 where they don't apply.
SEGMENT = np.dtype(
    [
        (name, np.int64)
        for name in [
            "number",
            "rows",
            "stride",
            "l2",
            "planes",
            "centre",
            "spread",
            "scale",
            "along",
            "documents",
            "allowed",
        ]
    ]
)
_SEGMENT_BYTES = SEGMENT.itemsize
Planes = tuple[int, int]  # their address, and the bytes of each
Stream = tuple[int, int]
Three = tuple[Stream, Stream, Stream]


@inner
def _sort_planes(weights: F32, order: I32, levels: I32) -> None:
    """Counting sort: the planes in `order` by falling size of weight."""
    largest = 1e-30
    for weight in weights:
        largest = max(largest, abs(weight))
    for level in range(LEVELS + 2):
        levels[level] = 0
    steps = LEVELS / largest
    for weight in weights:
        levels[_level(weight, steps) + 1] += 1
    for level in range(LEVELS + 1):
        levels[level + 1] += levels[level]
    for plane in range(len(weights)):
        level = _level(weights[plane], steps)
        order[levels[level]] = plane
        levels[level] += 1


@inline
def _level(weight: float, steps: float) -> int:
    return LEVELS - min(max(int(abs(weight) * steps), 0), LEVELS)


@inline
def _stream(planes: Planes, weights: F32, plane: int) -> Stream:
    """A plane's address, and the mask that flips it where its weight is negative."""
    return planes[0] + plane * planes[1], -1 if weights[plane] < 0 else 0


@inline
def _three(planes: Planes, weights: F32, order: I32, at: int) -> Three:
    first, second = _stream(planes, weights, order[at]), _stream(planes, weights, order[at + 1])
    return first, second, _stream(planes, weights, order[at + 2])


@inline
def _add(x: int, y: int, z: int) -> tuple[int, int]:
    """A full adder on each of 64 bits: the sums and the carries."""
    return x ^ y ^ z, (x & y) | (z & (x ^ y))


@inline
def _add_three(three: Three, word: int) -> tuple[int, int]:
    (a, flip_a), (b, flip_b), (c, flip_c) = three
    x, y, z = pointer(a, np.int64)[word], pointer(b, np.int64)[word], pointer(c, np.int64)[word]
    return _add(x ^ flip_a, y ^ flip_b, z ^ flip_c)


@inline
def _zip(low: int, high: int, mask: int, bits: int) -> tuple[int, int]:
    """Put fields of `high` above those of `low`: the even fields in one word, and the odd ones in another."""
    return (low & mask) | (high & mask) << bits, (shift_right(low, bits) & mask) | (high & ~mask)


@inner
def _add_group(planes: Planes, weights: F32, order: I32, at: int, weight: int, spare: U8, sums: U16) -> None:
    """Count each row's bits in 15 planes with carry-save adders, and add `weight` times that to its sum."""
    a, b = _three(planes, weights, order, at), _three(planes, weights, order, at + 3)
    c, d = _three(planes, weights, order, at + 6), _three(planes, weights, order, at + 9)
    e = _three(planes, weights, order, at + 12)
    counts, blocks = pointer(address_of(spare), np.int64), planes[1] // _BYTES
    for block in range(blocks):
        for place in range(_WORDS):
            word = block * _WORDS + place
            (a1, a2), (b1, b2), (c1, c2) = _add_three(a, word), _add_three(b, word), _add_three(c, word)
            (d1, d2), (e1, e2), (f1, f2) = _add_three(d, word), _add_three(e, word), _add(a1, b1, c1)
            (ones, g2), (h2, h4), (i2, i4) = _add(d1, e1, f1), _add(a2, b2, c2), _add(d2, e2, f2)
            twos, j4 = _add(g2, h2, i2)
            fours, eights = _add(h4, i4, j4)
            (even, odd), (even_high, odd_high) = _zip(ones, twos, _PAIRS, 1), _zip(fours, eights, _PAIRS, 1)
            counts[place], counts[place + 2 * _WORDS] = _zip(even, even_high, _NIBBLES, 2)
            counts[place + _WORDS], counts[place + 3 * _WORDS] = _zip(odd, odd_high, _NIBBLES, 2)
        nibbles, out = pointer(address_of(spare), np.uint16), pointer(address_of(sums) + 2 * BLOCK * block, np.uint16)
        for place in range(BLOCK // 4):
            four, factor = nibbles[place], np.uint16(weight)  # The casts keep the arithmetic in 16-bit lanes.
            out[place] += np.uint16(factor * np.uint16(four & 15))
            out[place + BLOCK // 4] += np.uint16(factor * np.uint16(four >> 4 & 15))
            out[place + BLOCK // 2] += np.uint16(factor * np.uint16(four >> 8 & 15))
            out[place + 3 * BLOCK // 4] += np.uint16(factor * np.uint16(four >> 12))


@inner
def _sum_planes(
    planes: Planes, weights: F32, order: I32, levels: I32, spare: U8, sums: U16
) -> tuple[float, float, float]:
    """Each row's weighted count of the heaviest planes that agree with the query's signs. No sum passes 65,535.

    Returns the factor and the offset that turn a sum into an estimate, and that estimate's standard error.
    """
    _sort_planes(weights, order, levels)
    used = _GROUP * round(PLANES_PER_DIMENSION * len(weights) / 2 / _GROUP)
    total, missed, weighed = 1e-30, 0.0, 0
    for at in range(len(weights)):
        size = abs(weights[order[at]])
        total += size if at < used else 0
        missed += size * size * ((at >= used) + _ROUNDING * (2 * order[at] >= len(weights)))
    unit = total / (65535 - used)
    for row in range(planes[1] // _BYTES * BLOCK):
        sums[row] = 0
    for group in range(used // _GROUP):
        mean = 0.0
        for at in range(group * _GROUP, (group + 1) * _GROUP):
            mean += abs(weights[order[at]]) * (1 / _GROUP)
        weight = round(mean / unit)
        for at in range(group * _GROUP, (group + 1) * _GROUP):
            missed += (abs(weights[order[at]]) - weight * unit) ** 2
        _add_group(planes, weights, order, group * _GROUP, weight, spare, sums)
        weighed += weight * _GROUP
    return 2 * unit, -weighed * unit, np.sqrt(missed)


@inner
def _push(best: F32, value: float) -> None:
    """Replace the least entry of a binary min-heap."""
    at = 0
    while 2 * at + 1 < len(best):
        child = 2 * at + 1 + (2 * at + 2 < len(best) and best[2 * at + 2] < best[2 * at + 1])
        if best[child] >= value:
            break
        best[at], at = best[child], child
    best[at] = value


@inner
def _weigh(segment: Any, query: F32, weights: F32) -> tuple[float, float]:
    """Split the query into a share of the centre and a rest, which sets the weight of each plane.

    Returns that share, and what the score of every row starts from.
    """
    centre, spread = pointer(segment["centre"], np.float32), pointer(segment["spread"], np.float32)
    shift, energy, rests = 0.0, 1e-30, 0.0
    for at in range(len(query)):
        shift, energy = shift + query[at] * centre[at], energy + centre[at] * centre[at]
    share = 1.0 if segment["l2"] else shift / energy
    for at in range(len(query)):
        rest = query[at] - share * centre[at]
        weights[len(query) + at] = (1 + segment["l2"]) * rest * spread[at]
        weights[at], rests = 2 * weights[len(query) + at], rests + rest * rest
    return share, -rests if segment["l2"] else shift


@inner
def _collect(segment: Any, terms: Any, by_document: int, sums: U16, spare: U8, best: F32, out: Any, size: int) -> int:
    """Append the allowed rows whose bound reaches the least of `best`. A document is pushed on that only once."""
    factor, offset, margin = np.float32(terms[0]), np.float32(terms[1]), np.float32(MARGIN * terms[2])
    share, shift, (addresses, rows, bounds) = np.float32(terms[3]), np.float32(terms[4]), out
    documents, allowed = pointer(segment["documents"], np.uint32), pointer(segment["allowed"], np.uint8)
    marks, pushed = pointer(address_of(spare), np.uint8), -1
    for start in range(0, segment["rows"], 256):
        counted, least = pointer(address_of(sums) + 2 * start, np.uint16), best[0] - shift
        scales = pointer(segment["scale"] + 4 * start, np.float32)
        alongs = pointer(segment["along"] + 4 * start, np.float32)
        for at in range(256):
            lifted = factor * np.float32(counted[at]) + (offset + margin)
            marks[at] = scales[at] * lifted + share * alongs[at] >= least
        for word in range(4):
            reached = at_least(marks, 64 * word, 1)
            while reached:
                at = 64 * word + trailing_zeros(reached)
                reached, row = reached & (reached - 1), start + at
                if row >= segment["rows"]:
                    return size
                document = i64(documents[row]) if segment["documents"] else row
                if segment["allowed"] and not allowed[document >> 3] >> (document & 7) & 1:
                    continue
                estimate = scales[at] * (factor * np.float32(counted[at]) + offset) + share * alongs[at] + shift
                addresses[size], rows[size] = segment["number"] << 16 | document, row
                bounds[size], size = estimate + margin * scales[at], size + 1
                if estimate > best[0] and (document != pushed or not by_document):
                    _push(best, estimate)
                    pushed = document
    return size


@kernel
def scan_planes(
    table: U8,
    query: F32,
    by_document: int,
    best: F32,
    weights: F32,
    order: I32,
    levels: I32,
    spare: U8,
    sums: U16,
    addresses: I64,
    rows: I64,
    bounds: F32,
) -> int:
    """The candidates of the segments in `table`. `best` is a min-heap, with an estimate for each wanted result."""
    segments, size = records(address_of(table), SEGMENT), 0
    for at in range(len(table) // _SEGMENT_BYTES):
        segment = segments[at]
        share, shift = _weigh(segment, query, weights)
        factor, offset, error = _sum_planes((segment["planes"], segment["stride"]), weights, order, levels, spare, sums)
        terms = (factor, offset, error, share, shift)
        size = _collect(segment, terms, by_document, sums, spare, best, (addresses, rows, bounds), size)
    return size
