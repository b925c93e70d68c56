"""Filters: an expression or a mapping, to the bitmap of the live documents that pass."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from buscador.errors import InputError
from buscador.lexical.plan import tree_plan
from buscador.lexical.searcher import Searcher
from buscador.query import tree
from buscador.query.parser import parse
from buscador.storage.addresses import bitmap_of, pack
from buscador.storage.segment import Segment
from buscador.storage.snapshot import Snapshot
from buscador.storage.strings import Strings
from buscador.text.analysis import FORM_CHARACTERS, fold

# Every document has these, unless the index has a field of the same name.
BUILT_IN = ("id", "file")
KEPT_BYTES = 32 << 20


@dataclass(frozen=True)
class Between:
    """A range as a filter's value: `{"year": Between(2020)}`. Both ends are included, and None is open."""

    low: Any = None
    high: Any = None


def _spelled(name: str) -> str:
    """A field's name without its case and accents."""
    return fold(name.lower().replace(" ", "_")) if len(name) <= FORM_CHARACTERS else name


class Filters:
    """Keeps the bitmaps of recent filters, since the same tenant or year comes again and again."""

    def __init__(self, snapshot: Snapshot, searcher: Searcher) -> None:
        self._snapshot, self._searcher = snapshot, searcher
        self._kept: dict[object, np.ndarray] = {}

    def field_named(self, name: str) -> str:
        names = [*self._snapshot.manifest.fields, *BUILT_IN]
        if name in names:
            return name
        if not (alike := [other for other in names if isinstance(name, str) and _spelled(other) == _spelled(name)]):
            raise InputError(f"there is no field {name!r} (the fields are: {', '.join(sorted(set(names)))})")
        return min(alike)

    def spellings(self, segment: Segment, field: str) -> Iterator[tuple[str, np.ndarray | bool]]:
        """The names that a field goes by, such as `fecha` and `Fecha`, each with the documents that it speaks for.

        A document's own value under the exact name is never overruled.
        """
        yield field, True
        if others := self._alike[_spelled(field)] - {field}:
            left = ~segment.fields.present(field)
            for name in sorted(others):
                yield name, left
                left = left & ~segment.fields.present(name)

    @cached_property
    def _alike(self) -> dict[str, set[str]]:
        alike: dict[str, set[str]] = {}
        for name in self._snapshot.manifest.fields:
            alike.setdefault(_spelled(name), set()).add(name)
        return alike

    def numbers(self, segment: Segment, field: str) -> np.ndarray:
        """Each document's number, or NaN."""
        if field not in self._snapshot.manifest.fields:
            raise InputError(f"{field!r} is not a number or a date")
        each = (
            segment.fields.numbers(name) if own is True else np.where(own, segment.fields.numbers(name), np.nan)
            for name, own in self.spellings(segment, field)
        )
        return reduce(np.fmin, each)

    def allowed(self, filter: Any) -> np.ndarray:
        key: object = filter if type(filter) is str else None
        if type(filter) is dict and all(type(value) in (str, int) for value in filter.values()):
            key = tuple(filter.items())
        bitmap = self._kept.get(key)
        if bitmap is None:
            bitmap = self.matching(self._tree(filter))
            if key is not None:
                if len(self._kept) * (bitmap.nbytes + 4096) > KEPT_BYTES:
                    self.forget()
                self._kept[key] = bitmap
        return bitmap

    def forget(self) -> None:
        self._kept = {}

    def _tree(self, filter: Any) -> tree.Node:
        if isinstance(filter, str):
            return parse(filter, False, self.field_named) if filter.strip() else tree.EVERYTHING
        if isinstance(filter, Mapping):
            fields = ((self.field_named(name), value) for name, value in filter.items())
            return tree.And(
                tuple(tree.Range(f, v.low, v.high) if isinstance(v, Between) else tree.Equals(f, v) for f, v in fields)
            )
        if isinstance(filter, list | tuple) and not any(isinstance(each, list | tuple) for each in filter):
            return tree.And(tuple(map(self._tree, filter)))
        raise InputError(f"a filter is an expression or a mapping of fields to values, not {type(filter).__name__}")

    def matching(self, node: tree.Node) -> np.ndarray:
        live = self._snapshot.live
        if isinstance(node, tree.And):
            return reduce(np.bitwise_and, map(self.matching, node.children), live)
        if isinstance(node, tree.Or):
            return reduce(np.bitwise_or, map(self.matching, node.children), np.zeros_like(live))
        if isinstance(node, tree.Not):
            return live & ~self.matching(node.child)
        if isinstance(node, tree.Equals | tree.Range):
            return live & self._field(node)
        return self._searcher.matches(tree_plan(self._searcher.lexicon, node, self.matching), live)

    def _field(self, node: tree.Equals | tree.Range) -> np.ndarray:
        snapshot = self._snapshot
        if isinstance(node, tree.Equals) and isinstance(node.value, Mapping):
            raise InputError(f"the filter on {node.field!r} takes a value, a list or buscador.Between, not a mapping")
        if node.field in snapshot.manifest.fields:
            return pack(self._having(segment, node) for segment in snapshot.segments)
        if isinstance(node, tree.Range):
            raise InputError(f"{node.field!r} takes a value or a list of values, not a range")
        many = isinstance(node.value, list | tuple | set | frozenset)
        values = set(map(str, node.value)) if many else {str(node.value)}
        if node.field == "file":
            return pack(segment.coming_from(lambda _, file: file in values) for segment in snapshot.segments)
        found = [
            number << 16 | documents.astype(np.int64)
            for number, _, documents in snapshot.find(Strings.from_list(sorted(values)))
        ]
        return bitmap_of(np.concatenate([np.empty(0, np.int64), *found]), len(snapshot.segments))

    def _having(self, segment: Segment, node: tree.Equals | tree.Range) -> np.ndarray:
        masks = []
        for name, own in self.spellings(segment, node.field):
            if isinstance(node, tree.Equals):
                mask = segment.fields.equal(name, node.value)
            else:
                mask = segment.fields.between(name, node.low, node.high, node.include_low, node.include_high)
            masks.append(mask if own is True else mask & own)
        return reduce(np.bitwise_or, masks)
