"""The relevance model of RM3: the words that a ranking's best hits have in common."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from buscador.search.options import SearchOptions
from buscador.search.units import Ranking
from buscador.text.analysis import fold, language
from buscador.text.tokenizer import split_words

if TYPE_CHECKING:
    from buscador.search.engine import Engine

READ_CHARACTERS = 100_000
# Words in more of the collection than this say little about a topic, unless the collection is tiny.
COMMON_SHARE, COMMON_LEAST = 0.1, 10


def relevance_model(engine: "Engine", hits: Ranking, options: SearchOptions) -> dict[str, float]:
    """The likeliest stems, each as its commonest form, with shares that sum to 1."""
    if not len(hits.scores):
        return {}
    lexicon, codes = engine.documents.lexicon, engine.snapshot.manifest.settings["languages"]
    trust = np.exp(hits.scores - hits.scores.max()) if options.rank == "ql" else np.maximum(hits.scores, 1e-9)
    keys: dict[str, float] = {}
    for at, (address, weight) in enumerate(zip(hits.addresses.tolist(), trust.tolist(), strict=True)):
        segment, document = engine.snapshot.segments[address >> 16], address & 0xFFFF
        text = segment.texts[document]
        if hits.rows is not None and options.unit == "passage":
            text = text[segment.passages.start[hits.rows[at]] : segment.passages.end[hits.rows[at]]]
        words = Counter(split_words(f"{segment.titles[document]} {text}"[:READ_CHARACTERS]))
        key, share = language(codes[engine.language_of(address)]).key, weight / max(words.total(), 1)
        for word, count in words.items():
            if len(form := fold(word)) > 1 and form not in lexicon.stop_words and not form.isdigit():
                found = key(form)
                keys[found] = keys.get(found, 0.0) + share * count
    terms: dict[str, float] = {}
    spelling: dict[str, str] = {}
    for found, weight in sorted(keys.items(), key=_falling):
        term = found.partition("\0")[0]
        terms[term] = terms.get(term, 0.0) + weight
        spelling.setdefault(term, found)
    best = sorted(terms.items(), key=_falling)[: 8 * options.expand_terms]
    dfs = lexicon.frequencies([spelling[term] for term, _ in best])[0]
    common = max(COMMON_SHARE * lexicon.documents, COMMON_LEAST)
    best = [pair for pair, df in zip(best, dfs, strict=True) if df <= common][: options.expand_terms]
    total = sum(weight for _, weight in best)
    return {spelling[term].partition("\0")[2]: weight / total for term, weight in best} if total else {}


def _falling(item: tuple[str, float]) -> tuple[float, str]:
    return -item[1], item[0]
