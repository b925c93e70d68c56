"""A segment's `fields` part: each field's raw values, dictionary-encoded.

Arrays: `names`, a JSON list; and for the field at position n, `n.codes` (one for each document: 0 where the field is
absent, else 1 + the position of its value), `n.offsets` and `n.data` (the distinct raw values, as UTF-8).

No type is stored. Typed values derive on first use from the raw ones and the manifest's type, so that a type can
widen, or be declared later, without rewriting a segment.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.errors import InputError
from buscador.sources import field_types as ft
from buscador.sources.field_types import FieldType, parse_type
from buscador.sources.raw import CELL, PREFIX, as_text, from_raw, plain
from buscador.sources.spellings import DAY
from buscador.storage.field_column import Column, Ordering, count_labels, orderings, shown
from buscador.storage.part import Arrays

if TYPE_CHECKING:
    import pyarrow as pa

_EXAMPLES = {"int": "a number", "float": "a number", "date": "a date such as 2024-03-31", "bool": "true or false"}


def build_fields(table: "pa.Table") -> Arrays:
    """The part for a table's `field:` columns."""
    from buscador.formats.columns import string_offsets

    names = [n for n in table.column_names if n.startswith(PREFIX) and table[n].null_count < len(table)]
    arrays = {"names": np.frombuffer(json.dumps([name.removeprefix(PREFIX) for name in names]).encode(), np.uint8)}
    for number, name in enumerate(names):
        encoded = table[name].combine_chunks().dictionary_encode()
        validity, indices = encoded.indices.buffers()
        codes = np.frombuffer(indices, np.int32, len(table)) + 1
        if encoded.null_count:
            codes *= np.unpackbits(np.frombuffer(validity, np.uint8), count=len(table), bitorder="little")
        offsets = string_offsets(encoded.dictionary)
        arrays[f"{number}.codes"] = codes.astype(np.min_scalar_type(len(encoded.dictionary)))
        arrays[f"{number}.offsets"] = offsets
        arrays[f"{number}.data"] = np.frombuffer(encoded.dictionary.buffers()[2], np.uint8, offsets[-1])
    return arrays


class Fields:
    """The fields of one segment's documents. Safe to share between threads: a race only computes something twice."""

    def __init__(self, arrays: Arrays, types: Mapping[str, str], count: int) -> None:
        self._types, self._count = types, count
        self._columns = [
            Column(name, *(arrays[f"{number}.{part}"] for part in ("codes", "offsets", "data")))
            for number, name in enumerate(json.loads(arrays["names"].tobytes()))
        ]
        self._cache: dict[tuple[str, ...], Any] = {}

    def row(self, doc: int) -> dict[str, Any]:
        """A document's fields as they were given, but for a cell that is plainly a number, a boolean or a list."""
        row = {}
        for column in self._columns:
            if raw := column.raw(doc):
                value = from_raw(raw)
                row[column.name] = shown(value, self._type(column.name)) if raw[0] == CELL else value
        return row

    def columns(self) -> dict[str, "pa.Array"]:
        """The `field:` columns that the part was built from."""
        import pyarrow as pa

        from buscador.formats.columns import number_array

        columns = {}
        for column in self._columns:
            validity = np.packbits(np.arange(len(column.offsets)) > 0, bitorder="little")
            buffers = [pa.py_buffer(b) for b in (validity, np.insert(column.offsets, 0, 0), column.data)]
            values = pa.Array.from_buffers(pa.string(), len(column.offsets), buffers)
            columns[PREFIX + column.name] = values.take(number_array(column.codes))
        return columns

    def present(self, name: str) -> np.ndarray:
        """Which documents have the field, whatever its value."""
        return self._any(column.codes > 0 for column in self._holders(name))

    def equal(self, name: str, value: object) -> np.ndarray:
        """Which documents have the value, or one of a list of values. A date stands for its whole period."""
        value = plain(value)
        if isinstance(value, list):
            return self._any(self.equal(name, item) for item in value)
        if value is None:
            raise InputError(f"the filter on {name!r} has no value: give it one")
        return self._between(name, self._comparable(name).kind, value, value, True, True)

    def between(self, name: str, low: object, high: object, include_low: bool, include_high: bool) -> np.ndarray:
        """Which documents have a value in a range. A bound of None is open."""
        low, high, kinds = plain(low), plain(high), [self._comparable(name).kind]
        bounds = [bound for bound in (low, high) if bound is not None]
        if kinds[0] in ("string", "empty") and bounds:
            # As text, 9 is above 10. So numbers and dates among strings are compared as what they are.
            kinds = [k for k in ("float", "date") if all(ft.readings(b, k) != (None, None) for b in bounds)] or kinds
        return self._any(self._between(name, kind, low, high, include_low, include_high) for kind in kinds)

    def counts(self, name: str, mask: np.ndarray | None = None) -> Counter[Any]:
        """How many of the documents in the mask have each value."""
        type_ = self._comparable(name)
        counts: Counter[Any] = Counter()
        for column in self._holders(name):
            codes = column.codes if mask is None else column.codes[mask]
            found = np.bincount(codes, minlength=len(column.offsets))
            labels = self._cached(("labels", name, column.name), count_labels, column, name, type_)
            for code in np.flatnonzero(found).tolist():
                for label in labels.get(code, ()):
                    counts[label] += found.item(code)
        return counts

    def numbers(self, name: str) -> np.ndarray:
        """Each document's number (a list's least; a date in days since 1970), or NaN. The array is shared."""
        return self._cached(("numbers", name), self._numbers, name)

    def _numbers(self, name: str) -> np.ndarray:
        kind = self._comparable(name).kind
        kind = "float" if kind in ("string", "empty") else kind
        numbers = np.full(self._count, np.nan)
        for sides in self._sorted(name, kind):
            first, *second = (side.numbers(DAY if kind == "date" else 1) for side in sides)
            if second and not np.array_equal(first, second[0], equal_nan=True):
                raise _ambiguous(name, kind)
            numbers = np.fmin(numbers, first)
        numbers.flags.writeable = False
        return numbers

    def _between(self, name: str, kind: str, low: Any, high: Any, include_low: bool, include_high: bool) -> np.ndarray:
        type_, same = self._type(name), low is high
        low = _bound(low, name, kind, type_)
        high = low if same else _bound(high, name, kind, type_)
        if kind == "date":
            low, high = low and low[not include_low], high and high[include_high]
            include_low, include_high = True, False
        masks = []
        for sides in self._sorted(name, kind):
            first, *second = (side.between(low, high, include_low, include_high) for side in sides)
            if second and not np.array_equal(first, second[0]):
                raise _ambiguous(name, kind)
            masks.append(first)
        return self._any(masks)

    def _sorted(self, name: str, kind: str) -> list[list[Ordering]]:
        """For each column that holds the field, its items in order: twice, if they can be read in two ways."""
        return self._cached(
            ("sorted", name, kind), lambda: [orderings(c, name, kind, self._type(name)) for c in self._holders(name)]
        )

    def _cached(self, key: tuple[str, ...], compute: Callable[..., Any], *arguments: Any) -> Any:
        if key not in self._cache:
            self._cache[key] = compute(*arguments)
        return self._cache[key]

    def _holders(self, name: str) -> list[Column]:
        return [column for column in self._columns if name == column.name or name.startswith(column.name + ".")]

    def _any(self, masks: Iterable[np.ndarray]) -> np.ndarray:
        union = None
        for mask in masks:
            union = mask if union is None else union | mask
        return np.zeros(self._count, bool) if union is None else union

    def _type(self, name: str) -> FieldType:
        return parse_type(self._types.get(name, "string"))

    def _comparable(self, name: str) -> FieldType:
        if name not in self._types:
            raise InputError(f"there is no field {name!r}. The fields are: {', '.join(sorted(self._types)) or 'none'}")
        if self._type(name).kind == "object":
            keys = sorted(other for other in self._types if other.startswith(name + "."))
            raise InputError(f"the field {name!r} holds objects. Use a key of theirs: {', '.join(keys[:20])}")
        return self._type(name)


def _bound(value: Any, name: str, kind: str, type_: FieldType) -> Any:
    if value is None:
        return None
    both = (None, None) if isinstance(value, list) else ft.readings(value, "float" if kind == "int" else kind)
    # Among decimals, and with nothing to say otherwise, a point is a decimal point.
    side = 0 if type_.side is None and kind == "float" and "." in str(value) else type_.side
    bound = ft.reading(both, side)
    if bound is None:
        cause = "doesn't fit" if None in both else "can be read in two ways in"
        example = _EXAMPLES.get(kind, "text") + " with no thousands separator" * (kind in ("int", "float"))
        if kind == "int" and not isinstance(value, list) and ft.readings(value, "date") != (None, None):
            example += f" or, if its numbers are dates, index again with --field {name}:date"
        raise InputError(f"{as_text(value)[:60]!r} {cause} the {type_} field {name!r}: write {example}")
    return bound


def _ambiguous(name: str, kind: str) -> InputError:
    return InputError(f"the answer depends on values of {name!r} that can be read in two ways: {ft.advice(name, kind)}")
