"""The ranking formulas: what weighs a query's lines, and the tables that score postings.

BM25 is `idf * tf / (tf + k1 * (1 - b + b * length / average))`, with `idf = ln(1 + (N - df + 0.5) / (df + 0.5))`.
A fifth of a word's weight comes from its exact form: that share has the form's idf, and needs the form.
"""

import math
from typing import Any

import numpy as np

from buscador.kernels import inline, inner
from buscador.lexical.layout import TITLE_WEIGHT
from buscador.lexical.lookup import FIRST, WITH_ENYE

# WEIGHTED takes each word's boost as its whole weight.
BM25, WEIGHTED, LIKELIHOOD = range(3)
K1, B, MU = 1.2, 0.75, 300.0
FORM_SHARE = 0.2
# What an ñ counts for when the word as typed, with its n, is in the collection too.
ENYE_SHARE = 0.01


def bm25_impacts(pairs: np.ndarray, average_length: float, k1: float, b: float) -> np.ndarray:
    tf = pairs["tf"] + (TITLE_WEIGHT - 1.0) * pairs["title_tf"]
    return (tf / (tf + k1 * (1 - b + b * (pairs["length"] / (average_length or 1.0))))).astype(np.float32)


def tfidf_tf(tf: Any, sublinear: bool) -> Any:
    return 1 + np.log10(np.maximum(tf, 1)) if sublinear else tf


@inline
def bm25_idf(df: int, documents: int) -> float:
    return math.log1p((documents - df + 0.5) / (df + 0.5))


@inner
def pool_statistics(lines: Any, count: int) -> None:
    """Give the lines of a word one set of statistics: a word isn't rare for being rare in one of its languages."""
    first = 0
    while first < count:
        end = first + 1
        while end < count and lines[end]["role"] != FIRST:
            end += 1
        typed = 0
        for at in range(first, end):
            typed += lines[at]["form_df"] if lines[at]["role"] != WITH_ENYE else 0
        df = form_df = cf = 0
        for at in range(first, end):
            line = lines[at]
            if line["role"] == WITH_ENYE and typed:
                line["boost"] *= ENYE_SHARE
            else:
                df, form_df, cf = df + line["df"], form_df + line["form_df"], cf + line["cf"]
        for at in range(first, end):
            line = lines[at]
            # A line with no live document takes no part in the scale either.
            line["boost"] *= line["df"] > 0
            line["df"], line["form_df"], line["cf"] = df, form_df, cf
        first = end


@inner
def weigh_bm25(lines: Any, count: int, documents: int) -> float:
    """Returns a score that no document passes."""
    ceiling = 0.0
    for at in range(count):
        line = lines[at]
        line["plain"] = line["exact"] = (
            line["boost"] * (1 - FORM_SHARE) * bm25_idf(min(line["df"], documents), documents)
        )
        if line["form_df"]:
            line["exact"] += line["boost"] * FORM_SHARE * bm25_idf(min(line["form_df"], documents), documents)
        ceiling += line["exact"]
    return ceiling
