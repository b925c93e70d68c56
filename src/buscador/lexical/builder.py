"""Builds a block from titles and texts. Python sees each distinct word once; kernels do the rest."""

from collections.abc import Sequence

import numpy as np

from buscador.lexical import inversion
from buscador.lexical.layout import CODES, FORM_BYTES, PAIR, TERM_BYTES
from buscador.lexical.scorers import K1, B, bm25_impacts
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings
from buscador.text.dictionary import Analysis, Dictionary
from buscador.text.interning import Tokens, tokenize
from buscador.text.tokenizer import PADDING

SLOTS_PER_TERM = 1.6


class TooVariedError(Exception):
    """The documents have more kinds of frequency and length than one block has codes for: build two."""


class BlockBuilder:
    """Many threads may build with one of these at once."""

    def __init__(self, codes: Sequence[str]) -> None:
        self._dictionary = Dictionary(codes)

    def build(self, strings: Strings, languages: np.ndarray | None = None) -> Arrays:
        """`strings` holds every document's title, then every document's text."""
        tokens, documents = tokenize(*strings), strings.size // 2
        analysis = self._dictionary.analyze(tokens, lambda n: f"{strings.at(n)} {strings.at(documents + n)}", languages)
        arrays, offsets, totals, entries = _lexicon(analysis)
        postings = _invert(tokens, entries, totals, arrays["lexicon"], offsets)
        return {**arrays, **postings, "languages": analysis.languages}


def _lexicon(analysis: Analysis) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray]:
    """The lexicon's arrays; each term's offset and occurrences; and each token number's entry."""
    count = len(analysis.used)
    digests, sizes = np.empty(count, np.int64), np.empty(count, np.uint16)
    inversion.hash_keys(analysis.keys, analysis.starts, digests, sizes)
    order = digests.argsort()
    starts, digests, sizes, used = analysis.starts[order], digests[order], sizes[order], analysis.used[order]
    lexicon = np.zeros(count * (TERM_BYTES + FORM_BYTES) + int(sizes.view(np.uint8).sum()) + 16, np.uint8)
    offsets, totals = np.empty(count + 1, np.uint32), np.zeros(count, np.uint32)
    entries, counts = np.zeros(len(analysis.counts), np.int64), analysis.counts[used]
    terms = inversion.build_lexicon(
        analysis.keys, starts, digests, sizes, used, counts, lexicon, offsets, totals, entries
    )
    lexicon, offsets = lexicon[: offsets[terms] + len(PADDING)], offsets[:terms]
    lexicon[-len(PADDING) :] = 0
    # Other bytes may look like an ñ too; the reader checks.
    tildes = np.flatnonzero(lexicon[1:] == 0xB1)
    enye = offsets[sorted({*(offsets.searchsorted(tildes[lexicon[tildes] == 0xC3], "right") - 1).tolist()})]
    homes = int(SLOTS_PER_TERM * terms) + 1
    slots = np.zeros(homes + terms + 1, np.uint32)
    slots = slots[: max(homes, inversion.fill_slots(digests[:terms], offsets, homes, slots) + 1) + 1]
    arrays: Arrays = {"lexicon": lexicon, "slots": slots, "homes": np.array([homes], np.int64), "enye": enye}
    return arrays, offsets, totals[:terms], entries


def _invert(
    tokens: Tokens, entries: np.ndarray, totals: np.ndarray, lexicon: np.ndarray, offsets: np.ndarray
) -> Arrays:
    documents = (len(tokens.firsts) - 1) // 2
    cursors = totals.cumsum(dtype=np.uint32) - totals
    occurrences, lengths = np.empty(len(tokens.numbers), np.int64), np.zeros(documents, np.uint32)
    inversion.sort_occurrences(tokens.numbers, tokens.firsts, entries, cursors, occurrences, lengths)
    # Kernels compare 64 codes at once, also at the end.
    postings = np.zeros(inversion.place_postings(occurrences, cursors, documents, lexicon, offsets) + 64, np.uint16)
    positions, pairs = np.empty(4 * len(occurrences), np.uint8), np.zeros(CODES + 1, PAIR)
    table, usual_codes = np.zeros(2 * CODES, np.uint32), np.zeros(documents, np.uint32)
    size = inversion.write_postings(
        occurrences, cursors, lengths, lexicon, offsets, postings, positions, table, pairs, usual_codes
    )
    if size < 0:
        raise TooVariedError
    pairs = pairs[: np.count_nonzero(pairs["tf"][: len(occurrences)])]
    order = bm25_impacts(pairs, lengths.mean(), K1, B).argsort(kind="stable")
    inversion.finish_postings(order.argsort().astype(np.uint16), documents, lexicon, offsets, postings)
    return {"postings": postings, "pairs": pairs[order], "positions": positions[:size], "lengths": lengths}
