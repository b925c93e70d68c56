"""One field's raw values in a segment, and the typed views that derive from them."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from buscador.sources import field_types as ft
from buscador.sources.field_types import FieldType
from buscador.sources.raw import CELL, STRING, Cell, as_text, from_raw

_BARE_NUMBER = re.compile(r"-?[0-9][0-9., ]{0,15}|-?[0-9]+")


@dataclass
class Column:
    name: str
    codes: np.ndarray
    offsets: np.ndarray
    data: np.ndarray

    def raw(self, doc: int) -> str | None:
        code = self.codes.item(doc)
        return str(self.data.data[self.offsets.item(code - 1) : self.offsets.item(code)], "utf-8") if code else None

    @cached_property
    def values(self) -> list[Any]:
        """The distinct values, by code."""
        data = self.data.tobytes()
        raws = [data[start:end].decode() for start, end in pairwise(self.offsets.tolist())]
        decoded = iter(json.loads(f"[{','.join(raw for raw in raws if raw[0] not in (CELL, STRING))}]"))
        return [None, *(from_raw(raw) if raw[0] in (CELL, STRING) else next(decoded) for raw in raws)]

    def items(self, name: str, type_: FieldType) -> Iterable[tuple[int, Any]]:
        """The code and item of all that the column holds of a field, which may be nested inside it."""
        if name == self.name and not type_.is_list:
            return enumerate(self.values)
        return (
            (code, item)
            for code, value in enumerate(self.values)
            for path, item, _ in ft.items(_listed(value, type_) if name == self.name else value, self.name)
            if path == name
        )


class Ordering:
    """A column's typed items in order, so that any range of values is a range of ranks."""

    def __init__(self, keys: list[Any], owners: list[int], column: Column) -> None:
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self.keys = [keys[position] for position in order]
        self.owners = np.array(owners, np.intp)[np.array(order, np.intp)]
        self.distinct = len(column.offsets)
        # Each code's lowest rank, or one past the last.
        lowest = np.full(self.distinct, len(keys), np.min_scalar_type(len(keys)))
        lowest[self.owners[::-1]] = np.arange(len(keys))[::-1]
        self.ranks = lowest[column.codes]
        self.codes = column.codes.astype(np.intp) if len(set(owners)) < len(owners) else None

    def between(self, low: Any, high: Any, include_low: bool, include_high: bool) -> np.ndarray:
        start = 0 if low is None else (bisect_left if include_low else bisect_right)(self.keys, low)
        end = len(self.keys) if high is None else (bisect_right if include_high else bisect_left)(self.keys, high)
        if self.codes is None:
            return (self.ranks >= start) & (self.ranks < end)
        matching = np.zeros(self.distinct, bool)
        matching[self.owners[start:end]] = True
        return matching.take(self.codes)

    def numbers(self, unit: float) -> np.ndarray:
        finite = (key / unit if abs(key) < 1e300 else np.nan for key in self.keys)
        return np.fromiter([*finite, np.nan], np.float64)[self.ranks]


def orderings(column: Column, name: str, kind: str, type_: FieldType) -> list[Ordering]:
    owners, firsts, seconds = [], [], []
    for code, item in column.items(name, type_):
        first, second = ft.readings(item, kind, surely=kind == type_.kind)
        if first is not None or second is not None:
            owners.append(code)
            firsts.append(second if first is None else first)
            seconds.append(first if second is None else second)
    sides = [firsts] if firsts == seconds else [firsts, seconds]
    if type_.side is not None:
        sides = [sides[-type_.side]]
    return [Ordering([period[0] for period in keys] if kind == "date" else keys, owners, column) for keys in sides]


def _listed(value: Any, type_: FieldType) -> Any:
    return ft.cell_items(value, type_.kind) if type_.is_list and isinstance(value, Cell) else value


def shown(cell: str, type_: FieldType) -> Any:
    """A cell as a typed value, if that loses nothing: no unit, no digit, no doubt."""
    if type_.is_list:
        return [shown(item, type_._replace(is_list=False)) for item in ft.cell_items(cell, type_.kind)]
    value = None
    if type_.kind in ("int", "float") and _BARE_NUMBER.fullmatch(cell):
        value = ft.reading(ft.readings(cell, type_.kind), type_.side)
    elif type_.kind == "float" and repr(number := ft.readings(cell, "float")[0]) == cell:
        value = number
    elif type_.kind == "bool":
        value = ft.readings(cell, "bool")[0]
    return str(cell) if value is None else value


def count_labels(column: Column, name: str, type_: FieldType) -> dict[int, set[Any]]:
    """What each code counts as."""
    labels: dict[int, set[Any]] = {}
    is_text, single = type_.kind in ("string", "empty"), type_._replace(is_list=False)
    for code, item in column.items(name, type_):
        if item is not None and not isinstance(item, dict) and (is_text or not ft.is_missing(item)):
            label = str(as_text(item)) if is_text else shown(item, single) if isinstance(item, str) else item
            labels.setdefault(code, set()).add(label)
    return labels
