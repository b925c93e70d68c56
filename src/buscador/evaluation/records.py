"""Topics, judgments and runs that come with named columns: spreadsheets, JSON, Parquet and data frames."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from buscador.errors import InputError
from buscador.evaluation.ids import as_id
from buscador.formats.files import FilePath, file_errors, label

# The names that each column goes by, the surest first.
TOPIC = [
    "query_id",
    "qid",
    "topic_id",
    "q_id",
    "id_consulta",
    "consulta_id",
    "id_tema",
    "topic",
    "tema",
    "query",
    "consulta",
    "question",
    "pregunta",
    "q",
]
DOCUMENT = [
    "doc_id",
    "docno",
    "document_id",
    "corpus_id",
    "passage_id",
    "pid",
    "did",
    "id_documento",
    "documento_id",
    "document",
    "documento",
    "doc",
    "passage",
    "file",
    "archivo",
    "id",
]
GRADE = [
    "relevance",
    "grade",
    "label",
    "rel",
    "relevancia",
    "grado",
    "nota",
    "juicio",
    "judgment",
    "judgement",
    "relevant",
    "relevante",
    "score",
    "gain",
]
SCORE = ["score", "similarity", "sim", "puntuacion", "puntaje"]


class Records(NamedTuple):
    """Columns of equal length. `place` names a row in an error."""

    source: str
    names: list[str] | None
    columns: Sequence[Sequence[Any]]
    place: Callable[[int], str]

    def find(self, names: Sequence[str]) -> int | None:
        """The position of the column that has the earliest of `names`."""
        if not self.names:
            return None
        if names[0] in self.names:
            return self.names.index(names[0])
        from buscador.formats.tables import name_key

        own = [name_key(name) for name in self.names]
        return next((own.index(key) for key in map(name_key, names) if key in own), None)

    def column(self, names: Sequence[str]) -> Sequence[Any]:
        position = self.find(names)
        if position is None:
            found = ", ".join(self.names or ["none"])
            raise InputError(f"{self.source} has no {names[0]} column (found: {found}): name one {names[0]}")
        return self.columns[position]

    def ids(self, column: Sequence[Any], what: str) -> list[str]:
        if set(map(type, column)) == {str} and all(column):
            return list(column)
        for row, value in enumerate(column):
            if value is None or value == "" or value != value or isinstance(value, dict | list):
                raise InputError(f"{self.place(row)}: the {what} id is missing; fill it in or remove the row")
        return list(map(as_id, column))

    def numbers(self, column: Sequence[Any], what: str) -> list[float]:
        parsed = {cell: number(cell) for cell in set(column)} if set(map(type, column)) == {str} else None
        numbers = list(map(parsed.__getitem__ if parsed else number, column))
        if any(map(math.isnan, numbers)):
            row = list(map(math.isnan, numbers)).index(True)
            given = "missing" if column[row] is None else f"{column[row]!r:.40}, not a number"
            raise InputError(f"{self.place(row)}: the {what} is {given}; correct it or remove the row")
        return numbers


def number(value: Any) -> float:
    """A cell as a number, with a decimal point or comma, or NaN."""
    try:
        return float(value.replace(",", ".").replace("_", "?") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def regular_columns(text: str, width: int) -> list[list[str]] | None:
    """The columns of a text whose every line has `width` words and is no comment, without a loop over the lines."""
    text = text.rstrip() + "\n"
    if "\0" in text or ("#" in text and "\n#" in "\n" + text):
        return None
    words, lines = text.replace("\n", " \0 ").split(), text.count("\n")
    if len(words) != lines * (width + 1) or words[width :: width + 1].count("\0") != lines:
        return None
    return [words[column :: width + 1] for column in range(width)]


def from_table(path: FilePath, known: Sequence[str], separator: str | None = None) -> Records:
    """A CSV, TSV or XLSX file. Of a workbook, the one sheet whose header has two of the `known` names."""
    from pathlib import Path

    from buscador.formats.tables import name_key, read_table

    if os.fspath(path) == "-" or Path(path).is_fifo():
        raise InputError(f"{label(path)} looks like a table, which can't be read from a pipe: save it to a file")
    blocks = list(read_table(path, known, separator=separator))
    keys = set(map(name_key, known))
    blocks = [block for block in blocks if len(keys & set(map(name_key, block.names or ()))) > 1] or blocks
    if not blocks:
        raise InputError(f"{label(path)} has no rows: check that it is the right file")
    if len(sheets := dict.fromkeys(block.sheet for block in blocks)) > 1:
        raise InputError(f"{label(path)} has several sheets ({', '.join(sheets)}): save the one you want by itself")
    rows = [row for block in blocks for row in block.rows.tolist()]
    parts = zip(*(block.columns for block in blocks), strict=True)
    columns = [[cell for part in column for cell in part.to_pylist()] for column in parts]
    header = blocks[0].names or [""] * len(columns)
    filled = [at for at, column in enumerate(columns) if any(column) or name_key(header[at]) in keys]
    names = blocks[0].names and [blocks[0].names[position] for position in filled]
    unit = "row" if blocks[0].sheet else "line"
    return Records(label(path), names, [columns[at] for at in filled], lambda row: f"{label(path)}, {unit} {rows[row]}")


def read_parquet(path: FilePath) -> Any:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with file_errors(path), open(path, "rb") as file:  # noqa: PTH123
        try:
            return ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{label(path)} is damaged or is not Parquet: write it again") from error


def is_json(head: str) -> bool:
    return re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', head) is not None


def parse_json(text: str, source: str) -> Any:
    """One JSON value, or a list of the values of JSON Lines."""
    import json

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{source}: {key!r} is listed twice in one object; keep one of the two")
            found[key] = value
        return found

    decode = json.JSONDecoder(object_pairs_hook=unique).raw_decode
    values, position = [], 0
    try:
        while position < len(text):
            if text[position].isspace():
                position += 1
            else:
                value, position = decode(text, position)
                values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not valid JSON ({error.msg}); correct it") from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: this JSON is nested too deeply or has too long a number; simplify it") from error
    return values[0] if len(values) == 1 else values


def from_value(value: Any, source: str, names: Sequence[str]) -> Records:
    """A data frame, an Arrow table, rows (mappings or tuples), or `{topic: {id: number}}` as the columns `names`."""

    def place(row: int) -> str:
        return f"{source}, record {row + 1}"

    if hasattr(value, "column_names"):
        return Records(source, value.column_names, [column.to_pylist() for column in value.columns], place)
    if hasattr(value, "columns"):
        return Records(source, list(map(str, value.columns)), [value[name].to_list() for name in value.columns], place)
    if isinstance(value, Mapping):
        if all(isinstance(inner, Mapping) for inner in value.values()):
            topics = [topic for topic, inner in value.items() for _ in inner]
            ids = [document for inner in value.values() for document in inner]
            numbers = [cell for inner in value.values() for cell in inner.values()]
            return Records(
                source,
                list(names),
                [topics, ids, numbers],
                lambda row: f"{source}, topic {topics[row]!r}, document {ids[row]!r}",
            )
        value = [value]
    rows = (
        [row._asdict() if hasattr(row, "_asdict") else row for row in value] if isinstance(value, Iterable) else [value]
    )
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row)) or list(names)
        return Records(source, list(map(str, keys)), [[row.get(key) for row in rows] for key in keys], place)
    if all(isinstance(row, tuple | list) and len(row) == len(names) for row in rows):
        return Records(source, list(names), list(zip(*rows, strict=True)), place)
    raise InputError(f"can't read {source}: give a file, a mapping, or records with {', '.join(names)}")
