"""Builds one segment from a table of documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from buscador.errors import InputError
from buscador.formats.columns import number_array, string_array
from buscador.formats.files import FilePath
from buscador.indexing.means import Means
from buscador.lexical.builder import BlockBuilder, TooVariedError
from buscador.lexical.layout import BLOCK_DOCUMENTS
from buscador.sources.fields import settle_types
from buscador.sources.options import Report
from buscador.storage.fields import build_fields
from buscador.storage.ids import build_ids
from buscador.storage.manifest import SegmentEntry
from buscador.storage.part import Arrays
from buscador.storage.segment import Segment, json_array
from buscador.storage.snapshot import Snapshot
from buscador.storage.stored import build_stored
from buscador.storage.strings import Strings
from buscador.storage.transaction import Transaction
from buscador.text.passages import Chunking, cut_passages

SEGMENT_BYTES = 32 << 20


def typed_batches(
    batches: Iterable[pa.Table],
    source: str,
    path: FilePath,
    settings: Mapping[str, Any],
    types: dict[str, str],
    report: Report,
) -> Iterator[pa.Table]:
    """The batches with a `source` column. `types` is updated with their fields' types as they pass."""
    for batch in batches:
        if "vector" in batch.column_names and not settings["dense"]:
            raise InputError("the documents bring vectors, but the index has none: create it with dimension=N")
        types |= settle_types(batch, types, settings["declared"], report, path)
        yield batch.append_column("source", string_array([source]).take(number_array(np.zeros(len(batch), "i1"))))


def segment_tables(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroup batches into tables that each fill a segment."""
    held: list[pa.Table] = []
    documents = size = 0
    for batch in batches:
        while len(batch):
            held.append(batch.slice(0, BLOCK_DOCUMENTS - documents))
            batch, documents, size = batch.slice(len(held[-1])), documents + len(held[-1]), size + held[-1].nbytes
            if documents == BLOCK_DOCUMENTS or size >= SEGMENT_BYTES:
                yield pa.concat_tables(held, promote_options="default")
                held, documents, size = [], 0, 0
    if held:
        yield pa.concat_tables(held, promote_options="default")


def numbers(column: pa.ChunkedArray | pa.Array, dtype: type) -> np.ndarray:
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return np.frombuffer(array.buffers()[1], dtype)[array.offset : array.offset + len(array)]


class SegmentBuilder:
    """Many threads may build with one of these at once. `segments` are where earlier vectors are looked for."""

    def __init__(
        self,
        transaction: Transaction,
        snapshot: Snapshot,
        segments: Sequence[Segment],
        settings: Mapping[str, Any],
        means: Means,
        blocks: BlockBuilder | None = None,
    ) -> None:
        self.transaction, self.snapshot, self.advance = transaction, snapshot, means.advance
        self.blocks, self.chunking = blocks or BlockBuilder(settings["languages"]), Chunking(**settings["chunking"])
        self.vectorizer = None
        if settings["dense"]:
            from buscador.indexing.vectors import Vectorizer

            self.vectorizer = Vectorizer(
                settings["dense"], transaction.folder, segments, means.encoder, means.device, means.threads
            )

    def build(self, table: pa.Table) -> list[Segment]:
        """`table` is a batch with a `source` column. Without a `row` column, its documents are in the index already."""
        table = table.take(pc.sort_indices(table["id"]))
        strings, count = Strings.from_arrow(table["title"], table["text"]), len(table)
        try:
            postings = self.blocks.build(strings)
        except TooVariedError:
            return self.build(table.slice(0, count // 2)) + self.build(table.slice(count // 2))
        ids, fresh = Strings.from_arrow(table["id"]), "row" in table.column_names
        parts = {
            "ids": build_ids(ids),
            "origins": self._origins(table, ids),
            "postings": postings,
            "title": build_stored(strings.section(0, count)),
            "text": build_stored(strings.section(count, 2 * count)),
            "layout": build_stored(Strings.from_arrow(table["layout"])) if table["layout"].null_count < count else {},
            "fields": build_fields(table),
        }
        if self.vectorizer:
            parts |= self.vectorizer.parts(table, self.advance)
        else:
            parts["passages"] = cut_passages(table, self.chunking)
            self.advance(count * fresh)
        return [self.transaction.segment(SegmentEntry(count, 0, table.nbytes, self.transaction.write(parts)))]

    def _origins(self, table: pa.Table, ids: Strings) -> Arrays:
        sources, files = (table[name].combine_chunks().dictionary_encode() for name in ("source", "file"))
        pairs = numbers(sources.indices, np.int32).astype(np.int64) << 32 | numbers(files.indices, np.int32)
        distinct = number_array(pairs).dictionary_encode()
        source_names, file_names = sources.dictionary.to_pylist(), files.dictionary.to_pylist()
        known = distinct.dictionary.to_pylist()
        names = {(source_names[pair >> 32], file_names[pair & 0xFFFFFFFF]): code for code, pair in enumerate(known)}
        codes = numbers(distinct.indices, np.int32).copy()
        part = {}
        if "row" in table.column_names:
            rows = numbers(table["row"], np.int64)
            offsets = (rows - rows.min()).astype(np.min_scalar_type(np.ptp(rows)))
            part = {"first_row": rows.min(keepdims=True), "rows": offsets}
        # A document that a program replaces stays with its source, whose next update may replace it again.
        for number, places, documents in self.snapshot.find(ids) if part and source_names == [""] else ():
            old = self.snapshot.segments[number]
            used, which = np.unique(old.origin_codes[documents], return_inverse=True)
            codes[places] = np.array([names.setdefault(old.origins[code], len(names)) for code in used])[which]
        return part | {"names": json_array(list(names)), "codes": codes.astype(np.min_scalar_type(len(names)))}
