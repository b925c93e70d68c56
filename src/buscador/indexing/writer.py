"""The changes of one commit: documents added and deleted, then segments merged."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.cores import usable_threads
from buscador.errors import InputError
from buscador.indexing.means import Means
from buscador.indexing.repeats import repeated_ids
from buscador.sources.listing import SourceFile
from buscador.sources.options import ReadOptions, Report
from buscador.storage.addresses import pack
from buscador.storage.manifest import Manifest, SegmentEntry, exists
from buscador.storage.segment import Segment
from buscador.storage.snapshot import Snapshot
from buscador.storage.strings import Strings
from buscador.storage.transaction import Transaction

if TYPE_CHECKING:
    import pyarrow as pa

    from buscador.indexing.segments import SegmentBuilder

# Sources whose documents are replaced by id, and stay until deleted.
PROGRAM, STANDARD_INPUT = "", "-"


class Writer:
    """`manifest` is the snapshot's, or has new settings; `stale` then asks that every segment be built again."""

    def __init__(self, transaction: Transaction, snapshot: Snapshot, manifest: Manifest, means: Means) -> None:
        self.transaction, self.snapshot, self.manifest, self.means = transaction, snapshot, manifest, means
        self.segments = list(snapshot.segments)
        self.new: list[Segment] = []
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

    def add(self, batches: Iterable["pa.Table"], source: str, report: Report) -> list[Segment]:
        from buscador.indexing.segments import typed_batches

        self.from_program, types = source == PROGRAM, dict(self.manifest.fields)
        new = self._build(typed_batches(batches, source, self.path_of(source), self.manifest.settings, types, report))
        self.manifest = replace(self.manifest, fields=types)
        self.new += new
        return new

    def add_files(
        self, source: Path, name: str, files: list[SourceFile], options: ReadOptions, report: Report
    ) -> list[Segment]:
        if self.means.workers is None:
            from buscador.sources.reading import read_files

            return self.add(read_files(source, files, options, report), name, report)
        new = self.means.workers.read(self, source, name, files, options, report)
        self.segments += new
        self.new += new
        return new

    def path_of(self, source: str) -> str:
        """A source as the user would type it here."""
        if source in (PROGRAM, STANDARD_INPUT):
            return source
        path = os.path.normpath(self.transaction.folder.resolve() / source)
        return min(path, os.path.relpath(path), key=len)

    @cached_property
    def _builder(self) -> "SegmentBuilder":
        from buscador.indexing.segments import SegmentBuilder

        return SegmentBuilder(self.transaction, self.snapshot, self.segments, self.manifest.settings, self.means)

    def _build(self, batches: Iterable["pa.Table"]) -> list[Segment]:
        from buscador.indexing.segments import segment_tables

        tables, workers = segment_tables(batches), self.means.workers
        built = workers.build(self, tables) if workers else self._build_here(tables)
        self.segments += built
        return built

    def _build_here(self, tables: Iterable["pa.Table"]) -> list[Segment]:
        """This thread reads, since an iterator may be bound to it, and builds too whenever the others have enough."""
        # The encoder uses every core itself.
        helpers = 0 if self.manifest.settings["dense"] else usable_threads(self.means.threads) - 1
        built: list[Segment] = []
        waiting: dict[Future, pa.Table] = {}
        pool = ThreadPoolExecutor(max(helpers, 1))
        try:
            for table in tables:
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

    def _place(self, segment: Segment, document: int) -> str:
        from buscador.sources.batch import place

        (source, file), row = segment.origin(document), segment.row(document)
        if self.from_program and segment in self.new:
            return f"record {row}"
        return place(self.path_of(source), file, row) if file else "a document added by a program"

    def _refuse_duplicates(self) -> None:
        if twins := next(repeated_ids(self.new, self.live), None):
            raise self._taken(*sorted(twins, key=lambda each: (each[0].origin(each[1]), each[0].row(each[1])))[:2])

    def _taken(self, first: tuple[Segment, int], second: tuple[Segment, int]) -> InputError:
        same_source = self.from_program or first[0].origin(first[1])[0] == second[0].origin(second[1])[0]
        advice = "give each document its own id" if same_source else "give one of the sources an --id-prefix"
        places = f"by {self._place(*first)} and by {self._place(*second)}"
        return InputError(f"the id {first[0].ids.at(first[1])!r} is used twice, {places}: {advice}")

    def _replace_older(self) -> None:
        for new in self.new:
            live = self.live(new)
            self.added += int(np.count_nonzero(live))
            for number, places, documents in self.snapshot.find(new.ids):
                old = self.snapshot.segments[number]
                self.replaced += int(np.count_nonzero(live[places]))
                clashing = live[places] & self.live(old)[documents]
                places, documents = places[clashing], documents[clashing]
                if not self.from_program and len(places):
                    piped = [segment.coming_from(lambda source, _: source == STANDARD_INPUT) for segment in (new, old)]
                    for at in np.flatnonzero(~(piped[0][places] & piped[1][documents]))[:1]:
                        raise self._taken((old, int(documents[at])), (new, int(places[at])))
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
