"""Records to documents. This is the general path; `columnar` is a faster one for the plainest tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.formats.files import FilePath
from buscador.sources.batch import Documents, pack, place
from buscador.sources.options import ReadOptions, Report
from buscador.sources.raw import Cell, as_text, plain, to_raw
from buscador.sources.roles import Roles, choose_roles, named, require_names
from buscador.sources.spellings import is_words

LONGEST_SEARCHED_FIELD = 200
"""A string that is searched for want of a text column stays a field too, up to this many characters."""


@dataclass
class Origin:
    """One file being read, or the records of one call."""

    source: FilePath
    file: str
    options: ReadOptions
    report: Report
    qualifier: str = ""
    """What goes before a row's own id."""
    stem: str = ""
    """What goes before the number of a row that has no id."""
    count: int = 0
    names: dict[str, None] = field(default_factory=dict)

    def place(self, row: int = 0) -> str:
        return place(self.source, self.file, row) if row or self.file else "the input"

    def roles(self, names: tuple[str, ...], row: int) -> Roles:
        first = not self.names
        self.names.update(dict.fromkeys(names))
        if len(self.names) > limits.FIELDS:
            raise LimitError(f"{self.place(row)}: over {limits.FIELDS} fields. Nest the rare ones in one object")
        roles = choose_roles(names, self.options)
        if first and self.file:
            self.report.notice(f"{self.place()}: {roles.describe()}", topic=roles)
        return roles

    def finish(self) -> None:
        """A record may lack a field that was asked for, but if all do then the name is wrong."""
        if self.count:
            require_names(named(self.options), list(self.names), self.place())


def read_records(records: Any, options: ReadOptions | None = None) -> Iterator[pa.Table]:
    """Batches from mappings, an Arrow table or a data frame. Every record needs an id."""
    origin = Origin("", "", options or ReadOptions(), Report())
    if isinstance(records, Mapping):
        records = [records]
    if isinstance(records, pa.Table | pa.RecordBatch | pa.RecordBatchReader) or hasattr(records, "columns"):
        from buscador.sources.columnar import frame_documents

        yield from pack(frame_documents(records, origin))
    elif isinstance(records, Iterable) and not isinstance(records, str | bytes):
        yield from pack(stream_documents(records, origin))
    else:
        raise InputError('documents must be mappings: pass a list such as [{"id": "d1", "text": "..."}]')
    origin.finish()


def stream_documents(records: Iterable[Any], origin: Origin) -> Iterator[Documents]:
    """Take as many records at a time as make about a megabyte, going by those before."""
    # A generator may fill the same mapping again for each record, so each is copied as it comes.
    iterator = iter(records) if isinstance(records, list) else (dict(r) if isinstance(r, dict) else r for r in records)
    step = 8
    while chunk := list(islice(iterator, step)):
        size = 1
        for documents in record_documents(chunk, range(origin.count + 1, origin.count + len(chunk) + 1), origin):
            size += documents.characters()
            yield documents
        step = max(1, min(4096, step * 8, (step << 20) // size))


def record_documents(records: list[Any], rows: Sequence[int], origin: Origin) -> Iterator[Documents]:
    """Records that have the same keys are converted together, a column at a time."""
    if set(map(type, records)) - {dict}:
        for record, row in zip(records, rows, strict=True):
            if not isinstance(record, Mapping):
                raise InputError(f'{origin.place(row)} is not a record: write it as {{"id": "d1", "text": "..."}}')
    start = 0
    for keys, group in groupby(records, tuple):
        run = list(group)
        columns = {_name(key): [record[key] for record in run] for key in keys}
        yield column_documents(columns, rows[start : start + len(run)], origin)
        start += len(run)


def _name(key: object) -> str:
    return key if isinstance(key, str) and key.isascii() else str(key).encode(errors="replace").decode()


def column_documents(
    columns: dict[str, list[Any]], rows: Sequence[int], origin: Origin, roles: Roles | None = None
) -> Documents:
    roles = roles or origin.roles(tuple(columns), rows[0])

    def convert(name: str, function: Any) -> list[Any]:
        converted: list[Any] = []
        try:
            converted.extend(map(function, columns[name]))
        except InputError as error:
            raise type(error)(f"{origin.place(rows[len(converted)])}, field {name!r}: {error}") from error
        return converted

    def strings(name: str, function: Any = as_text) -> list[Any]:
        return columns[name] if set(map(type, columns[name])) == {str} else convert(name, function)

    names, vectors = roles.fields, None
    if "vector" in names:
        vectors = convert("vector", _vector)
        pairs = zip(columns["vector"], vectors, strict=True)
        columns = columns | {"vector": [value if vector is None else None for value, vector in pairs]}
    fields = {name: convert(name, to_raw) for name in names}
    parts = [strings(name) for name in roles.texts]
    if not roles.texts and not origin.options.text_fields:
        parts = [convert(name, _words) for name in names]
        for name, words in zip(names, parts, strict=True):
            pairs = zip(fields[name], words, strict=True)
            fields[name] = [None if len(text) > LONGEST_SEARCHED_FIELD else raw for raw, text in pairs]
    blank = [""] * len(rows)
    documents = Documents(
        _ids(strings(roles.id, _id) if roles.id else [None] * len(rows), rows, origin, roles),
        strings(roles.title) if roles.title else blank,
        parts[0] if len(parts) == 1 else ["\n".join(filter(None, row)) for row in zip(blank, *parts, strict=True)],
        origin.file,
        rows,
        fields,
        vectors=vectors if vectors and any(vector is not None for vector in vectors) else None,
    )
    documents.check(origin.source)
    origin.count += len(rows)
    return documents


def _id(value: object) -> str | None:
    value = plain(value)
    if isinstance(value, bool | list | dict):
        raise InputError("an id must be text or a number. Name another field with --id-field")
    return None if value is None else as_text(value)


def _ids(ids: list[Any], rows: Sequence[int], origin: Origin, roles: Roles) -> list[str]:
    prefix = origin.options.id_prefix + origin.qualifier
    if all(ids) and not any(map(str.isspace, ids)):
        return [prefix + identifier for identifier in ids] if prefix else ids
    # Among ids that carry the file's name, a bare number could be another row's id.
    stem = origin.options.id_prefix + origin.stem + ("row" if roles.id and origin.qualifier else "")
    for identifier, row in zip(ids, rows, strict=True):
        if identifier is not None and not identifier.strip():
            raise InputError(f"{origin.place(row)}: the id is empty. Give the record one")
        if identifier is None and (origin.options.id_field or not origin.file):
            if origin.options.id_field and not roles.id:
                require_names([origin.options.id_field], list(origin.names), origin.place(row))
            raise InputError(f"{origin.place(row)} has no id: give it a value for {origin.options.id_field or 'id'!r}")
    return [f"{stem}{n}" if own is None else prefix + own for n, own in enumerate(ids, origin.count + 1)]


def _words(value: object) -> str:
    """The part of a value that is worth searching."""
    value = plain(value)
    if isinstance(value, list | dict):
        return "\n".join(filter(None, map(_words, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) and (not isinstance(value, Cell) or is_words(value)) else ""


def _vector(value: object) -> np.ndarray | None:
    """An embedding, or None for a value that is an ordinary field."""
    if isinstance(value, str | Mapping) or not hasattr(value, "__len__"):
        return None
    try:
        with np.errstate(over="ignore"):
            vector = np.array(value, np.float32)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0, np.float32)
    if vector.ndim != 1 or not len(vector) or not np.isfinite(vector).all():
        raise InputError("a vector must be a flat list of finite numbers. Fix it, or give the field another name")
    return vector
