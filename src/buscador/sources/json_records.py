"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.formats.files import FilePath, numbered_blocks, read_text
from buscador.sources.batch import Documents
from buscador.sources.columnar import plain_batch
from buscador.sources.raw import STRING, too_deep
from buscador.sources.records import Origin, record_documents
from buscador.sources.roles import choose_roles

_BLOCK_BYTES = 4 << 20
_ARROW_BYTES = 16 << 10
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_()}
_decode = json.JSONDecoder(strict=False).raw_decode
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"\s*(?:,\s*)?")


def jsonl_documents(path: FilePath, origin: Origin) -> Iterator[Documents | pa.Table]:
    for lines, block in numbered_blocks(path, origin.options.encoding, _BLOCK_BYTES):
        table = _arrow_block(block, lines, origin) if len(block) > _ARROW_BYTES else None
        if table is not None:
            yield table
            continue
        records, rows = [], []
        for row, line in zip(lines, block.decode().split("\n"), strict=False):
            if line := line.strip():
                record, end = _value(line, 0, row, origin)
                if line[end:] not in ("", ","):
                    raise InputError(f"{origin.place(row)}: text follows the record. Write one object on each line")
                records.append(record)
                rows.append(row)
        yield from record_documents(records, rows, origin)


def _arrow_block(block: bytes, lines: range, origin: Origin) -> pa.Table | None:
    """The block through Arrow's parser, if every line is like its first. Any doubt is left to the slower path.

    The schema is stated, since Arrow would otherwise turn dates into timestamps and integers into floats.
    """
    try:
        first = json.loads(block[: block.find(b"\n")])
        types = {name: pa.struct([]) if value == {} else _ARROW_TYPES[type(value)] for name, value in first.items()}
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, KeyError, AttributeError, RecursionError):
        return None
    columns = {name: table[name].chunk(0) for name in types}
    roles = origin.roles(tuple(columns), lines[0])
    # A null may be a missing key, and a record with other keys may have other roles.
    if any(len(column) != len(lines) for column in columns.values()) or any(
        columns[name].null_count for name in filter(None, (roles.title, *roles.texts))
    ):
        return None
    return plain_batch(columns, lines, origin, roles, STRING)


def _value(text: str, position: int, line: int, origin: Origin) -> tuple[Any, int]:
    """The JSON value at a position, which is on that line, and where it ends."""
    try:
        return _decode(text, position)
    except json.JSONDecodeError as error:
        where = origin.place(line + text.count("\n", position, error.pos))
        cause = error.msg.lower().removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{where}, column {error.colno}: not valid JSON ({cause}). Fix it or remove it") from error
    except RecursionError as error:
        raise LimitError(f"{origin.place(line)}: {too_deep()}") from error
    except ValueError as error:
        raise LimitError(f"{origin.place(line)}: a number has too many digits. Write it as a string") from error


def json_documents(path: FilePath, origin: Origin) -> Iterator[Documents]:
    """An array of records, or objects one after another, each a record or a container of records."""
    text = read_text(path, origin.options.encoding, limits.FILE_BYTES)
    records, rows, taken = [], [], 0
    for record, row, end in _json_records(text, origin):
        records.append({"text": record} if isinstance(record, str) else record)
        rows.append(row)
        if end - taken > _BLOCK_BYTES or len(rows) == 4096:
            yield from record_documents(records, rows, origin)
            records, rows, taken = [], [], end
    yield from record_documents(records, rows, origin)


def _json_records(text: str, origin: Origin) -> Iterator[tuple[Any, int, int]]:
    """Each record, its line and its end. An array is decoded an item at a time."""

    def skip(pattern: re.Pattern[str], start: int) -> int:
        match = pattern.match(text, start)
        return match.end() if match else start

    position, counted, line, in_array = skip(_SPACE, 0), 0, 1, False
    while position < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if text[position] == ("]" if in_array else "["):
            in_array = not in_array
            position = skip(_SPACE, position + 1)
            continue
        value, end = _value(text, position, line, origin)
        for record in [value] if in_array else _contained(value, origin):
            yield record, line, end
        position = skip(_BETWEEN, end)
    if in_array:
        raise InputError(f"{origin.place(line)}: the array never closes. Add ], or get the whole file again")


def _contained(value: Any, origin: Origin) -> list[Any]:
    """The records of `{"data": [record, ...]}` and of `{id: record, ...}`. Any other value is one record."""
    if not isinstance(value, dict) or not value:
        return [value]
    many = len(value) > limits.FIELDS
    roles = None if many else choose_roles(tuple(value), origin.options)
    if roles and (roles.id or roles.texts):
        return [value]
    lists = [items for items in value.values() if isinstance(items, list) and set(map(type, items)) == {dict}]
    if len(lists) == 1:
        if others := [key for key, item in value.items() if item is not lists[0]]:
            origin.report.notice(f"{origin.place()}: keys left out: {', '.join(others[:9])}", topic="wrapper")
        return lists[0]
    if set(map(type, value.values())) == {dict} and (many or _has_text(next(iter(value.values())), origin)):
        return [
            item if choose_roles(tuple(item), origin.options).id else {"id": n, **item} for n, item in value.items()
        ]
    if set(map(type, value.values())) == {str} and (many or all(any(map(str.isdigit, key)) for key in value)):
        return [{"id": key, "text": text} for key, text in value.items()]
    return [value]


def _has_text(record: dict[str, Any], origin: Origin) -> bool:
    roles = choose_roles(tuple(record), origin.options)
    return bool(roles.texts or roles.title)
