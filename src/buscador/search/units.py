"""The two things that lexical search can rank: documents, and their passages.

Outside this module, a passage is its document's address and its row among the segment's passages. Its postings are
built from the stored text on first use, so an index that is only searched by document never pays for them.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from buscador.lexical.block import Block
from buscador.lexical.layout import BLOCK_DOCUMENTS
from buscador.lexical.searcher import Keep, Searcher
from buscador.storage.addresses import pack, unpack
from buscador.storage.ids import build_ids
from buscador.storage.manifest import Manifest
from buscador.storage.part import Arrays
from buscador.storage.segment import Segment
from buscador.storage.snapshot import Snapshot, commit_name
from buscador.storage.strings import Strings

if TYPE_CHECKING:
    from buscador.lexical.builder import BlockBuilder


class Ranking(NamedTuple):
    """Hits as columns, best first. `rows` has each one's passage, where the ranking knows it."""

    addresses: np.ndarray
    scores: np.ndarray
    rows: np.ndarray | None = None
    shares: dict[str, np.ndarray] | None = None
    """What each word, or each side, adds to the scores."""

    def cut(self, start: int, stop: int) -> "Ranking":
        shares = self.shares and {name: values[start:stop] for name, values in self.shares.items()}
        rows = None if self.rows is None else self.rows[start:stop]
        return Ranking(self.addresses[start:stop], self.scores[start:stop], rows, shares)


def passage_id(document_id: str, number: int) -> str:
    """`number` counts a document's passages from 0."""
    return f"{document_id}#p{number + 1}"


def blocks_by_segment(snapshot: Snapshot, unit: str) -> list[list[Block]]:
    if unit == "document":
        return [segment.memo("blocks", partial(_document_blocks, segment)) for segment in snapshot.segments]
    builder = cache(partial(_block_builder, snapshot.manifest.settings["languages"]))
    return [each.memo("passages", partial(_passage_blocks, snapshot, each, builder)) for each in snapshot.segments]


def unit_blocks(snapshot: Snapshot, unit: str) -> list[Block]:
    return [block for blocks in blocks_by_segment(snapshot, unit) for block in blocks]


def keeper(snapshot: Snapshot, commit: Manifest, owner: str) -> Keep:
    """Keeps a searcher's tables in the index's folder, for as long as a commit is the last."""
    return lambda name, make: snapshot.derived(f"{commit_name(commit)}-{owner}-{name}", snapshot.documents, make)


class PassageIndex:
    def __init__(self, snapshot: Snapshot, searcher: Searcher) -> None:
        self._live, self.searcher = snapshot.live, searcher
        self._blocks = [
            (number, snapshot.segments[number], block)
            for number, blocks in enumerate(blocks_by_segment(snapshot, "passage"))
            for block in blocks
        ]

    def allowed(self, documents: np.ndarray) -> np.ndarray:
        """The bitmap of the passages of some documents."""
        if documents is self._live:
            return self.searcher.live
        return pack(unpack(documents[n], s.documents)[block.arrays["documents"]] for n, s, block in self._blocks)

    def outward(self, addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The documents' addresses and the rows of some of this index's passages."""
        documents, rows, owners = np.empty_like(addresses), np.empty_like(addresses), addresses >> 16
        for at in set(owners.tolist()):
            (number, _, block), chosen = self._blocks[at], owners == at
            places = addresses[chosen] & 0xFFFF
            documents[chosen], rows[chosen] = block.arrays["documents"][places], block.arrays["rows"][places]
            documents[chosen] |= number << 16
        return documents, rows

    def inward(self, documents: np.ndarray, rows: np.ndarray) -> np.ndarray:
        addresses, rows = np.empty(len(rows), np.int64), rows.astype(np.int64)
        for at, (number, _, block) in enumerate(self._blocks):
            offsets, places = rows - int(block.arrays["first_row"][0]), block.arrays["places"]
            chosen = (documents >> 16 == number) & (offsets >= 0) & (offsets < len(places))
            addresses[chosen] = at << 16 | places[offsets[chosen]].astype(np.int64)
        return addresses


def _document_blocks(segment: Segment) -> list[Block]:
    return [Block(segment.part("postings"), segment.ids, segment.live)]


def _block_builder(languages: list[str]) -> "BlockBuilder":
    from buscador.lexical.builder import BlockBuilder

    return BlockBuilder(languages)


def _passage_blocks(snapshot: Snapshot, segment: Segment, builder: Callable[[], "BlockBuilder"]) -> list[Block]:
    def make() -> Arrays:
        blocks = enumerate(_build_blocks(segment, builder()))
        return {f"{number}/{name}": array for number, block in blocks for name, array in block.items()}

    blocks: dict[str, dict[str, np.ndarray]] = {}
    for key, array in snapshot.derived(
        f"{segment.entry.parts['passages']}-postings", len(segment.passages), make
    ).items():
        number, _, name = key.partition("/")
        blocks.setdefault(number, {})[name] = array
    return [Block(b, Strings(b["data"], b["offsets"]), segment.live[b["documents"]]) for b in blocks.values()]


def _build_blocks(segment: Segment, builder: "BlockBuilder") -> Iterator[Arrays]:
    from buscador.lexical.builder import TooVariedError

    passages = segment.passages
    titles, texts, ids = (each.to_list() for each in (segment.titles.strings(), segment.texts.strings(), segment.ids))
    owners, starts, ends = passages.document.tolist(), passages.start.tolist(), passages.end.tolist()
    numbers = (np.arange(len(passages)) - passages.first[passages.document]).tolist()
    names = [passage_id(ids[owner], number) for owner, number in zip(owners, numbers, strict=True)]
    first, size = 0, BLOCK_DOCUMENTS
    while first < len(passages):
        rows = sorted(range(first, min(first + size, len(passages))), key=names.__getitem__)
        documents = passages.document[rows].astype(np.uint16)
        # A title is cut short, since every passage repeats it.
        strings = [titles[owners[row]][:300] for row in rows] + [texts[owners[r]][starts[r] : ends[r]] for r in rows]
        try:
            postings = builder.build(Strings.from_list(strings), segment.part("postings")["languages"][documents])
        except TooVariedError:
            size = len(rows) // 2
            continue
        yield {
            **postings,
            **build_ids(Strings.from_list([names[row] for row in rows])),
            "documents": documents,
            "rows": np.array(rows, np.uint32),
            "places": np.argsort(rows).astype(np.uint16),
            "first_row": np.array([first]),
        }
        first += len(rows)
