"""Settling the type of each field as batches arrive, and reporting the values that don't fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from buscador import limits
from buscador.errors import LimitError
from buscador.formats.columns import number_array, string_offsets
from buscador.formats.files import FilePath
from buscador.formats.tables import name_key
from buscador.sources import field_types as ft
from buscador.sources.batch import place
from buscador.sources.field_types import EMPTY, FieldType, join, parse_type
from buscador.sources.options import Report
from buscador.sources.raw import CELL, PREFIX, STRING, Cell, as_text, from_raw

_FEW_ROWS = 256
_CLOCK = r"([T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)?)?"
# All the raw values that match one of these have the same type, so the first can stand for the rest.
_ALIKE = {
    "int": [r"'?(-?[1-9]\d{0,17}|0)"],
    "float": [r"-?\d+\.\d+", *(rf"'-?(0|[1-9]\d{{0,14}})[{mark}](\d\d?|\d{{4,20}})" for mark in ".,")],
    "date": [rf"""['"][12]\d{{3}}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)){_CLOCK}"""],
}


def settle_types(
    table: pa.Table, types: Mapping[str, str], declared: Mapping[str, str], report: Report, source: FilePath
) -> dict[str, str]:
    """The types of all fields once a batch is added. The keys of an object are fields too, as `metadata.year`.

    `declared` must be given again with every batch, or the values would widen those types too.
    """
    settling = _Settling(
        table,
        {name: parse_type(kind) for name, kind in types.items()},
        {name_key(name) or name: parse_type(kind) for name, kind in declared.items()},
        report,
        source,
    )
    for name in types if declared else ():
        settling.types[name] = settling.start(name)
    for column in table.column_names:
        if column.startswith(PREFIX):
            settling.add_column(column.removeprefix(PREFIX))
    return {name: str(kind) for name, kind in settling.types.items()}


@dataclass
class _Settling:
    table: pa.Table
    types: dict[str, FieldType]
    declared: dict[str, FieldType]
    report: Report
    source: FilePath

    def stated(self, name: str) -> FieldType | None:
        return self.declared.get(name_key(name) or name) if self.declared else None

    def start(self, name: str) -> FieldType:
        """The type before this batch's values. What earlier values showed stays, where it is not overruled."""
        known, stated = self.types.get(name, EMPTY), self.stated(name)
        if stated is None:
            return known
        convention = stated.convention or (known.convention if known.kind == stated.kind else "")
        return FieldType(stated.kind, convention, stated.is_list or known.is_list)

    def add_column(self, name: str) -> None:
        column, stated = self.table[PREFIX + name], self.stated(name)
        if column.null_count == len(column):
            return
        if name not in self.types and sum("." not in known for known in self.types) >= limits.FIELDS:
            raise LimitError(f"the index would have over {limits.FIELDS} fields: nest the rare ones in one object")
        self.types[name] = self.start(name)
        for raw in _telling_values(column, self.types[name], stated):
            if self.types[name].kind == "string" and raw[0] in (CELL, STRING):
                continue
            value = from_raw(raw)
            if stated and stated.is_list and isinstance(value, Cell):
                value = ft.cell_items(value, stated.kind)
            for path, item, in_list in ft.items(value, name):
                if path in self.types or len(self.types) < limits.FIELDS:
                    self.add_item(path, item, in_list, (name, raw))
                else:
                    self.report.notice(f"field {name!r} has too many different keys: not all can be used in filters")

    def add_item(self, name: str, item: object, in_list: bool, at: tuple[str, str]) -> None:
        before, stated = self.types.get(name) or self.start(name), self.stated(name)
        own = ft.item_type(item)
        if stated and own != EMPTY:
            both = ft.readings(item, stated.kind, surely=True)
            value = ft.reading(both, 0)
            if value is None and stated.kind != "object":
                self.tell("misfit", name, item, at, f"is not of type {stated.kind}. It is kept, and matches no filter")
            own = EMPTY if stated.convention else ft.type_under(both, stated.kind)
        after = self.types[name] = join(before, own._replace(is_list=True) if in_list else own)
        if after.kind == "string" and not stated and not {before.kind, own.kind} <= {"string", "empty"}:
            cause = f"is not of type {before.kind} like the values before it, so the field is compared as text"
            self.tell("misfit", name, item, at, f"{cause}. Fix the value, or set the type with --field")
        if after.side is not None or after.kind not in ft.CONVENTIONS:
            self.report.withdraw(("ambiguous", name))
        elif after.convention == "mixed" != before.convention:
            cause = f"is written unlike the values before it. If that is a mistake, {ft.advice(name, after.kind)}"
            self.tell("mixed", name, item, at, cause)
        elif isinstance(item, str) and not self.report.mentions(("ambiguous", name)):
            both = ft.readings(item, after.kind)
            if None not in both and both[0] != both[1]:
                self.tell("ambiguous", name, item, at, f"can be read in two ways: {ft.advice(name, after.kind)}")

    def tell(self, problem: str, name: str, item: object, at: tuple[str, str], cause: str) -> None:
        """Report the first value of a field that has this problem."""
        if not self.report.mentions((problem, name)):
            row = self.table[PREFIX + at[0]].to_pylist().index(at[1])
            where = place(self.source, self.table["file"][row].as_py(), self.table["row"][row].as_py())
            self.report.notice(f"{where}: {as_text(item)[:60]!r} in field {name!r} {cause}", (problem, name))


def _telling_values(column: pa.ChunkedArray, known: FieldType, stated: FieldType | None) -> list[str]:
    """The distinct raw values in order, less those that can tell nothing new."""
    if len(column) <= _FEW_ROWS:
        return list(filter(None, dict.fromkeys(column.to_pylist())))
    import pyarrow.compute as pc

    values = column.drop_null().combine_chunks()
    if known.kind == "string":
        tags = np.frombuffer(values.buffers()[2], np.uint8)[string_offsets(values)[:-1]]
        values = values.take(number_array(np.flatnonzero((tags != ord(CELL)) & (tags != ord(STRING)))))
    values = values.unique()
    for kind, patterns in _ALIKE.items():
        for pattern in patterns if len(values) > _FEW_ROWS and (not stated or stated.kind == kind) else ():
            alike = pc.match_substring_regex(values, f"^({pattern})$").cast(pa.uint8())
            keep = np.frombuffer(alike.buffers()[1], np.uint8, len(alike)) == 0
            keep[np.argmin(keep)] = True
            values = values.take(number_array(np.flatnonzero(keep)))
    return values.to_pylist()
