"""A segment: up to 65,535 documents, in the order of their ids, as a set of parts.

The parts that this package owns are `ids`; `title`, `text` and `layout` (stored strings); `fields`; `passages`;
`origins`, whose `codes` point each document at a `[source, file]` pair in the JSON `names`, and whose `rows`, plus
`first_row`, say where in its file it was (a merge drops those two); and `live`, whose `bits` are clear for deleted
documents, and which is absent until one is deleted.
"""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from buscador.storage.addresses import SEGMENT_DOCUMENTS, unpack
from buscador.storage.manifest import SegmentEntry
from buscador.storage.part import Arrays
from buscador.storage.stored import Stored
from buscador.storage.strings import Strings
from buscador.text.passages import Passages

if TYPE_CHECKING:
    import pyarrow as pa

    from buscador.storage.fields import Fields

T = TypeVar("T")
STORED = ("title", "text", "layout")
_ALL_LIVE = np.frombuffer(b"\1" * SEGMENT_DOCUMENTS, bool)


def json_array(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def array_json(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


class Memo:
    """Keeps what other packages work out from an immutable object, for as long as that object lives."""

    @cached_property
    def _memo(self) -> dict[object, Any]:
        return {}

    def memo(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._memo:
            # Of two threads that race here, both go on with the first one's value.
            return self._memo.setdefault(key, make())
        return self._memo[key]


class Segment(Memo):
    def __init__(self, entry: SegmentEntry, files: Mapping[str, Arrays], field_types: Mapping[str, str]) -> None:
        self.entry = entry
        self.documents = entry.documents
        self.field_types = field_types
        self._files = {name: files[name] for name in entry.parts.values()}
        self.ids = Strings(**self.part("ids"))

    def part(self, kind: str) -> Arrays:
        """A part's arrays; none if the segment lacks it."""
        prefix, arrays = f"{kind}/", self._files.get(self.entry.parts.get(kind, ""), {})
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    @cached_property
    def live(self) -> np.ndarray:
        """Whether each document is still in the index."""
        return unpack(self.part("live")["bits"], self.documents) if self.entry.deleted else _ALL_LIVE[: self.documents]

    @cached_property
    def titles(self) -> Stored:
        return Stored(self.part("title"), self.documents)

    @cached_property
    def texts(self) -> Stored:
        return Stored(self.part("text"), self.documents)

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.part("passages"))

    @cached_property
    def fields(self) -> "Fields":
        from buscador.storage.fields import Fields

        return Fields(self.part("fields"), self.field_types, self.documents)

    @cached_property
    def origins(self) -> list[tuple[str, str]]:
        """Each distinct source and file. Documents added from Python have "" for both."""
        return [(source, file) for source, file in array_json(self.part("origins")["names"])]

    @cached_property
    def origin_codes(self) -> np.ndarray:
        return self.part("origins")["codes"]

    def origin(self, document: int) -> tuple[str, str]:
        return self.origins[self.origin_codes[document]]

    @property
    def has_rows(self) -> bool:
        return "rows" in self.part("origins")

    def row(self, document: int) -> int:
        """A document's line or row in its file, or 0 if it has none or that is forgotten."""
        origins = self.part("origins")
        return int(origins["first_row"][0]) + int(origins["rows"][document]) if self.has_rows else 0

    def coming_from(self, chosen: Callable[[str, str], bool]) -> np.ndarray:
        """Which documents have a source and file that `chosen` accepts."""
        return np.array([chosen(*origin) for origin in self.origins])[self.origin_codes]

    def table(self) -> "pa.Table":
        """All the documents, deleted ones included, as the batch that they were built from."""
        import pyarrow as pa

        from buscador.formats.columns import number_array

        columns = {name: Stored(self.part(name), self.documents).strings().to_arrow() for name in STORED}
        for name, values in zip(("source", "file"), zip(*self.origins, strict=True), strict=True):
            columns[name] = Strings.from_list(values).to_arrow().take(number_array(self.origin_codes))
        return pa.table({"id": self.ids.to_arrow(), **columns, **self.fields.columns()})
