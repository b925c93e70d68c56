"""Kernels that turn numbered words into a block's lexicon and postings, by a counting sort."""

import numpy as np

from buscador.kernels import I32, I64, U8, U16, U32, inline, kernel
from buscador.kernels.primitives import (
    Pointer,
    address_of,
    count_ones,
    i64,
    load64,
    pointer,
    prefetch,
    scramble,
    shift_right,
    store64,
)
from buscador.lexical.layout import (
    CODES,
    FORM_BYTES,
    SKIP_BITS,
    STEM_AT,
    TERM_BYTES,
    TITLE_WEIGHT,
    Pairs,
    bitmap_offset,
    first_form,
    form_at,
    home_slot,
    is_dense,
    list_end,
    next_form,
    skips_offset,
    term_at,
    term_hash,
)
from buscador.storage.ids import compare

# An occurrence is one integer: document (16 bits), whether in the body (1), position (26), form within its term (20).
FORM_BITS, BODY_BIT, DOCUMENT_SHIFT = 20, 46, 47
STOP_MARK = ord("!")


@kernel
def hash_keys(keys: U8, starts: I64, digests: I64, sizes: U16) -> None:
    """The hash of each key's term, and its term's and form's sizes."""
    for at in range(len(starts)):
        prefetch(address_of(keys) + starts[min(at + 8, len(starts) - 1)])
        text, split = pointer(address_of(keys) + starts[at], np.uint8), STEM_AT
        while text[split]:
            split += 1
        end = split
        while text[end] != 0x0A:
            end += 1
        digests[at], sizes[at] = term_hash(address_of(text), split), split << 8 | end - split - 1


@inline
def _copy(source: int, size: int, target: int) -> None:
    for at in range(0, size, 8):
        store64(target + at, load64(source + at))


@inline
def _place_form(term: int, text: int, size: int, end: int) -> tuple[int, int]:
    """A form's place among its term's, and the lexicon's new end. The term is the last one."""
    stem, typed, kept = pointer(term + TERM_BYTES + STEM_AT, np.uint8), pointer(text, np.uint8), 0
    while kept < min(size, i64(term_at(term)["size"]) - STEM_AT) and stem[kept] == typed[kept]:
        kept += 1
    form, count = first_form(term), i64(term_at(term)["forms"])
    for place in range(count):
        known = form_at(form)
        if known["kept"] == kept and not compare(form + FORM_BYTES, i64(known["size"]), text + kept, size - kept):
            return place, end
        form = next_form(form)
    new = form_at(end)
    new["count"], new["kept"], new["size"] = 0, kept, size - kept
    term_at(term)["forms"] = count + 1
    _copy(text + kept, size - kept, end + FORM_BYTES)
    return count, next_form(end)


@kernel
def build_lexicon(
    keys: U8,
    starts: I64,
    digests: I64,
    sizes: U16,
    used: I64,
    counts: I32,
    lexicon: U8,
    offsets: U32,
    totals: U32,
    entries: I64,
) -> int:
    """Write the terms of some keys, which are sorted by hash. Returns how many there are.

    Each term gets its offset, its hash moved up in `digests`, and the total of its occurrences. Each used word's entry
    gets its term, whether that is a stop word, and its form.
    """
    terms, end = 0, address_of(lexicon)
    for first in range(len(starts)):
        prefetch(address_of(keys) + starts[min(first + 8, len(starts) - 1)])
        prefetch(address_of(entries) + 8 * used[min(first + 8, len(starts) - 1)])
        if not starts[first]:
            continue
        term, size, at, hashed = end, i64(sizes[first]) >> 8, first, digests[first]
        term_at(term)["forms"], term_at(term)["size"], offsets[terms] = 0, size, term - address_of(lexicon)
        _copy(address_of(keys) + starts[first], size, term + TERM_BYTES)
        end, stop = first_form(term), i64(keys[starts[first] + 2] == STOP_MARK)
        while at < len(starts) and digests[at] == hashed:
            key = address_of(keys) + starts[at]
            if starts[at] and not compare(key, i64(sizes[at]) >> 8, term + TERM_BYTES, size):
                place, end = _place_form(term, key + size + 1, i64(sizes[at]) & 0xFF, end)
                entries[used[at]], starts[at] = terms << 32 | stop << FORM_BITS | place, 0
                totals[terms] += counts[at]
            at += 1
        digests[terms], terms = hashed, terms + 1
    offsets[terms] = end - address_of(lexicon)
    return terms


@kernel
def fill_slots(digests: I64, offsets: U32, slot_count: int, slots: U32) -> int:
    """Hashes ascend, so each term takes its home slot or the next free one. Returns the last slot taken."""
    slot = -1
    for term in range(len(digests)):
        slot = max(slot + 1, home_slot(digests[term], slot_count))
        slots[slot] = offsets[term] + 1
    return slot


@kernel
def sort_occurrences(numbers: U32, firsts: I64, entries: I64, cursors: U32, occurrences: I64, lengths: U32) -> None:
    """Scatter each token to its term's range, which `cursors` starts. Within a term, occurrences ascend."""
    target = pointer(address_of(occurrences), np.int64)
    for document in range(len(lengths)):
        for body in range(2):
            string = body * len(lengths) + document
            tokens = pointer(address_of(numbers) + 4 * firsts[string], np.uint32)
            head, words = document << DOCUMENT_SHIFT | body << BODY_BIT, 0
            for at in range(firsts[string + 1] - firsts[string]):
                entry = entries[tokens[at]]
                term = np.uint32(entry >> 32)
                place = cursors[term]
                cursors[term] = place + 1
                target[place] = head | at << FORM_BITS | entry & (1 << FORM_BITS) - 1
                prefetch(address_of(target) + 8 * i64(place) + 64)
                words += ~entry >> FORM_BITS & 1
            lengths[document] += words if body else words * TITLE_WEIGHT


@kernel
def place_postings(occurrences: I64, ends: U32, documents: int, lexicon: U8, offsets: U32) -> int:
    """Count each term's documents, and give it room in the postings. Returns their size."""
    start = size = 0
    for number in range(len(ends)):
        own, count = pointer(address_of(occurrences) + 8 * start, np.int64), 1
        for at in range(1, i64(ends[number]) - start):
            count += i64((own[at] ^ own[at - 1]) >> DOCUMENT_SHIFT != 0)
        term, start = term_at(address_of(lexicon) + i64(offsets[number])), i64(ends[number])
        term["count"], term["postings"] = count, size
        size = bitmap_offset(term) + 5 * ((documents + 63) >> 6) if is_dense(count, documents) else list_end(term)
    return size


@inline
def _pair_code(tf: int, title_tf: int, length: int, table: Pointer, pairs: Pairs, known: int) -> int:
    """The pair's code, which is `known` if it is new."""
    slot = shift_right(scramble(length << 32 ^ title_tf << 16 ^ tf), 47)
    while table[slot]:
        pair = pairs[table[slot] - 1]
        if pair["tf"] == tf and pair["length"] == length and pair["title_tf"] == title_tf:
            return i64(table[slot]) - 1
        slot = slot + 1 & 2 * CODES - 1
    pairs[known]["tf"], pairs[known]["title_tf"], pairs[known]["length"] = tf, title_tf, length
    table[slot] = known + 1
    return known


@kernel
def write_postings(
    occurrences: I64,
    ends: U32,
    lengths: U32,
    lexicon: U8,
    offsets: U32,
    postings: U16,
    positions: U8,
    table: U32,
    pairs: Pairs,
    usual_codes: U32,
) -> int:
    """Write documents, codes, planes, skips and positions. Returns the positions' size, or -1 if the codes run out.

    `usual_codes` remembers, plus one, each document's code for a word that it has once, in the body.
    """
    source, target = pointer(address_of(occurrences), np.int64), pointer(address_of(positions), np.uint8)
    at = size = known = 0
    for number in range(len(ends)):
        term, end = term_at(address_of(lexicon) + i64(offsets[number])), i64(ends[number])
        count, several, term["positions"] = i64(term["count"]), term["forms"] > 1, size
        words = pointer(address_of(postings) + 2 * i64(term["postings"]), np.uint16)
        planes = pointer(address_of(words) + 4 * count, np.uint8)
        skips = pointer(address_of(words) + 2 * skips_offset(count, i64(term["forms"])), np.uint32)
        for posting in range(count):
            if posting and posting & (1 << SKIP_BITS) - 1 == 0:
                skips[(posting >> SKIP_BITS) - 1] = size
            document, first, in_body = source[at] >> DOCUMENT_SHIFT & 0xFFFF, at, 0
            while True:
                form, place = source[at] & (1 << FORM_BITS) - 1, source[at] >> FORM_BITS & (1 << 26) - 1
                if several:
                    planes[(form >> 3) * count + posting] |= 1 << (form & 7)
                while place >= 0x80:
                    target[size], size, place = place | 0x80, size + 1, place >> 7
                target[size], size = place, size + 1
                in_body += source[at] >> BODY_BIT & 1
                at += 1
                if at == end or source[at] >> DOCUMENT_SHIFT != document:
                    break
            usual = at - first == 1 and in_body == 1
            code = i64(usual_codes[document]) - 1 if usual else -1
            if code < 0:
                slots = pointer(address_of(table), np.uint32)
                code = _pair_code(at - first, at - first - in_body, i64(lengths[document]), slots, pairs, known)
                if code == CODES:
                    return -1
                known = max(known, code + 1)
                if usual:
                    usual_codes[document] = code + 1
            words[posting], words[count + posting] = document, code
    return size


@kernel
def finish_postings(ranks: U16, documents: int, lexicon: U8, offsets: U32, postings: U16) -> None:
    """Renumber the codes by impact, note each term's best, count its forms' documents, and write its bitmap."""
    for offset in offsets:
        term, form = term_at(address_of(lexicon) + i64(offset)), first_form(address_of(lexicon) + i64(offset))
        count, words, best = i64(term["count"]), pointer(address_of(postings) + 2 * i64(term["postings"]), np.uint16), 0
        for at in range(count, 2 * count):
            words[at] = ranks[words[at]]
            best = max(best, i64(words[at]))
        term["best_code"], form_at(form)["count"] = best, count
        for place in range(i64(term["forms"]) if term["forms"] > 1 else 0):
            plane, having = pointer(address_of(words) + (4 + (place >> 3)) * count, np.uint8), 0
            for at in range(count):
                having += i64(plane[at]) >> (place & 7) & 1
            form_at(form)["count"], form = having, next_form(form)
        if is_dense(count, documents):
            bitmap, width = pointer(address_of(postings) + 2 * bitmap_offset(term), np.int64), (documents + 63) >> 6
            for at in range(count):
                bitmap[words[at] >> 6] |= 1 << (i64(words[at]) & 63)
            before = 0
            for word in range(width):
                pointer(address_of(bitmap) + 8 * width, np.uint16)[word] = before
                before += count_ones(bitmap[word])
