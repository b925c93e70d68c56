"""Runs plans over all the blocks: looks their keys up, weighs them, and matches, scores and collects block by block.

A plan is bytes: the int64s `size`, `lines`, `steps` and `last phrase`; a float64 `ceiling`; a float64 boost for each
line; the steps of its program, if it has one (see `matching`); then its lines (see `lookup`), and padding.
"""

import math
from typing import Any

import numpy as np

from buscador.kernels import F64, I64, inner, kernel
from buscador.kernels.primitives import Pointer, address_of, count_ones, i64, pointer, prefetch, records
from buscador.lexical.collector import collect, finish, make_room, raise_threshold, score_of_rank, start_collecting
from buscador.lexical.layout import BLOCK
from buscador.lexical.likelihood import count_occurrences, score_likelihood, weigh_likelihood
from buscador.lexical.lookup import find_lists, read_lines
from buscador.lexical.matching import match_block, set_bits
from buscador.lexical.maxscore import complete_scores, find_candidates, order_terms
from buscador.lexical.phrases import has_phrase
from buscador.lexical.postings import contribution, has, open_list, prefetch_lists
from buscador.lexical.scorers import BM25, LIKELIHOOD, pool_statistics, weigh_bm25
from buscador.lexical.workspace import BUCKET_BITS, LINE, LIST, SCORE_BITS, TABLES, Model, Work
from buscador.storage.addresses import BITMAP_WORDS

HEADER_BYTES = 40
# Above this k, thresholds are guessed.
GUESSED_K = 32
LIST_BYTES = LIST.itemsize
# Each contribution is rounded up by one.
TOP_SCORE = (1 << SCORE_BITS) - (1 << 20)


@inner
def _open_plan(work: Any, model: Any, plan: int) -> int:
    """Find the plan's lists. Returns its program's address."""
    count, lines = pointer(plan, np.int64)[1], records(work["lines"], LINE)
    program, work["line_count"] = plan + HEADER_BYTES + 8 * count, count
    read_lines(program + 8 * pointer(plan, np.int64)[2], count, lines)
    find_lists(model["blocks"], model["block_count"], lines, count, records(work["lists"], LIST))
    return program


@inner
def _weigh(work: Any, model: Any, plan: int, given: int) -> None:
    """`given` is the address of the lines' counts in a larger collection, or 0."""
    count, lines, numbers = work["line_count"], records(work["lines"], LINE), pointer(plan + 32, np.float64)
    for at in range(count):
        line = lines[at]
        line["boost"] = line["plain"] = line["exact"] = numbers[1 + at]
        if given:
            counts = pointer(given + 24 * at, np.int64)
            line["df"], line["form_df"], line["cf"] = counts[0], counts[1], counts[2]
    ceiling, work["offset"] = numbers[0], 0.0
    if model["kind"] == LIKELIHOOD:
        count_occurrences(model, lines, 0 if given else count, records(work["lists"], LIST))
        pool_statistics(lines, count)
        ceiling = weigh_likelihood(work, model, lines, count)
    elif model["kind"] == BM25:
        pool_statistics(lines, count)
        ceiling = weigh_bm25(lines, count, model["documents"])
    work["scale"] = TOP_SCORE / ceiling if ceiling else 1.0
    for at in range(0 if model["kind"] == LIKELIHOOD else count):
        lines[at]["plain"] *= work["scale"]
        lines[at]["exact"] *= work["scale"]


@inner
def _first_threshold(work: Any, model: Any, allowed: int) -> int:
    """A score that k documents reach: the k-th best contribution among some postings of one heavy term."""
    count, k, lines, lists = work["line_count"], work["k"], records(work["lines"], LINE), records(work["lists"], LIST)
    chosen, weight = -1, 0.0
    for at in range(count):
        if lines[at]["df"] >= k and lines[at]["plain"] > weight:
            chosen, weight = at, lines[at]["plain"]
    start_collecting(work, 0)
    budget = 2 * k + 60 if chosen >= 0 else 0
    for number in range(model["block_count"]):
        if budget <= 0:
            break
        postings, bitmap = lists[number * count + chosen], pointer(allowed + 8 * BITMAP_WORDS * number, np.int64)
        opened = open_list(work, lines[chosen], postings, records(model["tables"], TABLES)[number])
        for at in range(postings["count"]):
            document = i64(pointer(postings["documents"], np.uint16)[at])
            if has(bitmap, document):
                collect(work, contribution(opened, at, document), 0)
                work["count"], budget = 0, budget - 1
                if not budget:
                    break
    return score_of_rank(work, k)


@inner
def _search_block(
    work: Any, model: Any, number: int, allowed: Pointer, program: int, end: int, phrase: int, threshold: int
) -> None:
    """Collect the block's documents that reach `threshold`. A last `phrase` is checked only for those."""
    block, tables = records(model["blocks"], BLOCK)[number], records(model["tables"], TABLES)[number]
    lines, lists = records(work["lines"], LINE), records(work["lists"] + LIST_BYTES * number * work["line_count"], LIST)
    candidates, scores = pointer(work["candidates"], np.uint16), pointer(work["scores"], np.int32)
    documents, added, count, terms, rest = block["documents"], 0, 0, 1, threshold
    if model["kind"] != LIKELIHOOD:
        terms, rest = order_terms(work, lines, lists, tables)
    if rest < threshold or not (terms or program < end):
        return
    if program < end:
        count = match_block(work, block, number, lists, allowed, program, end)
    if model["kind"] == LIKELIHOOD:
        if count:
            score_likelihood(work, model, block, lines, lists, count)
    else:
        if program == end or (threshold and 16 * count > documents):
            if program < end:
                allowed = pointer(work["bitmap"], np.int64)
                set_bits(allowed, documents, work["candidates"], count, count > 0)
            added, count = find_candidates(work, lines, lists, tables, documents, allowed, terms, rest, threshold)
        else:
            for at in range(count):
                scores[at] = 0
        count = complete_scores(work, lines, lists, tables, documents, added, terms, count, threshold)
    if work["count"] + count > work["capacity"]:
        make_room(work, model)
    # With no term to tell them apart, the last k documents have the largest ids.
    room, id_offsets = count if terms else work["k"], pointer(model["ids"], np.int64)[2 * number + 1]
    for at in range(count - 1, -1, -1):
        score, document = i64(scores[at]), i64(candidates[at])
        if (
            score >= max(threshold, work["threshold"])
            and has(allowed, document)
            and (not phrase or has_phrase(work, block, lists, phrase, document))
        ):
            collect(work, score, number << 16 | document)
            prefetch(id_offsets + 4 * document)
            room -= 1
            if not room:
                break
            if not work["count"] & 15:
                raise_threshold(work)
    raise_threshold(work)


@inner
def _search(work: Any, model: Any, plan: int, statistics: int, allowed: int) -> int:
    """The threshold that prunes a block may be a guess at the final one, from the share of documents seen so far.

    The result stands if k documents reach every guess. If not, the search runs again from what it found, unguessed.
    """
    program = _open_plan(work, model, plan)
    _weigh(work, model, plan, statistics)
    header, blocks, k = pointer(plan, np.int64), records(model["blocks"], BLOCK), work["k"]
    phrase = program + 8 * header[3] if header[3] else 0
    end = phrase if phrase else program + 8 * header[2]
    start = (
        _first_threshold(work, model, allowed)
        if program == end and not (k > GUESSED_K and model["block_count"] > 2)
        else 0
    )
    total = 0
    for number in range(model["block_count"]):
        total += blocks[number]["documents"]
    for guessing in range(1, -1, -1):
        start_collecting(work, start)
        seen = highest = 0
        for number in range(model["block_count"]):
            expected = k * seen / total
            rank = int(1.2 * expected + 3 * math.sqrt(expected)) + 4
            threshold = score_of_rank(work, rank) if guessing and rank < k and k > GUESSED_K else work["threshold"]
            bitmap = pointer(allowed + 8 * BITMAP_WORDS * number, np.int64)
            if number + 1 < model["block_count"]:
                following = work["lists"] + LIST_BYTES * (number + 1) * work["line_count"]
                prefetch_lists(records(following, LIST), work["line_count"])
            _search_block(work, model, number, bitmap, program, end, phrase, threshold)
            seen, highest = seen + blocks[number]["documents"], max(highest, threshold)
        start = work["threshold"]
        if highest <= start:
            break
    return finish(work, model)


@inner
def _is_selective(model: Any, allowed: I64) -> bool:
    """Whether so few documents are allowed that it pays to ask before scoring one. A sample tells."""
    if address_of(allowed) == model["live"] or not model["block_count"]:
        return False
    words, passed = (records(model["blocks"], BLOCK)[0]["documents"] + 63) >> 6, 0
    for at in range(16):
        passed += count_ones(pointer(address_of(allowed), np.int64)[at * words >> 4])
    return passed < 16 * 64 // 4


@kernel
def top_k(
    models: Model,
    works: Work,
    plans: bytes,
    statistics: I64,
    allowed: I64,
    k: int,
    addresses: I64,
    scores: F64,
    ends: I64,
) -> int:
    """Run each plan, and write its hits after the last one's. `ends` gets where each one's stop, unless it is empty."""
    work, model, plan, size, query = works[0], models[0], address_of(plans), 0, 0
    given = address_of(statistics) if len(statistics) else 0
    work["selective"] = _is_selective(model, allowed)
    work["k"], work["shift"] = k, SCORE_BITS - (BUCKET_BITS if k > GUESSED_K else 8)
    while plan < address_of(plans) + len(plans):
        for at in range(_search(work, model, plan, given, address_of(allowed))):
            entry = pointer(work["entries"], np.int64)[at]
            addresses[size], scores[size] = entry & 0xFFFFFFFF, (entry >> 32) / work["scale"] - work["offset"]
            size += 1
        if len(ends):
            ends[query] = size
        given += 24 * work["line_count"] if given else 0
        plan, query = plan + pointer(plan, np.int64)[0], query + 1
    return size


@kernel
def count_lines(models: Model, works: Work, plans: bytes, counts: I64) -> None:
    """Write the documents, the documents with the form, and the occurrences of each line of each plan."""
    work, model, plan, size = works[0], models[0], address_of(plans), 0
    while plan < address_of(plans) + len(plans):
        _open_plan(work, model, plan)
        lines, count = records(work["lines"], LINE), work["line_count"]
        count_occurrences(model, lines, count if model["kind"] == LIKELIHOOD else 0, records(work["lists"], LIST))
        for at in range(count):
            counts[size], counts[size + 1], counts[size + 2] = lines[at]["df"], lines[at]["form_df"], lines[at]["cf"]
            size += 3
        plan += pointer(plan, np.int64)[0]


@kernel
def match_all(models: Model, works: Work, plan: bytes, allowed: I64, matches: I64) -> None:
    """Set a bitmap's bits for the documents that pass a plan's program."""
    work, model = works[0], models[0]
    program = _open_plan(work, model, address_of(plan))
    end = program + 8 * pointer(address_of(plan), np.int64)[2]
    for number in range(model["block_count"]):
        block, offset = records(model["blocks"], BLOCK)[number], 8 * BITMAP_WORDS * number
        lists = records(work["lists"] + LIST_BYTES * number * work["line_count"], LIST)
        count = match_block(work, block, number, lists, pointer(address_of(allowed) + offset, np.int64), program, end)
        set_bits(
            pointer(address_of(matches) + offset, np.int64), block["documents"], work["candidates"], count, count > 0
        )
