"""Passages: the spans that a document's text is cut into, each with its page and heading.

The `passages` part holds `documents`, their number. Most are often one plain passage, and take no room. For the rest
it holds `cut` (their numbers), `counts` (of their passages) and, for each of those passages, `start` and `end`
(character offsets), `page` and `heading` (from 1; 0 for none), which points into `heading_ends` and `heading_bytes`.
A document's passages cover its text, and none crosses a page.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.errors import InputError
from buscador.text.boundaries import SENTENCE_END, Embed, bags_of_words, topic_changes, word_starts

if TYPE_CHECKING:
    import pyarrow as pa

STRATEGIES = ("fixed", "window", "sentence", "topic")
TO_THE_END = 0xFFFFFFFF
Tokenize = Callable[[Sequence[str]], Sequence[np.ndarray]]
_BATCH_BYTES = 1 << 18
_LAST_SENTENCE_END = re.compile(f"(?s:.*){SENTENCE_END.pattern}")
_LAST_SPACE = re.compile(r"(?s:.*)\s")


@dataclass(frozen=True)
class Chunking:
    """How to cut. `size` and `overlap` count the model's tokens, or words where there is no model.

    `fixed` and `window` cut by size alone, `sentence` at headings and ends of sentences, and `topic` also
    where the subject changes. A `window` with no overlap given overlaps by a quarter.
    `long_size`, unless 0, replaces `size` in a text of more than twice that, which is seldom about one thing.
    """

    strategy: str = "sentence"
    size: int = 200
    overlap: int = 0
    long_size: int = 0

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"unknown chunking {self.strategy!r}: choose one of {', '.join(STRATEGIES)}")
        if self.size < 1:
            raise InputError(f"a passage's size must be at least 1, not {self.size}")
        if not 0 <= self.overlap <= self.size * 0.9:
            raise InputError(f"an overlap of {self.overlap} must be from 0 to nine tenths of the size, {self.size}")
        if self.strategy == "fixed" and self.overlap:
            raise InputError("fixed passages don't overlap: choose 'window', or leave the overlap out")
        if self.strategy == "window" and not self.overlap:
            object.__setattr__(self, "overlap", self.size // 4)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Passages:
    """The reader of a `passages` part."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays
        self.documents = int(arrays["documents"][0])
        self._cut, self._counts = (arrays.get(name, np.empty(0, np.uint32)) for name in ("cut", "counts"))

    def __len__(self) -> int:
        return self.documents - len(self._cut) + len(self._arrays.get("start", ()))

    @cached_property
    def first(self) -> np.ndarray:
        """Each document's first row, then the number of rows."""
        counts = np.ones(self.documents + 1, np.uint32)
        counts[0], counts[self._cut + 1] = 0, self._counts
        return counts.cumsum(dtype=np.uint32)

    @cached_property
    def _stored_rows(self) -> np.ndarray:
        before = self._counts.cumsum(dtype=np.int64) - self._counts
        return np.repeat(self.first[self._cut] - before, self._counts) + np.arange(self._counts.sum(dtype=np.int64))

    def _column(self, name: str, plain: int) -> np.ndarray:
        column = np.full(len(self), plain, np.uint32)
        column[self._stored_rows] = self._arrays.get(name, plain)
        return column

    def _value(self, name: str, row: int) -> int:
        at = bisect_right(stored := self._stored_rows.data, row) - 1
        return self._arrays[name].item(at) if at >= 0 and stored[at] == row else 0

    @cached_property
    def start(self) -> np.ndarray:
        return self._column("start", 0)

    @cached_property
    def end(self) -> np.ndarray:
        """Where each passage ends, or `TO_THE_END` for a text that was not cut."""
        return self._column("end", TO_THE_END)

    @cached_property
    def document(self) -> np.ndarray:
        """The document of each row."""
        return np.repeat(np.arange(self.documents, dtype=np.uint32), np.diff(self.first))

    def page(self, row: int) -> int | None:
        return self._value("page", row) or None

    def heading(self, row: int) -> str | None:
        number = self._value("heading", row)
        if not number:
            return None
        start, end = self._arrays["heading_ends"][number - 1 : number + 1]
        return self._arrays["heading_bytes"][start:end].tobytes().decode()


def cut_passages(
    table: "pa.Table",
    chunking: Chunking,
    tokenize: Tokenize | None = None,
    embed: Embed | None = None,
    whole: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """The `passages` part of a table with the columns `text` and, optionally, `layout`.

    `tokenize` gives the character offset of each token of some texts. `embed` gives vectors for `topic`.
    `whole` marks documents that must not be cut.
    """
    counts: dict[int, int] = {}
    rows: list[tuple[int, ...]] = []
    headings = {"": 0}
    for batch in _candidates(table, chunking, tokenize is None, whole):
        tokens = (tokenize or word_starts)([text for _, text, _ in batch])
        for (document, text, layout), starts in zip(batch, tokens, strict=True):
            cut = list(_cut_document(text, json.loads(layout) if layout else {}, starts, chunking, embed))
            if cut != [(0, len(text), 0, "")]:
                counts[document] = len(cut)
                rows += [(*place, headings.setdefault(name, len(headings))) for *place, name in cut]
    part = {"documents": np.array([table.num_rows], np.uint32)}
    if not counts:
        return part
    names = [name.encode(errors="replace") for name in headings]
    return part | {
        "cut": np.array(list(counts), np.uint32),
        "counts": np.array(list(counts.values()), np.uint32),
        **dict(zip(("start", "end", "page", "heading"), np.array(rows, np.uint32).T.copy(), strict=True)),
        "heading_ends": np.cumsum([*map(len, names)], dtype=np.uint32),
        "heading_bytes": np.frombuffer(b"".join(names), np.uint8),
    }


def _candidates(
    table: "pa.Table", chunking: Chunking, by_words: bool, whole: np.ndarray | None
) -> Iterator[list[tuple[int, str, str | None]]]:
    """Batches of (document, text, layout), leaving out the texts that are surely one plain passage."""
    base, batch, size = 0, [], 0
    for records in table.select([name for name in ("text", "layout") if name in table.column_names]).to_batches():
        texts = records.column(0)
        layouts = records.column(1) if records.num_columns > 1 and records.column(1).null_count < len(texts) else None
        wanted = _may_exceed(texts, 0 if chunking.strategy == "topic" else chunking.size, by_words)
        if layouts is not None:
            wanted |= _may_exceed(layouts, 0, by_words=False)
        if whole is not None:
            wanted &= ~whole[base : base + len(texts)]
        for row in np.flatnonzero(wanted).tolist():
            text = texts[row].as_py() or ""
            batch.append((base + row, text, None if layouts is None else layouts[row].as_py()))
            size += len(text)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        base += len(texts)
    if batch:
        yield batch


def _may_exceed(texts: "pa.Array", size: int, by_words: bool) -> np.ndarray:
    """Which texts could hold more than `size` tokens, judged from Arrow's buffers without decoding them."""
    if texts.null_count == len(texts):
        return np.zeros(len(texts), bool)
    _, offsets, data = texts.buffers()
    width = np.int64 if str(texts.type) == "large_string" else np.int32
    offsets = np.frombuffer(offsets, width, len(texts) + 1, texts.offset * width().itemsize).astype(np.int64)
    long = np.diff(offsets) > (2 * size if by_words else size)
    if not by_words or not long.any():
        return long
    # Each word but the first follows a space, or is next to a character of three bytes. Count both by 64 bytes.
    codes = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    marks = np.zeros(len(codes) // 64 + 1, np.uint64)
    for at in range(0, len(codes), _BATCH_BYTES):
        bits = np.packbits(codes[at : at + _BATCH_BYTES].view(np.int8) <= 32)
        marks.view(np.uint8)[at // 8 : at // 8 + len(bits)] = bits
    before = np.append(0, np.bitwise_count(marks).cumsum(dtype=np.int64))
    blocks = (offsets - offsets[0]) // 64
    return long & (before[blocks[1:] + 1] - before[blocks[:-1]] >= size)


def _cut_document(
    text: str, layout: Mapping[str, Any], tokens: np.ndarray, chunking: Chunking, embed: Embed | None
) -> Iterator[tuple[int, int, int, str]]:
    """Each passage's start, end, page and heading."""
    if chunking.long_size and len(tokens) > 2 * chunking.size:
        chunking = replace(chunking, size=chunking.long_size)
    pages = layout.get("pages") or []
    places, names = _sections(text, layout.get("headings") or [])
    breaks = list(pages)
    if chunking.strategy in ("sentence", "topic"):
        breaks += places
    if chunking.strategy == "topic":
        breaks += topic_changes(text, embed or bags_of_words)
    # A stretch with no token, such as a blank page, joins a neighbour and takes that one's page.
    edges, anchors, seen = [0], [0], 0
    for edge in sorted(breaks):
        before = int(tokens.searchsorted(edge))
        if before == len(tokens):
            break
        if before > seen:
            edges.append(edge)
            anchors.append(edge)
        anchors[-1], seen = edge, before
    for (low, high), anchor in zip(pairwise([*edges, len(text)]), anchors, strict=True):
        page = bisect_right(pages, anchor)
        for start, end in _spans(text, tokens, low, high, chunking):
            section = bisect_right(places, max(start, anchor))
            yield start, end, page, names[section - 1] if section else ""


def _sections(text: str, headings: Sequence[Sequence[Any]]) -> tuple[list[int], list[str]]:
    """Where sections start, and their names. A heading with no text under it joins the next one."""
    places: list[int] = []
    names: list[str] = []
    previous = 0
    for place, name in headings:
        if names and len(text[previous:place].split(names[-1] or None, 1)[-1].strip(" \t\r\n#=-")) == 0:
            names[-1] = name
        else:
            places.append(place)
            names.append(name)
        previous = place
    return places, names


def _spans(text: str, tokens: np.ndarray, start: int, end: int, chunking: Chunking) -> Iterator[tuple[int, int]]:
    """Cover text[start:end] with spans of at most `size` tokens, cut between words wherever there is a space."""
    size, by_sentence = chunking.size, chunking.strategy in ("sentence", "topic")
    at, last = int(tokens.searchsorted(start)), int(tokens.searchsorted(end))
    while last - at > size:
        # The last two passages share what is left, so that neither is a scrap.
        room = min(size, max((last - at) * 2 // 3, chunking.overlap + 1)) if by_sentence else size
        limit = max(int(tokens[at + room]), start + 1)
        floor = max(int(tokens[at + max(room // 3, chunking.overlap)]), start)
        found = by_sentence and _LAST_SENTENCE_END.match(text, floor, limit + 1)
        found = found or _LAST_SPACE.match(text, floor, limit + 1)
        cut = found.end() if found else limit
        if cut >= end:
            break
        yield start, cut
        following = int(tokens.searchsorted(cut - (cut > limit)))
        if chunking.overlap and following - chunking.overlap > at:
            following -= chunking.overlap
            back = int(tokens[following])
            found = by_sentence and SENTENCE_END.search(text, max(back - 2, start), cut)
            found = found or _LAST_SPACE.match(text, max(back - 24, start), back + 1)
            cut = max(found.end() if found else back, start + 1)
            following = int(tokens.searchsorted(cut - (cut > back and not by_sentence)))
        start, at = cut, following
    yield start, end
