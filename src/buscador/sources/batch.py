"""A batch: the table in which documents leave `sources`.

    id, title, text   string, never null
    layout            string or null: JSON of {"pages": [offset, ...], "headings": [[offset, text], ...]},
                      in characters of `text`
    file              string: the path inside the source, or "" for a record from Python
    row               int64: the line or row, the position of a record from Python, or 0 for a whole file
    vector            list<float32>, only where some record brings its own
    field:NAME        string or null: each other field's raw value (see `raw`)

Batches concatenate with `promote_options="default"`.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.formats.columns import number_array, string_array
from buscador.formats.files import FilePath, label, too_large
from buscador.sources.raw import PREFIX

BATCH_BYTES = 8 << 20
BATCH_ROWS = 1 << 16
COLUMNS = ("id", "title", "text", "layout", "file", "row")


def place(source: FilePath, file: str, row: int) -> str:
    """Where a document came from, for a message."""
    if not file:
        return f"record {row}"
    path = os.path.join(source, file) if os.path.isdir(source) else label(source) or file  # noqa: PTH112, PTH118
    unit = "row" if file.lower().endswith((".xlsx", ".xlsm", ".parquet")) else "line"
    return f"{path}, {unit} {row}" if row else path


def layout_json(pages: Sequence[int] = (), headings: Sequence[tuple[int, str]] = ()) -> str | None:
    return json.dumps({"pages": pages, "headings": headings}) if pages or headings else None


@dataclass(slots=True)
class Documents:
    """A run of one file's documents as Python lists, which cost far less than Arrow when there are few."""

    ids: list[str]
    titles: list[str]
    texts: list[str]
    file: str
    rows: Sequence[int]
    fields: dict[str, list[str | None]] = field(default_factory=dict)
    layout: str | None = None
    vectors: list[np.ndarray | None] | None = None

    def check(self, source: FilePath) -> None:
        """Refuse a bad id or an oversized document. Only a run that may hold one is looked at row by row."""
        ids = "".join(self.ids)
        if not ids.isprintable() or max(map(len, self.ids)) * 4 > limits.ID_BYTES:
            for identifier, row in zip(self.ids, self.rows, strict=True):
                _check_id(identifier, place(source, self.file, row))
        if self.characters() * 4 > limits.DOCUMENT_BYTES:
            for row, *values in zip(self.rows, self.titles, self.texts, *self.fields.values(), strict=True):
                if sum(len(value.encode(errors="replace")) for value in values if value) > limits.DOCUMENT_BYTES:
                    raise too_large(place(source, self.file, row))

    def characters(self) -> int:
        return sum(map(len, chain(self.titles, self.texts, filter(None, chain(*self.fields.values())))))


def _check_id(identifier: str, where: str) -> None:
    if "\0" in identifier or identifier.encode(errors="replace").decode() != identifier:
        raise InputError(f"{where}: the id holds a NUL or a lone surrogate. Remove it")
    if len(identifier.encode()) > limits.ID_BYTES:
        raise LimitError(f"{where}: the id is over {limits.ID_BYTES} bytes. Name a shorter field with --id-field")


def pack(runs: Iterable[Documents | pa.Table]) -> Iterator[pa.Table]:
    """Batches of at most about `BATCH_BYTES` of text, with the documents in the order given."""
    held: list[Documents] = []
    names: set[str] = set()
    size = count = 0
    for run in runs:
        if isinstance(run, Documents):
            held.append(run)
            names.update(run.fields)
            count += len(run.ids)
            size += run.characters()
            # Every field costs each row an offset, even where it is absent.
            if size + 4 * count * len(names) < BATCH_BYTES * 3 // 4 and count < BATCH_ROWS // 2:
                continue
        if held:
            yield from _split(_table(held, count))
            held, names, size, count = [], set(), 0, 0
        if not isinstance(run, Documents):
            yield from _split(run)
    if held:
        yield from _split(_table(held, count))


def _table(runs: list[Documents], count: int) -> pa.Table:
    strings: list[list] = [[], [], [], [], []]
    ids, titles, texts, layouts, files = strings
    rows: list[int] = []
    fields: dict[str, list[str | None]] = {}
    for run in runs:
        for name, values in run.fields.items():
            if name not in fields:
                fields[name] = [None] * count
            fields[name][len(ids) : len(ids) + len(values)] = values
        ids += run.ids
        titles += run.titles
        texts += run.texts
        layouts += [run.layout] * len(run.ids)
        files += [run.file] * len(run.ids)
        rows += run.rows
    columns = dict(zip(COLUMNS, [*map(string_array, strings), number_array(np.array(rows, np.int64))], strict=True))
    if any(run.vectors for run in runs):
        columns["vector"] = _vector_array([vector for run in runs for vector in run.vectors or [None] * len(run.ids)])
    columns |= {PREFIX + name: string_array(values) for name, values in fields.items() if any(values)}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _vector_array(vectors: list[np.ndarray | None]) -> pa.Array:
    validity = np.packbits([vector is not None for vector in vectors], bitorder="little")
    offsets = np.cumsum([0, *(0 if vector is None else len(vector) for vector in vectors)], dtype=np.int32)
    values = number_array(np.concatenate([np.empty(0, np.float32), *(v for v in vectors if v is not None)]))
    buffers = [pa.py_buffer(validity), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(pa.float32()), len(vectors), buffers, children=[values])


def _split(table: pa.Table) -> Iterator[pa.Table]:
    if len(table) > BATCH_ROWS or (len(table) > 1 and table["text"].nbytes > BATCH_BYTES):
        yield from _split(table.slice(0, len(table) // 2))
        yield from _split(table.slice(len(table) // 2))
    elif len(table):
        yield table
