"""TF-IDF cosine: tf x log10(N / df) on both sides, over stems. Stop words weigh nothing."""

import math
from collections.abc import Sequence

import numpy as np

from buscador.lexical.block import Block
from buscador.lexical.layout import TERM_SHIFT
from buscador.lexical.lexicon import Lexicon
from buscador.lexical.plan import Plan
from buscador.lexical.scorers import ENYE_SHARE, tfidf_tf
from buscador.lexical.statistics import LOOKUPS_AT_ONCE, add_squares, bound_terms, collection_dfs
from buscador.lexical.workspace import LINE, LIST
from buscador.storage.part import Arrays
from buscador.text.analysis import stop_term


def tfidf_tables(blocks: Sequence[Block], lexicon: Lexicon, sublinear: bool) -> Arrays:
    """For block n: `n.impacts` by code, `n.norms` (one over each document's length) and `n.term_bounds`."""
    tables: dict[str, np.ndarray] = {}
    lines, lists = np.empty(LOOKUPS_AT_ONCE, LINE), np.empty(LOOKUPS_AT_ONCE * len(lexicon.blocks), LIST)
    for number, block in enumerate(blocks):
        terms, postings = block.arrays["lexicon"], block.arrays["postings"]
        dfs, squares = np.zeros((len(terms) >> TERM_SHIFT) + 1, np.int64), np.zeros(len(block.arrays["lengths"]))
        collection_dfs(lexicon.table, terms, lines, lists, dfs)
        idfs = np.log10(np.divide(lexicon.documents, dfs, out=np.ones(len(dfs)), where=dfs > 0))
        impacts = tfidf_tf(block.arrays["pairs"]["tf"], sublinear).astype(np.float32)
        add_squares(terms, postings, idfs, impacts, squares)
        norms = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0).astype(np.float32)
        bounds = np.zeros(len(dfs), np.float32)
        bound_terms(terms, postings, impacts, norms, bounds)
        tables |= {f"{number}.impacts": impacts, f"{number}.norms": norms, f"{number}.term_bounds": bounds}
    return tables


def weigh_tfidf(lexicon: Lexicon, plan: Plan, sublinear: bool) -> None:
    """Turn a plan's boosts into whole weights, each term's on its first line."""
    lines, boosts, documents = plan.lines, plan.boosts, lexicon.documents
    dfs, form_dfs = lexicon.frequencies(lines)
    # For each term: its first line, its count in the query, and what its spelling counts for.
    terms: dict[str, tuple[int, float, float]] = {}
    for _, first, count, _ in plan.words:
        own = range(first, first + count)
        typed = count > 1 and any(form_dfs[at] for at in own if lines[at][0] != "~")
        for at in own:
            if dfs[at]:
                term = lines[at].lstrip("+~").partition("\0")[0]
                share = ENYE_SHARE if typed and lines[at][0] == "~" else 1.0
                if known := terms.get(term):
                    terms[term] = known[0], known[1] + boosts[at], max(known[2], share)
                else:
                    terms[term] = at, boosts[at], share
    boosts, plan.ceiling, square = [0.0] * len(lines), 1.0, 0.0
    for term, (at, tf, share) in terms.items():
        idf = 0.0 if stop_term(term) else math.log10(documents / dfs[at])
        weight = (tfidf_tf(tf, sublinear) if tf > 1 else tf) * share * idf
        boosts[at], square = weight * idf, square + weight * weight
        if not idf and not plan.steps:
            # Only a program finds the documents that match with no weight.
            plan.steps = plan.any_word()
    length = math.sqrt(square) or 1.0
    plan.boosts = [boost / length for boost in boosts]
