"""The changes of one commit: documents added and deleted, then segments merged."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.cores import usable_threads
from buscador.errors import InputError
from buscador.sources.options import Report
from buscador.storage.addresses import pack
from buscador.storage.ids import id_digests
from buscador.storage.manifest import Manifest, SegmentEntry, exists
from buscador.storage.segment import Segment
from buscador.storage.snapshot import Snapshot
from buscador.storage.strings import Strings
from buscador.storage.transaction import Transaction

if TYPE_CHECKING:
    import pyarrow as pa

    from buscador.indexing.segments import NewSegment, SegmentBuilder

# Sources whose documents are replaced by id, and stay until deleted.
PROGRAM, STANDARD_INPUT = "", "-"


@dataclass(frozen=True)
class Means:
    """What a write may use. None of it changes the index that results."""

    threads: int | None = None
    device: str | None = None
    encoder: Any = None
    advance: Callable[[int], object] = int


class Writer:
    """`manifest` is the snapshot's, or has new settings; `stale` then asks that every segment be built again."""

    def __init__(self, transaction: Transaction, snapshot: Snapshot, manifest: Manifest, means: Means) -> None:
        self.transaction, self.snapshot, self.manifest, self.means = transaction, snapshot, manifest, means
        self.segments = list(snapshot.segments)
        self.new: list[NewSegment] = []
        self.stale = self.merge_all = self.from_program = False
        self.notices: list[str] = []
        self.added = self.replaced = 0
        self._live: dict[Segment, np.ndarray] = {}
        self._parts: dict[Segment, dict[str, str]] = {}

    def live(self, segment: Segment) -> np.ndarray:
        return self._live.get(segment, segment.live)

    def drop(self, segment: Segment, documents: np.ndarray) -> int:
        """Delete some documents, given by number or as booleans. Returns how many of them were live."""
        count = int(np.count_nonzero(self.live(segment)[documents]))
        if count:
            self._live[segment] = self.live(segment).copy()
            self._live[segment][documents] = False
        return count

    def add(self, batches: Iterable["pa.Table"], source: str, report: Report) -> list["NewSegment"]:
        self.from_program = source == PROGRAM
        new = self._build(self._typed(batches, source, report))
        self.new += new
        return new

    def _typed(self, batches: Iterable["pa.Table"], source: str, report: Report) -> Iterator["pa.Table"]:
        from buscador.formats.columns import number_array, string_array
        from buscador.sources.fields import settle_types

        path, declared = self.path_of(source), self.manifest.settings["declared"]
        for batch in batches:
            if "vector" in batch.column_names and not self.manifest.settings["dense"]:
                raise InputError("the documents bring vectors, but the index has none: create it with dimension=N")
            fields = settle_types(batch, self.manifest.fields, declared, report, path)
            self.manifest = replace(self.manifest, fields=fields)
            yield batch.append_column("source", string_array([source]).take(number_array(np.zeros(len(batch), "i1"))))

    def path_of(self, source: str) -> str:
        """A source as the user would type it here."""
        if source in (PROGRAM, STANDARD_INPUT):
            return source
        path = os.path.normpath(self.transaction.folder.resolve() / source)
        return min(path, os.path.relpath(path), key=len)

    @cached_property
    def _builder(self) -> "SegmentBuilder":
        from buscador.indexing.segments import SegmentBuilder
        from buscador.lexical.builder import BlockBuilder
        from buscador.text.passages import Chunking

        settings, means, vectorizer = self.manifest.settings, self.means, None
        if settings["dense"]:
            from buscador.indexing.vectors import Vectorizer

            vectorizer = Vectorizer(
                settings["dense"], self.transaction.folder, self.segments, means.encoder, means.device, means.threads
            )
        blocks, chunking = BlockBuilder(settings["languages"]), Chunking(**settings["chunking"])
        return SegmentBuilder(self.transaction, self.snapshot, blocks, chunking, vectorizer, means.advance)

    def _build(self, batches: Iterable["pa.Table"]) -> list["NewSegment"]:
        """This thread reads, since an iterator may be bound to it, and builds too whenever the others have enough."""
        from buscador.indexing.segments import segment_tables

        # The encoder uses every core itself.
        helpers = 0 if self.manifest.settings["dense"] else usable_threads(self.means.threads) - 1
        built: list[NewSegment] = []
        waiting: dict[Future, pa.Table] = {}
        pool = ThreadPoolExecutor(max(helpers, 1))
        try:
            for table in segment_tables(batches):
                for future in [future for future in waiting if future.done()]:
                    built += future.result()
                    del waiting[future]
                if len(waiting) < 2 * helpers and table.nbytes > 1 << 20:
                    waiting[pool.submit(self._builder.build, table)] = table
                else:
                    built += self._builder.build(table)
            for future, table in reversed(waiting.items()):
                built += self._builder.build(table) if future.cancel() else future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        self.segments += [each.segment for each in built]
        return built

    def commit(self) -> None:
        """If nothing changed, nothing is written."""
        self._refuse_duplicates()
        self._replace_older()
        if self.stale:
            self._rewrite(self.snapshot.segments)
        if self._live or self.new or self.merge_all:
            self._merge(self.merge_all)
        entries = []
        for segment in self.segments:
            parts = segment.entry.parts | self._parts.get(segment, {})
            if segment in self._live:
                parts |= self.transaction.write({"live": {"bits": pack([self._live[segment]])[0]}})
            entries.append(replace(self._entry(segment), parts=parts))
        manifest = replace(self.manifest, segments=tuple(entries))
        if self.stale or manifest != self.snapshot.manifest or not exists(self.transaction.folder):
            self.transaction.commit(manifest)
        if "_builder" in vars(self) and self._builder.vectorizer:
            self._builder.vectorizer.finish()

    def _entry(self, segment: Segment) -> SegmentEntry:
        if segment not in self._live:
            return segment.entry
        return replace(segment.entry, deleted=segment.documents - int(np.count_nonzero(self._live[segment])))

    def _place(self, segment: Segment, document: int, row: int = 0) -> str:
        from buscador.sources.batch import place

        source, file = segment.origin(document)
        return place(self.path_of(source), file, row) if file or row else "a document added by a program"

    def _refuse_duplicates(self) -> None:
        if not self.new:
            return
        digests = [id_digests(each.segment.ids) for each in self.new]
        ordered = np.sort(np.concatenate(digests))
        for digest in ordered[1:][ordered[1:] == ordered[:-1]]:
            places: dict[str, list[tuple[int, str]]] = {}
            for each, own in zip(self.new, digests, strict=True):
                for document in np.flatnonzero(own == digest).tolist():
                    row, source = int(each.rows[document]), each.segment.origin(document)[0]
                    place = f"record {row}" if self.from_program else self._place(each.segment, document, row)
                    places.setdefault(each.segment.ids.at(document), []).append((row, f"{place}\0{source}"))
            for identifier, both in places.items():
                if len(both) > 1:
                    (first, one), (second, other) = (place.split("\0") for _, place in sorted(both)[:2])
                    raise _taken(identifier, first, second, one == other)

    def _replace_older(self) -> None:
        for each in self.new:
            new, live = each.segment, self.live(each.segment)
            self.added += int(np.count_nonzero(live))
            for number, places, documents in each.clashes:
                old = self.snapshot.segments[number]
                self.replaced += int(np.count_nonzero(live[places]))
                clashing = live[places] & self.live(old)[documents]
                places, documents = places[clashing], documents[clashing]
                if not self.from_program and len(places):
                    piped = [segment.coming_from(lambda source, _: source == STANDARD_INPUT) for segment in (new, old)]
                    for at in np.flatnonzero(~(piped[0][places] & piped[1][documents]))[:1]:
                        ours, theirs = int(places[at]), int(documents[at])
                        place, same = (
                            self._place(new, ours, each.rows[ours]),
                            new.origin(ours)[0] == old.origin(theirs)[0],
                        )
                        raise _taken(new.ids.at(ours), self._place(old, theirs), place, same)
                self.drop(old, documents)

    def _merge(self, everything: bool) -> None:
        from buscador.indexing.merging import next_merge

        self.segments[:] = [segment for segment in self.segments if self._entry(segment).deleted < segment.documents]
        while chosen := next_merge([*map(self._entry, self.segments)], everything):
            before = len(self.segments)
            self._rewrite([self.segments[at] for at in chosen])
            if everything or len(self.segments) >= before + (len(chosen) == 1):
                break

    def _rewrite(self, segments: list[Segment]) -> None:
        from buscador.formats.columns import number_array

        def tables() -> Iterator["pa.Table"]:
            for segment in segments:
                if len(kept := np.flatnonzero(self.live(segment))):
                    vectorizer = self._builder.vectorizer
                    yield (vectorizer.stored_table(segment) if vectorizer else segment.table()).take(number_array(kept))

        self._build(tables())
        self.segments[:] = [segment for segment in self.segments if segment not in segments]

    def set_field(self, name: str, values: Callable[[Segment], Sequence[Any]], kind: str) -> None:
        """Replace each segment's `fields` part. The writer must hold no other change."""
        import pyarrow as pa

        from buscador.formats.columns import string_array
        from buscador.sources.field_types import parse_type
        from buscador.sources.raw import PREFIX, to_raw
        from buscador.storage.fields import build_fields

        if not name or name.lower() in ("id", "title", "text"):
            raise InputError(f"a field can't be named {name!r}: choose another name")
        self.manifest = replace(self.manifest, fields=self.manifest.fields | {name: str(parse_type(kind))})
        for segment in self.segments:
            column = string_array([to_raw(value) for value in values(segment)])
            if len(column) != segment.documents:
                raise InputError(f"{len(column):,} values of {name!r} for a segment of {segment.documents:,} documents")
            fields = build_fields(pa.table(segment.fields.columns() | {PREFIX + name: column}))
            self._parts[segment] = self.transaction.write({"fields": fields})

    def delete(self, ids: Iterable[str]) -> list[tuple[Segment, np.ndarray]]:
        """Returns the documents that were found."""
        wanted = Strings.from_list(sorted(set(ids), key=lambda each: each.encode(errors="replace")))
        found = [(self.snapshot.segments[number], documents) for number, _, documents in self.snapshot.find(wanted)]
        for segment, documents in found:
            self.drop(segment, documents)
        return found


def _taken(identifier: str, first: str, second: str, same_source: bool) -> InputError:
    advice = "give each document its own id" if same_source else "give one of the sources an --id-prefix"
    return InputError(f"the id {identifier!r} is used twice, by {first} and by {second}: {advice}")
