"""The stretch of a text that best shows why it matched."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from buscador.text.analysis import Language, fold
from buscador.text.tokenizer import locate_words

WIDTH = 200
LEAD = 40
_SPACES = re.compile(r"\s+")


class Snippet(NamedTuple):
    """`highlights` are offsets in `text`. `start` is where its first match, or its start, is in the source."""

    text: str
    highlights: list[tuple[int, int]]
    start: int


def find_matches(text: str, terms: Collection[str], language: Language) -> list[tuple[int, int, str]]:
    """The start, end and term of each word of a text whose term is one of `terms`."""
    if not terms:
        return []
    words, spans = locate_words(text)
    # Stemming is the cost, and a stem starts as its word does, short words aside.
    heads = {term[3:5] for term in terms} | {term[3] for term in terms if len(term) < 7}
    found = {}
    for word in set(words):
        if (word[:2] in heads or word[0] in heads or not word.isascii()) and (
            term := language.term(fold(word))
        ) in terms:
            found[word] = term
    places = [at for at, word in enumerate(words) if word in found]
    return [(start, end, found[words[at]]) for at, (start, end) in zip(places, spans[places].tolist(), strict=True)]


def _best_window(matches: list[tuple[int, int, str]]) -> int:
    """The first match of the window with the most distinct terms, then the most matches."""
    inside, first, best, best_first = Counter[str](), 0, (0, 0), 0
    for last, (_, end, term) in enumerate(matches):
        inside[term] += 1
        while first < last and end - matches[first][0] > WIDTH - LEAD:
            inside[matches[first][2]] -= 1
            if not inside[matches[first][2]]:
                del inside[matches[first][2]]
            first += 1
        if (len(inside), last - first) > best:
            best, best_first = (len(inside), last - first), first
    return best_first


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
                shown = (shown + _SPACES.sub(" ", text[at:low])).lstrip()
                highlights.append((len(shown), len(shown) + high - low))
            shown, at = shown + text[max(low, at) : high], high
    shown = (shown + _SPACES.sub(" ", text[at:end])).strip()
    return Snippet(shown + "…" * (max(end, at) < len(text)), highlights, anchor)
