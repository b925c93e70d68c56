"""The types of fields, and what a raw value means under each.

A field's type is the join of its values' types. The join is commutative and associative, so the type doesn't depend
on the order of the documents or on how they fell into batches.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from buscador.errors import InputError
from buscador.sources.raw import Cell, as_text
from buscador.sources.spellings import BOOLEANS, MISSING, counted_date, date_readings, folded, number_readings

KINDS = ("string", "int", "float", "date", "bool", "object", "empty")
CONVENTIONS = {"float": ("point", "comma"), "date": ("dmy", "mdy")}
"""In the order of the two readings that `spellings` gives."""
_ALIASES = {"str": "string", "text": "string", "integer": "int", "number": "float", "boolean": "bool"}
_NEITHER = (None, None)


class FieldType(NamedTuple):
    kind: str
    convention: str = ""
    """One of `CONVENTIONS`, or `mixed` if the values follow both, or nothing while none has shown which."""
    is_list: bool = False

    def __str__(self) -> str:
        return "-".join(filter(None, (self.kind, self.convention, "list" * self.is_list)))

    @property
    def side(self) -> int | None:
        """Which of a value's two readings holds, if that is known."""
        known = CONVENTIONS.get(self.kind, ())
        return known.index(self.convention) if self.convention in known else None


EMPTY = FieldType("empty")


@cache
def parse_type(name: str) -> FieldType:
    """The type that prints as `name`, such as `int`, `date-dmy` or `string-list`."""
    words = [_ALIASES.get(word, word) for word in re.findall(r"[^-:\[\] ]+", name.lower())]
    kind, *rest = [word for word in words if word != "list"] or ["string" if words else ""]
    allowed = (*CONVENTIONS[kind], "mixed") if kind in CONVENTIONS else ()
    if kind not in KINDS or len(rest) > 1 or (rest and rest[0] not in allowed):
        raise InputError(
            f"unknown field type {name!r}: use string, int, float, float-point, float-comma, date, date-dmy, "
            "date-mdy or bool, with -list after it for a list"
        )
    return FieldType(kind, "".join(rest), "list" in words or name.endswith("[]"))


@cache
def join(one: FieldType, other: FieldType) -> FieldType:
    kinds = {one.kind, other.kind} - {"empty"}
    kind = "float" if kinds == {"int", "float"} else "string" if len(kinds) > 1 else next(iter(kinds), "empty")
    conventions = {one.convention, other.convention} - {""} if kind in CONVENTIONS else set()
    return FieldType(kind, "mixed" if len(conventions) > 1 else "".join(conventions), one.is_list or other.is_list)


def items(value: Any, path: str, in_list: bool = False) -> Iterator[tuple[str, Any, bool]]:
    """Everything inside a value: its dotted path, itself, and whether a list holds it."""
    if isinstance(value, list):
        for item in value or [None]:
            yield from items(item, path, True)
        return
    yield path, value, in_list
    if isinstance(value, dict):
        for key, item in value.items():
            yield from items(item, f"{path}.{key}", in_list)


def cell_items(cell: str, kind: str) -> list[Cell]:
    """The items of a list that is written in one cell: `a; b`, `a|b`, `a, b` or `["a", "b"]`."""
    bracketed = cell.startswith("[") and cell.endswith("]")
    has_commas = kind != "float" or bracketed or ", " in cell
    pieces = re.split("[;|]" if re.search("[;|]", cell) or not has_commas else ",", cell[1:-1] if bracketed else cell)
    return [Cell(item) for piece in pieces if (item := piece.strip().strip("\"'" * bracketed))]


def is_missing(item: Any) -> bool:
    return item is None or item == "" or (isinstance(item, Cell) and item.lower() in MISSING)


def readings(item: Any, kind: str, surely: bool = False) -> tuple[Any, Any]:
    """An item as a value of a kind, under each convention; None where it can't be one. A date is a period.

    Only in a field that `surely` holds dates is a number such as 45366 one.
    """
    if item is None or isinstance(item, dict):
        return _NEITHER
    if kind in ("int", "float"):
        if not isinstance(item, str):
            return _NEITHER if isinstance(item, bool) else (item, item)
        point, comma = number_readings(item)
        if kind == "int" and type(point) is not type(comma) and None not in (point, comma):
            return (point, point) if isinstance(point, int) else (comma, comma)
        return point, comma
    text = item if isinstance(item, str) else as_text(item)
    if kind == "date":
        period = counted_date(text) if surely else None
        return (period, period) if period else date_readings(text, years=True)
    if kind == "bool":
        truth = {"1": True, "0": False}.get(text, BOOLEANS.get(folded(text)))
        return truth, truth
    return text, text


def reading(both: tuple[Any, Any], side: int | None) -> Any:
    """The only reading there is, or else the one on that side; None if that is not known."""
    first, second = both
    if first is None or second is None or first == second:
        return second if first is None else first
    return None if side is None else both[side]


def type_under(both: tuple[Any, Any], kind: str) -> FieldType:
    """The kind, with the convention that a value shows by having only one reading."""
    shown = kind in CONVENTIONS and both.count(None) == 1
    return FieldType(kind, CONVENTIONS[kind][both[0] is None] if shown else "")


@lru_cache(maxsize=1 << 12, typed=True)
def _text_type(text: str) -> FieldType:
    # A string from JSON or Python is never a number: "1.1" and "1.10" may be two tenants.
    if isinstance(text, Cell):
        if folded(text) in BOOLEANS:
            return FieldType("bool")
        if (both := number_readings(text)) != _NEITHER:
            return type_under(both, "int" if all(isinstance(number, int) for number in both) else "float")
    periods = date_readings(text)
    return type_under(periods, "date") if any(periods) else FieldType("string")


def item_type(item: Any) -> FieldType:
    if is_missing(item):
        return EMPTY
    if isinstance(item, str):
        return _text_type(item) if len(item) < 60 else FieldType("string")
    return FieldType({bool: "bool", int: "int", float: "float", dict: "object"}[type(item)])


def advice(name: str, kind: str) -> str:
    """How to settle the convention of a field."""
    kind = "date" if kind == "date" else "float"
    return "index with " + " or ".join(f"--field {name}:{kind}-{convention}" for convention in CONVENTIONS[kind])
