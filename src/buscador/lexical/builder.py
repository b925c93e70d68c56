"""Builds a block from titles and texts. Python sees each distinct word once; kernels do the rest."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from buscador.lexical import inversion
from buscador.lexical.layout import CODES, FORM, PAIR, TERM
from buscador.lexical.scorers import K1, B, bm25_impacts
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings
from buscador.text.analysis import fold, language
from buscador.text.detection import detect_languages
from buscador.text.tokenizer import PADDING, Tokens, tokenize

REMEMBERED_WORDS = 1_000_000


class TooVariedError(Exception):
    """The documents have more kinds of frequency and length than one block has codes for: build two."""


class _Keys(dict[str, str]):
    """Each word's key in one language, remembered from block to block."""

    def __init__(self, key: Callable[[str], str]) -> None:
        self._key = key

    def __missing__(self, word: str) -> str:
        if len(self) > REMEMBERED_WORDS:
            self.clear()
        key = self[word] = self._key(fold(word))
        return key


class BlockBuilder:
    """Many threads may build with one of these at once."""

    def __init__(self, codes: Sequence[str]) -> None:
        self.codes = codes
        self._keys = [_Keys(language(code).key) for code in codes]

    def build(self, strings: Strings, languages: np.ndarray | None = None) -> Arrays:
        """`strings` holds every document's title, then every document's text."""
        documents = strings.size // 2
        tokens = tokenize(*strings)
        if languages is None:
            languages = detect_languages(
                self.codes, tokens, lambda at: f"{strings.at(at)} {strings.at(documents + at)}"
            )
        lexicon, entries = self._lexicon(tokens, languages)
        return {**lexicon, **_invert(tokens, entries, lexicon["terms"], lexicon["forms"]), "languages": languages}

    def _lexicon(self, tokens: Tokens, languages: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        words = tokens.words
        counts = np.zeros((len(self.codes), len(words)), np.int32)
        inversion.count_words(tokens.numbers, tokens.firsts, languages, len(words), counts.reshape(-1))
        lines: list[str] = []
        for keys, row in zip(self._keys, counts, strict=True):
            lines += map(keys.__getitem__, words if row.all() else map(words.__getitem__, row.nonzero()[0].tolist()))
        data = np.frombuffer("\n".join([*lines, ""]).encode() + PADDING, np.uint8)
        ends = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
        order = np.frombuffer(pc.sort_indices(Strings(data, ends).to_arrow()).buffers()[1], np.int64, len(lines))

        text, entries = np.zeros(len(data), np.uint8), np.zeros(counts.size, np.int64)
        terms, forms = np.zeros(len(lines) + 1, TERM), np.zeros(len(lines), FORM)
        flat = counts.reshape(-1)
        count = inversion.build_lexicon(data, ends, order, np.flatnonzero(flat), flat, text, terms, forms, entries)
        terms = terms[: count + 1]
        text = text[: terms[-1]["key"] + len(PADDING)]
        slots = np.zeros(1 << (2 * count).bit_length(), np.uint32)
        inversion.fill_slots(text, terms, slots)
        tildes = np.flatnonzero(text[1:] == 0xB1)
        enye = np.unique(terms["key"].searchsorted(tildes[text[tildes] == 0xC3], "right") - 1).astype(np.uint32)
        forms = forms[: terms[-1]["first_form"]]
        return {"keys": text, "terms": terms, "forms": forms, "slots": slots, "enye": enye}, entries


def _invert(tokens: Tokens, entries: np.ndarray, terms: np.ndarray, forms: np.ndarray) -> Arrays:
    documents = (len(tokens.firsts) - 1) // 2
    cursors = terms["count"].cumsum(dtype=np.uint32) - terms["count"]
    occurrences, lengths = np.empty(len(tokens.numbers), np.int64), np.zeros(documents, np.uint32)
    inversion.sort_occurrences(tokens.numbers, tokens.firsts, entries, cursors, occurrences, lengths)
    inversion.place_postings(occurrences, cursors, documents, terms)

    postings, skips = np.zeros(terms[-1]["postings"], np.uint16), np.empty(terms[-1]["skips"], np.uint32)
    positions, pairs = np.empty(4 * len(occurrences), np.uint8), np.zeros(CODES + 1, PAIR)
    table, usual_codes = np.zeros(2 * CODES, np.uint32), np.zeros(documents, np.uint32)
    size = inversion.write_postings(
        occurrences, cursors, lengths, terms, postings, positions, skips, table, pairs, usual_codes
    )
    if size < 0:
        raise TooVariedError
    pairs = pairs[: np.count_nonzero(pairs["tf"])]
    order = bm25_impacts(pairs, lengths.mean(), K1, B).argsort(kind="stable")
    inversion.finish_postings(order.argsort().astype(np.uint16), documents, terms, forms, postings)
    return {
        "postings": postings,
        "pairs": pairs[order],
        "positions": positions[:size],
        "skips": skips,
        "lengths": lengths,
    }
