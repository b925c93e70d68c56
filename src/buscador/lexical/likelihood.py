"""Query likelihood with Dirichlet smoothing, over all of a block's matches.

A word adds `ln(1 + tf / (mu * p)) + ln(mu / (length + mu))`, where p is its share of the collection. That is the
log likelihood less a constant of the query. A document without the exact form has its tf cut by the form's share.
"""

import math
from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.kernels.primitives import i64, pointer, records
from buscador.lexical.layout import BLOCK, PAIR, TITLE_WEIGHT
from buscador.lexical.lookup import FIRST
from buscador.lexical.postings import codes_of, has, has_form
from buscador.lexical.scorers import FORM_SHARE
from buscador.storage.addresses import BITMAP_WORDS


@inline
def _weighted_tf(block: Any, postings: Any, at: int) -> int:
    pair = records(block["pairs"], PAIR)[codes_of(postings)[at]]
    return i64(pair["tf"]) + (TITLE_WEIGHT - 1) * i64(pair["title_tf"])


@inner
def count_occurrences(model: Any, lines: Any, count: int, lists: Any) -> None:
    """Each line's frequency in the live documents."""
    for number in range(model["block_count"]):
        block = records(model["blocks"], BLOCK)[number]
        live = pointer(model["live"] + 8 * BITMAP_WORDS * number, np.int64)
        for line in range(count):
            postings, total = lists[number * count + line], 0
            for at in range(postings["count"]):
                total += has(live, i64(pointer(postings["documents"], np.uint16)[at])) * _weighted_tf(
                    block, postings, at
                )
            lines[line]["cf"] += total


@inner
def weigh_likelihood(work: Any, model: Any, lines: Any, count: int) -> float:
    """`plain` becomes the word's boost, and `exact` its 1 / (mu * p). Returns the width of the range of scores."""
    reach, boosts, words, counted = math.log1p((1 + model["length"]) / model["mu"]), 0.0, 0.0, False
    for at in range(count):
        line = lines[at]
        line["plain"], line["exact"] = line["boost"], max(model["length"], 1) / (model["mu"] * max(line["cf"], 1))
        boosts += line["boost"]
        counted = counted and line["role"] != FIRST
        if line["boost"] and not counted:
            words, counted = words + line["boost"], True
    work["length_weight"], work["offset"] = words, words * reach
    return words * reach + boosts * (reach + math.log(1 << 28))


@inner
def score_likelihood(work: Any, model: Any, block: Any, lines: Any, lists: Any, count: int) -> None:
    """Fill in the scores of `count` candidates."""
    sums, candidates = pointer(work["sums"], np.int32), pointer(work["candidates"], np.uint16)
    for number in range(work["line_count"]):
        line, postings, last, value = lines[number], lists[number], -1.0, 0
        for at in range(postings["count"] if line["plain"] else 0):
            tf = _weighted_tf(block, postings, at) * (1.0 if has_form(postings, at) else 1 - FORM_SHARE)
            if tf != last:
                last, value = tf, int(work["scale"] * line["plain"] * math.log1p(tf * line["exact"]))
            sums[pointer(postings["documents"], np.uint16)[at]] += value
    for at in range(count):
        shortness = math.log1p(pointer(block["lengths"], np.uint32)[candidates[at]] / model["mu"])
        prior = int(work["scale"] * (work["offset"] - work["length_weight"] * shortness))
        pointer(work["scores"], np.int32)[at] = sums[candidates[at]] + prior
    for document in range(block["documents"]):
        sums[document] = 0
