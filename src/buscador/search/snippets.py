"""The stretch of a text that best shows why it matched."""

import re
from collections.abc import Collection
from typing import NamedTuple

from buscador.text.analysis import Language, fold
from buscador.text.tokenizer import head_table, locate_words

WIDTH = 200
LEAD = 40
_SPACES = re.compile(r"\s+")


class Snippet(NamedTuple):
    """`highlights` are offsets in `text`. `start` is where its first match, or its start, is in the source."""

    text: str
    highlights: list[tuple[int, int]]
    start: int


class Matcher:
    """Finds some terms in texts of one language."""

    def __init__(self, terms: Collection[str], language: Language) -> None:
        self._terms, self._language = terms, language
        # Stemming is the cost, and a stem starts as its word does, short words aside.
        self._heads = head_table(term[3 : 4 if len(term) < 7 else 5] for term in terms)
        self._known: dict[str, str] = {}

    def matches(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and term of each word whose term is one of them."""
        if not self._terms:
            return []
        (words, spans), known, found = locate_words(text, self._heads), self._known, []
        for at, word in enumerate(words):
            if word not in known:
                known[word] = self._language.term(fold(word))
            if known[word] in self._terms:
                found.append((spans.item(at, 0), spans.item(at, 1), known[word]))
        return found


def _best_window(matches: list[tuple[int, int, str]]) -> int:
    """The first match of the window with the most distinct terms, then the most matches."""
    inside: dict[str, int] = {}
    first, best, best_first = 0, (0, 0), 0
    for last, (_, end, term) in enumerate(matches):
        inside[term] = inside.get(term, 0) + 1
        while first < last and end - matches[first][0] > WIDTH - LEAD:
            if (left := inside.pop(matches[first][2])) > 1:
                inside[matches[first][2]] = left - 1
            first += 1
        if (len(inside), last - first) > best:
            best, best_first = (len(inside), last - first), first
    return best_first


def _on_one_line(text: str) -> str:
    return text if text.isprintable() and "  " not in text else _SPACES.sub(" ", text)


def make_snippet(text: str, matches: list[tuple[int, int, str]]) -> Snippet:
    anchor = matches[_best_window(matches)][0] if matches else 0
    start = max(min(anchor - LEAD, len(text) - WIDTH), 0)
    if start and (space := _SPACES.search(text, start, anchor)):
        start = space.end()
    end = min(start + WIDTH, len(text))
    if end < len(text) and (space_at := text.rfind(" ", end - LEAD // 2, end + 1)) > 0:
        end = space_at
    highlights: list[tuple[int, int]] = []
    shown, at = "…" * bool(start), start
    for low, high, _ in matches:
        if start <= low < end:
            if low < at:
                # Pairs of characters overlap.
                highlights[-1] = (highlights[-1][0], len(shown) + high - at)
            else:
                shown = (shown + _on_one_line(text[at:low])).lstrip()
                highlights.append((len(shown), len(shown) + high - low))
            shown, at = shown + text[max(low, at) : high], high
    shown = (shown + _on_one_line(text[at:end])).strip()
    return Snippet(shown + "…" * (max(end, at) < len(text)), highlights, anchor)
