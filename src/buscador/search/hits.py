"""What a search returns. Ids and scores are columns; stored text is read only for the hits that are looked at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from buscador.cache import lazy
from buscador.search.snippets import Matcher, Snippet, make_snippet
from buscador.search.units import Ranking, passage_id
from buscador.storage.addresses import count
from buscador.storage.segment import Segment
from buscador.text.analysis import language

if TYPE_CHECKING:
    from buscador.search.lexical import LexicalQuery


@dataclass(frozen=True)
class Passage:
    """`text` is the document's text from `start` to `end`. `number` and `page` count from 1."""

    number: int
    start: int
    end: int
    page: int | None
    heading: str | None
    text: str


class Document:
    """A stored document. `file` is its path inside its source, or None if a program added it."""

    def __init__(self, segment: Segment, number: int) -> None:
        self._segment, self._number = segment, number

    @property
    def id(self) -> str:
        return self._segment.ids.at(self._number)

    @lazy
    def title(self) -> str:
        return self._segment.titles[self._number]

    @lazy
    def text(self) -> str:
        return self._segment.texts[self._number]

    @lazy
    def fields(self) -> dict[str, Any]:
        return self._segment.fields.row(self._number) if self._segment.field_types else {}

    @property
    def file(self) -> str | None:
        return self._segment.origin(self._number)[1] or None

    @property
    def passages(self) -> list[Passage]:
        return [self.passage_at(row) for row in self.passage_rows]

    @lazy
    def passage_rows(self) -> range:
        return range(*self._segment.passages.first[self._number : self._number + 2].tolist())

    def passage_at(self, row: int) -> Passage:
        passages = self._segment.passages
        start, number = passages.start.item(row), row - self.passage_rows.start + 1
        text = self.span(start, passages.end.item(row))
        return Passage(number, start, start + len(text), passages.page(row), passages.heading(row), text)

    def span(self, start: int, end: int) -> str:
        """`text[start:end]`, without reading all of a long text."""
        texts = self._segment.texts
        if "text" in self.__dict__ or not texts.is_long(self._number):
            return self.text[start:end]
        return texts.span(self._number, start, end)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "title": self.title, "text": self.text, "fields": self.fields, "file": self.file}

    def __repr__(self) -> str:
        return f"Document(id={self.id!r})"


class Hit:
    """A document, or with `unit="passage"` one passage of `document`."""

    def __init__(self, hits: "Hits", at: int) -> None:
        self._hits, self._at, self._address = hits, at, hits.ranking.addresses.item(at)
        self._by_passage = hits.query.options.unit == "passage"
        self.rank, self.score = hits.query.options.offset + at + 1, hits.scores.item(at)
        self.document = Document(hits.query.engine.snapshot.segments[self._address >> 16], self._address & 0xFFFF)

    @property
    def id(self) -> str:
        return self._hits.ids[self._at]

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def text(self) -> str:
        return self.passage.text if self._by_passage else self.document.text

    @property
    def fields(self) -> dict[str, Any]:
        return self.document.fields

    @lazy
    def passage(self) -> Passage:
        """The passage that was ranked, or else the one that the snippet comes from."""
        if (rows := self._hits.ranking.rows) is not None:
            return self.document.passage_at(int(rows[self._at]))
        own = self.document.passage_rows
        if len(own) == 1:
            return self.document.passage_at(own.start)
        starts = self._hits.query.engine.snapshot.segments[self._address >> 16].passages.start[own.start : own.stop]
        return self.document.passage_at(own.start + max(int(starts.searchsorted(self._snippet.start, "right")) - 1, 0))

    @lazy
    def _snippet(self) -> Snippet:
        text = (self.document.text if self._hits.ranking.rows is None else self.passage.text) or self.title
        return make_snippet(text, self._hits.matcher(self._address).matches(text))

    @property
    def snippet(self) -> str:
        return self._snippet.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The start and end of each matching word in `snippet`, in characters."""
        return self._snippet.highlights

    @property
    def explanation(self) -> dict[str, float]:
        """What each word, or each side of a hybrid search, adds to the score."""
        return {name: share for name, shares in self._hits.shares.items() if (share := float(shares[self._at]))}

    def to_dict(self, text: bool = False) -> dict[str, Any]:
        """The hit as `query --json` prints it."""
        passage = {name: value for name, value in vars(self.passage).items() if name != "text"}
        return {
            "rank": self.rank,
            "id": self.id,
            "score": self.score,
            "title": self.title,
            "snippet": self.snippet,
            "highlights": self.highlights,
            "fields": self.fields,
            "document": self.document.id,
            "passage": passage,
            **({"text": self.text} if text else {}),
            **({"explanation": self.explanation} if self._hits.query.options.explain else {}),
        }

    def __repr__(self) -> str:
        return f"Hit(rank={self.rank}, id={self.id!r}, score={self.score:.4f})"


class Hits(Sequence[Hit]):
    """Hits in order. They keep their snapshot, so later commits don't change them."""

    def __init__(self, query: "LexicalQuery", ranking: Ranking) -> None:
        self.query, self.ranking = query, ranking
        self.scores: np.ndarray = ranking.scores
        self._ids: list[str] | None = None

    @property
    def ids(self) -> list[str]:
        if self._ids is None:
            self._ids = ranking_ids(self.query, self.ranking)
        return self._ids

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Hit]:
        return map(partial(Hit, self), range(len(self)))

    @overload
    def __getitem__(self, at: int) -> Hit: ...
    @overload
    def __getitem__(self, at: slice) -> list[Hit]: ...
    def __getitem__(self, at: int | slice) -> Hit | list[Hit]:
        chosen = range(len(self))[at]
        return Hit(self, chosen) if isinstance(chosen, int) else [Hit(self, each) for each in chosen]

    @lazy
    def _matchers(self) -> list[Matcher]:
        plan, codes = self.query.plan, self.query.engine.snapshot.manifest.settings["languages"]
        lines = (line for _, first, size, _ in plan.words for line in plan.lines[first : first + size])
        terms = frozenset(line.lstrip("+~").partition("\0")[0] for line in lines)
        return [Matcher(terms, language(code)) for code in codes]

    def matcher(self, address: int) -> Matcher:
        """Finds the query's words in a document's language."""
        return self._matchers[self.query.engine.language_of(address)]

    @lazy
    def shares(self) -> dict[str, np.ndarray]:
        if self.ranking.shares is not None or self.query.options.rank == "boolean":
            return self.ranking.shares or {}
        return self.query.shares(self.ranking.addresses, self.ranking.rows)

    @lazy
    def total(self) -> int:
        """Exactly how many documents, or passages, match the query's words and the filter."""
        return count(self.query.matches())

    def counts(self, field: str) -> dict[Any, int]:
        """How many of all the matching documents have each value of a field, the commonest first."""
        return self.query.engine.counts(field, self.query)

    @lazy
    def suggestion(self) -> str | None:
        """The query with its unknown words corrected, if any can be."""
        from buscador.search.suggestions import suggest

        return suggest(self.query.engine, self.query.text, self.query.allowed)

    @property
    def reason(self) -> str | None:
        """Why there are no hits."""
        query = self.query
        if len(self):
            return None
        if not query.engine.snapshot.documents:
            return "the index has no documents"
        if not query.allowed.any():
            return "no document passes the filter"
        if not query.plan.lines and not query.plan.has_bitmaps:
            return "the query has no words" if not query.plan.words else "no word of the index fits the pattern"
        if query.options.offset and self.total:
            return f"there are only {self.total:,} matches"
        where = "" if query.options.filter is None else " that passes the filter"
        words = ", ".join(dict.fromkeys(word for word, *_ in query.plan.words))
        return f"no document{where} " + (f"has any of: {words}" if query.node is None else "matches the query")

    def __repr__(self) -> str:
        return f"Hits({list(self[:10])}{', …' * (len(self) > 10)})"


def ranking_ids(query: "LexicalQuery", ranking: Ranking) -> list[str]:
    snapshot = query.engine.snapshot
    if ranking.rows is None:
        return snapshot.ids.strings(ranking.addresses)
    ids = snapshot.ids.strings(np.ascontiguousarray(ranking.addresses, np.int64))
    if query.options.unit == "document":
        return ids
    places = zip(ids, ranking.addresses.tolist(), ranking.rows.tolist(), strict=True)
    return [passage_id(i, row - int(snapshot.segments[a >> 16].passages.first[a & 0xFFFF])) for i, a, row in places]
