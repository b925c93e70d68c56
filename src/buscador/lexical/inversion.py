"""Kernels that turn numbered words into a block's lexicon and postings, by a counting sort."""

import numpy as np

from buscador.kernels import I32, I64, U8, U16, U32, inline, kernel
from buscador.kernels.primitives import Pointer, address_of, count_ones, i64, pointer, prefetch, scramble, shift_right
from buscador.lexical.layout import (
    CODES,
    SKIP_BITS,
    TITLE_WEIGHT,
    Forms,
    Pairs,
    Terms,
    bitmap_offset,
    is_dense,
    key_hash,
    next_offset,
    plane_count,
)
from buscador.storage.ids import compare

# An occurrence is one integer: document (16 bits), whether in the body (1), position (26), form within its term (20).
FORM_BITS, BODY_BIT, DOCUMENT_SHIFT = 20, 46, 47
STOP_MARK = ord("!")


@kernel
def count_words(numbers: U32, firsts: I64, languages: U8, words: int, counts: I32) -> None:
    """Make each token's number stand for a word in its document's language, and count them."""
    tally = pointer(address_of(counts), np.int32)
    for string in range(len(firsts) - 1):
        base = i64(languages[string % len(languages)]) * words
        tokens = pointer(address_of(numbers) + 4 * firsts[string], np.uint32)
        for at in range(firsts[string + 1] - firsts[string]):
            tokens[at] += base
            tally[tokens[at]] += 1


@kernel
def build_lexicon(
    lines: U8, ends: I64, order: I64, used: I64, counts: I32, keys: U8, terms: Terms, forms: Forms, entries: I64
) -> int:
    """Walk the words' keys in sorted `order`, numbering distinct terms and forms. Returns the number of terms.

    A word's entry gets its term, whether that is a stop word, and its form. A term's `count` gets its occurrences.
    """
    term = form = -1
    size = last = last_size = 0
    for line in order:
        start, length = address_of(lines) + ends[line], ends[line + 1] - ends[line]
        if compare(start, length, last, last_size):
            text, split = pointer(start, np.uint8), 0
            while text[split]:
                split += 1
            form += 1
            if term < 0 or compare(start, split, last, i64(terms[term]["key_size"])):
                term += 1
                terms[term]["key"], terms[term]["key_size"], terms[term]["first_form"] = size, split, form
            forms[form]["start"], forms[form]["size"] = size + split + 1, length - split - 2
            for at in range(length):
                keys[size + at] = text[at]
            size, last, last_size = size + length, start, length
        terms[term]["count"] += counts[used[line]]
        stop = i64(lines[ends[line] + 2] == STOP_MARK)
        entries[used[line]] = term << 32 | stop << FORM_BITS | form - i64(terms[term]["first_form"])
    terms[term + 1]["key"], terms[term + 1]["first_form"] = size, form + 1
    return term + 1


@kernel
def fill_slots(keys: U8, terms: Terms, slots: U32) -> None:
    for term in range(len(terms) - 1):
        slot = key_hash(address_of(keys) + i64(terms[term]["key"]), i64(terms[term]["key_size"]))
        while slots[slot & len(slots) - 1]:
            slot += 1
        slots[slot & len(slots) - 1] = term + 1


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
def place_postings(occurrences: I64, ends: U32, documents: int, terms: Terms) -> None:
    """Count each term's documents, and lay its postings and skips out."""
    start = offset = skips = 0
    for term in range(len(terms) - 1):
        own, count = pointer(address_of(occurrences) + 8 * start, np.int64), 1
        for at in range(1, i64(ends[term]) - start):
            count += i64((own[at] ^ own[at - 1]) >> DOCUMENT_SHIFT != 0)
        terms[term]["count"], terms[term]["postings"], terms[term]["skips"] = count, offset, skips
        offset = next_offset(offset, count, i64(terms[term + 1]["first_form"] - terms[term]["first_form"]), documents)
        start, skips = i64(ends[term]), skips + ((count - 1) >> SKIP_BITS) + 1
    terms[-1]["postings"], terms[-1]["skips"] = offset, skips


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
    terms: Terms,
    postings: U16,
    positions: U8,
    skips: U32,
    table: U32,
    pairs: Pairs,
    usual_codes: U32,
) -> int:
    """Write documents, codes, planes and positions. Returns the positions' size, or -1 if the codes run out.

    `usual_codes` remembers, plus one, each document's code for a word that it has once, in the body.
    """
    source, target = pointer(address_of(occurrences), np.int64), pointer(address_of(positions), np.uint8)
    at = size = known = 0
    for term in range(len(terms) - 1):
        count, end = i64(terms[term]["count"]), i64(ends[term])
        words = pointer(address_of(postings) + 2 * i64(terms[term]["postings"]), np.uint16)
        planes = pointer(address_of(words) + 4 * count, np.uint8)
        several = plane_count(i64(terms[term + 1]["first_form"] - terms[term]["first_form"]))
        for posting in range(count):
            if posting & (1 << SKIP_BITS) - 1 == 0:
                skips[i64(terms[term]["skips"]) + (posting >> SKIP_BITS)] = size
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
def finish_postings(ranks: U16, documents: int, terms: Terms, forms: Forms, postings: U16) -> None:
    """Renumber the codes by impact, note each term's best, count its forms' documents, and write its bitmap."""
    for term in range(len(terms) - 1):
        count, offset, first = i64(terms[term]["count"]), i64(terms[term]["postings"]), i64(terms[term]["first_form"])
        form_count = i64(terms[term + 1]["first_form"]) - first
        words, best = pointer(address_of(postings) + 2 * offset, np.uint16), 0
        for at in range(count, 2 * count):
            words[at] = ranks[words[at]]
            best = max(best, i64(words[at]))
        terms[term]["best_code"] = best
        forms[first]["count"] = count
        for form in range(form_count if form_count > 1 else 0):
            plane, having = pointer(address_of(words) + (4 + (form >> 3)) * count, np.uint8), 0
            for at in range(count):
                having += i64(plane[at]) >> (form & 7) & 1
            forms[first + form]["count"] = having
        if is_dense(count, documents):
            bitmap = pointer(address_of(postings) + 2 * bitmap_offset(offset, count, form_count), np.int64)
            width = (documents + 63) >> 6
            before = pointer(address_of(bitmap) + 8 * width, np.uint16)
            for at in range(count):
                bitmap[words[at] >> 6] |= 1 << (i64(words[at]) & 63)
            at = 0
            for word in range(width):
                before[word] = at
                at += count_ones(bitmap[word])
