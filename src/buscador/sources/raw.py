"""A field's raw value: one string, whatever the value was and wherever it came from.

`'` and then the text of a table's cell, which has no type of its own; `"` and then a string from JSON, Parquet or
Python, with no escapes; any other value as JSON, which then starts with neither.
"""

import datetime
import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from buscador import limits
from buscador.errors import InputError, LimitError

CELL = "'"
STRING = '"'
PREFIX = "field:"
"""What a batch puts before a field's name to name its column."""

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Cell(str):
    """The text of a table's cell."""

    __slots__ = ()


def to_raw(value: object) -> str | None:
    if type(value) is int and value.bit_length() < 64:
        return str(value)
    if not isinstance(value, str):
        value = plain(value)
    if isinstance(value, str):
        return (CELL if isinstance(value, Cell) else STRING) + value
    if isinstance(value, float):
        return repr(value)
    return None if value is None else _to_json(value)


def from_raw(raw: str) -> Any:
    if raw[0] == CELL:
        return Cell(raw[1:])
    return raw[1:] if raw[0] == STRING else json.loads(raw)


def plain(value: Any, depth: int = 0) -> Any:
    """A value in JSON's types. Dates become ISO text, and the missing values of numpy and pandas become None."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        if value.bit_length() > 4096:
            raise LimitError("a number has over a thousand digits: pass it as a string")
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth >= limits.JSON_NESTING:
        raise too_deep()
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    return _plain_other(value, depth)


def _plain_other(value: Any, depth: int) -> Any:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=str)
    if kind == "datetime64":
        return plain(value.astype("M8[us]").item() if "n" in value.dtype.str else value.item())
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if kind in ("UUID", "timedelta", "Timedelta") or hasattr(value, "__fspath__"):
        return str(value)
    raise InputError(f"a value of type {kind} can't be stored: pass text, a number, a date, a list or a mapping")


def too_deep() -> LimitError:
    return LimitError(f"a value is nested over {limits.JSON_NESTING} deep: flatten it")


def as_text(value: object) -> str:
    """A value as a person would write it; a list has an item on each line."""
    value = plain(value)
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    return "" if value is None else _to_json(value)
