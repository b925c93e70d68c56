"""Excerpts: the stretches of documents that a context quotes, packed into a budget of tokens."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from buscador.search.hits import Document, Hit, Passage

CountTokens = Callable[[str], int]
SEPARATOR = "\n\n"
WIDEST_GAP = 4096  # Of white space, between two excerpts that become one.
_LIKE_A_LABEL = re.compile(r"(^|[\r\v\f\x85\u2028\u2029])(?=[ \t]*\[\d+\])", re.MULTILINE)


@dataclass(frozen=True)
class Excerpt:
    """`text` is the text of the document `id` from `start` to `end`. `file` is None if a program added it."""

    number: int
    id: str
    title: str
    file: str | None
    page: int | None
    heading: str | None
    start: int
    end: int
    score: float
    text: str
    fields: dict[str, Any]

    @property
    def label(self) -> str:
        heading = self.heading if self.heading != self.title else None
        names = filter(None, (self.id, self.title[:120], heading and heading[:120], self.page and f"p. {self.page}"))
        return " ".join(f"[{self.number}] {' | '.join(map(str, names))} | {self.start}-{self.end}".split())

    def __str__(self) -> str:
        """A line of the text that looks like a label gets a backslash, so that no document can pose as another."""
        return self.label + "\n" + _LIKE_A_LABEL.sub(r"\1\\", self.text)


@dataclass(frozen=True)
class Context:
    """`text` goes in the prompt, and `passages[n - 1]` is what it calls `[n]`."""

    text: str
    tokens: int
    passages: list[Excerpt]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return self.text


class Packer:
    """Takes passages, the best first, while they fit. Those that overlap, or adjoin in a section, become one."""

    def __init__(self, budget: int, count: CountTokens) -> None:
        self.budget, self.room, self._count = budget, budget, count
        self.excerpts: list[Excerpt] = []

    def holds(self, hit: Hit) -> bool:
        start, end = _stripped(hit.passage)
        return any(each.id == hit.document.id and each.start <= start and end <= each.end for each in self.excerpts)

    def add(self, hit: Hit, passage: Passage) -> bool:
        """Quote a passage of a hit's document. Returns whether it fitted."""
        document, new = hit.document, self._excerpt(hit, passage)
        met = [each for each in self.excerpts if _meet(each, new, document)]
        if met:
            start, end = min(each.start for each in (new, *met)), max(each.end for each in (new, *met))
            edges = [start, *sorted(edge for each in met for edge in (each.start, each.end)), end]
            added = "".join(document.span(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True))
            new = replace(met[0], start=start, end=end, text=document.span(start, end))
        else:
            added = SEPARATOR * bool(self.excerpts) + str(new)
        if (cost := self._count(added)) > self.room:
            return False
        self.room -= cost
        if met:
            self.excerpts = [new if each is met[0] else each for each in self.excerpts if each not in met[1:]]
        else:
            self.excerpts = [*self.excerpts, new]
        return True

    def add_part(self, hit: Hit, anchor: int) -> None:
        """Quote the whole words around a place in a hit's passage, as many as fit."""
        passage = hit.passage
        words = [word.span() for word in re.finditer(r"\S{1,40}", passage.text)]
        centre = bisect_left(words, anchor, key=lambda word: word[1] - 1)

        def part(size: int) -> Passage:
            first = max(min(centre - size // 4, len(words) - size), 0)
            low, high = words[first][0], words[first + size - 1][1]
            return replace(passage, start=passage.start + low, end=passage.start + high, text=passage.text[low:high])

        sizes = range(1, len(words) + 1)
        if size := bisect_left(sizes, True, key=lambda n: self._count(str(self._excerpt(hit, part(n)))) > self.room):
            self.add(hit, part(size))

    def widen(self, hit: Hit) -> None:
        """Add the rest of a hit's section or, if that doesn't fit, its nearest passages up to half of the room."""
        half, fallback = self.room / 2, (self.excerpts, self.room)
        for passage in _section(hit):
            if not self.add(hit, passage):
                self.excerpts, self.room = fallback
                return
            if self.room >= half:
                fallback = (self.excerpts, self.room)

    def context(self) -> Context:
        """A tokenizer may count a whole as more than its parts, so the last excerpt may yet lose some words."""
        excerpts = [replace(each, number=number) for number, each in enumerate(self.excerpts, 1)]
        while (tokens := self._count(text := SEPARATOR.join(map(str, excerpts)))) > self.budget and excerpts:
            last = excerpts.pop()
            if len(words := last.text.rsplit(None, tokens - self.budget)) > 1:
                excerpts.append(replace(last, end=last.start + len(words[0]), text=words[0]))
        return Context(text, tokens if excerpts else 0, excerpts)

    def _excerpt(self, hit: Hit, passage: Passage) -> Excerpt:
        document, (start, end) = hit.document, _stripped(passage)
        source = (document.id, document.title, document.file, passage.page, passage.heading)
        return Excerpt(len(self.excerpts) + 1, *source, start, end, hit.score, document.span(start, end), hit.fields)


def _stripped(passage: Passage) -> tuple[int, int]:
    start = passage.end - len(passage.text.lstrip())
    return start, start + len(passage.text.strip())


def _meet(one: Excerpt, other: Excerpt, document: Document) -> bool:
    if one.id != other.id:
        return False
    low, high = min(one.end, other.end), max(one.start, other.start)
    same_place = (one.page, one.heading) == (other.page, other.heading)
    return high < low or (same_place and high - low <= WIDEST_GAP and not document.span(low, high).strip())


def _section(hit: Hit) -> Iterator[Passage]:
    """The other passages under a hit's heading, the nearest first. With no heading, those on its page."""
    own, rows = hit.passage, hit.document.passage_rows
    steps = [-1, 1]
    for distance in range(1, len(rows)):
        for step in steps.copy():
            at = own.number - 1 + step * distance
            near = hit.document.passage_at(rows[at]) if 0 <= at < len(rows) else None
            if near and near.heading == own.heading and (own.heading or near.page == own.page):
                yield near
            else:
                steps.remove(step)
        if not steps:
            return
