"""Arrow tables to documents: without touching a row where the columns are plain, else through `records`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from buscador import limits
from buscador.errors import InputError
from buscador.formats.columns import number_array, string_array, string_offsets
from buscador.formats.files import FilePath, check_expansion, file_errors, read_bytes
from buscador.sources.batch import BATCH_BYTES, COLUMNS, Documents
from buscador.sources.raw import CELL, PREFIX, STRING, Cell
from buscador.sources.records import Origin, column_documents, stream_documents
from buscador.sources.roles import Roles, named, require_names

_FEW_ROWS = 64


def arrow_documents(
    columns: dict[str, pa.Array], rows: Sequence[int], origin: Origin, cells: bool = False, roles: Roles | None = None
) -> Documents | pa.Table:
    """`cells` says that the strings are a table's cells, which have no type of their own."""
    roles = roles or origin.roles(tuple(columns), rows[0])
    table = plain_batch(columns, rows, origin, roles, CELL if cells else STRING) if len(rows) > _FEW_ROWS else None
    if table is not None:
        return table
    lists = {name: _values(column) for name, column in columns.items()}
    if cells:
        lists |= {name: [text and Cell(text) for text in lists[name]] for name in roles.fields}
    return column_documents(lists, rows, origin, roles)


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python's datetime has no nanoseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if pa.types.is_float32(column.type):  # So that 0.1 stays 0.1.
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist(maps_as_pydicts="lossy") if pa.types.is_nested(column.type) else column.to_pylist()


def plain_batch(
    columns: dict[str, pa.Array], rows: Sequence[int], origin: Origin, roles: Roles, tag: str
) -> pa.Table | None:
    """What `column_documents` would give, or None unless all is strings, integers and booleans, and surely valid."""
    strings = {name: _strings(column) for name, column in columns.items() if name != "vector"}
    if not roles.id or len(roles.texts) != 1 or any(column is None for column in strings.values()):
        return None
    if pa.types.is_boolean(columns[roles.id].type) or any(name not in strings for name in (roles.id, *roles.texts)):
        return None
    if roles.title == "vector" or sum(column.nbytes for column in columns.values()) > limits.DOCUMENT_BYTES // 2:
        return None
    ids = _prefixed(origin.options.id_prefix + origin.qualifier, strings[roles.id])
    if not _are_good_ids(strings[roles.id]) or not _are_good_ids(ids):
        return None
    blank = pa.repeat(_scalar(""), len(rows))
    title, text = (_filled(strings[name], blank) if name else blank for name in (roles.title, roles.texts[0]))
    numbers = np.arange(rows.start, rows.stop) if isinstance(rows, range) else np.asarray(rows)
    values = [ids, title, text, pa.nulls(len(rows), pa.string()), pa.repeat(_scalar(origin.file), len(rows))]
    batch = dict(zip(COLUMNS, [*values, number_array(numbers.astype(np.int64))], strict=True))
    if "vector" in columns:
        batch["vector"] = _vectors(columns["vector"])
        if batch["vector"] is None:
            return None
    for name in roles.fields:
        if name != "vector" and columns[name].null_count < len(rows):
            batch[PREFIX + name] = _prefixed(tag if _is_string(columns[name].type) else "", strings[name])
    origin.count += len(rows)
    return pa.Table.from_arrays(list(batch.values()), list(batch))


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _strings(column: pa.Array) -> Any:
    if column.type == pa.string():
        return column
    if column.type == pa.struct([]) and not column.null_count:  # BEIR's `metadata`.
        return pa.repeat(_scalar("{}"), len(column))
    if _is_string(column.type) or pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.string())
    return None


def _scalar(text: str) -> pa.Scalar:
    return string_array([text])[0]


def _prefixed(prefix: str, column: pa.Array) -> pa.Array:
    if not prefix:
        return column
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(_scalar(prefix), column, _scalar(""))


def _filled(column: pa.Array, blank: pa.Array) -> pa.Array:
    return column.fill_null(blank) if column.null_count else column


def _are_good_ids(ids: pa.Array) -> bool:
    """True only if none is missing, empty, too long or holds a NUL, and each starts with a visible ASCII character."""
    offsets = string_offsets(ids)
    lengths = np.diff(offsets)
    if ids.null_count or lengths.min() == 0 or lengths.max() > limits.ID_BYTES:
        return False
    data = np.frombuffer(ids.buffers()[2], np.int8)
    return bool(data[offsets[0] : offsets[-1]].all() and (data[offsets[:-1]] > ord(" ")).all())


def _vectors(column: pa.Array) -> pa.Array | None:
    import pyarrow.compute as pc

    if not pa.types.is_floating(getattr(column.type, "value_type", pa.null())) or column.null_count:
        return None
    vectors = column.cast(pa.list_(pa.float32()), safe=False)
    finite = pc.all(pc.is_finite(vectors.flatten()), skip_nulls=False).as_py()
    return vectors if finite and pc.min(vectors.value_lengths()).as_py() else None


def _batch_documents(batches: Any, origin: Origin) -> Iterator[Documents | pa.Table]:
    for batch in batches:
        step = max(1, len(batch) * BATCH_BYTES // 2 // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            piece = batch.slice(start, step)
            columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in piece.columns]
            rows = range(origin.count + 1, origin.count + len(piece) + 1)
            yield arrow_documents(dict(zip(piece.schema.names, columns, strict=True)), rows, origin)


def frame_documents(frame: Any, origin: Origin) -> Iterator[Documents | pa.Table]:
    """The documents of an Arrow table or stream, or of a pandas or Polars data frame."""
    if hasattr(frame, "reset_index"):
        named_index = all(name is not None and name not in frame.columns for name in frame.index.names)
        frame = frame.reset_index(drop=not named_index)
        try:
            frame = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        except (ValueError, TypeError, NotImplementedError, OverflowError):  # Such as a column of mixed types.
            return stream_documents(frame.to_dict("records"), origin)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(f"can't read documents from a {type(frame).__name__}: pass a list of mappings")
    return _batch_documents(pa.RecordBatchReader.from_stream(frame), origin)


def parquet_documents(path: FilePath, origin: Origin) -> Iterator[Documents | pa.Table]:
    import pyarrow.parquet as pq

    try:
        with file_errors(path), open(path, "rb") as stream:  # noqa: PTH123
            packed = stream.read(2) == b"\x1f\x8b"
            size = stream.seek(0, 2)
            file = pq.ParquetFile(pa.BufferReader(read_bytes(path)) if packed else stream, buffer_size=1 << 20)
            groups = (file.metadata.row_group(group) for group in range(file.num_row_groups))
            expanded = sum(group.total_byte_size for group in groups)
            check_expansion(path, size, expanded)
            names = [
                column.name
                for column in file.schema_arrow
                if "binary" not in str(column.type) and not column.name.startswith("__index_level_")
            ]
            require_names(named(origin.options), names, origin.place())
            for name in set(file.schema_arrow.names) - set(names):
                origin.report.notice(f"{origin.place()}: the column {name!r} is left out", topic=("binary", name))
            step = min(8192, max(1, file.metadata.num_rows * BATCH_BYTES // 2 // max(1, expanded)))
            yield from _batch_documents(_valid(file.iter_batches(step, columns=names, use_threads=False)), origin)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"{origin.place()} is damaged or is not Parquet: write it again") from error


def _valid(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        batch.validate(full=True)
        yield batch
