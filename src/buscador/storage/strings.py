"""Many strings as one run of UTF-8 bytes and the offsets that cut it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from buscador.text.tokenizer import PADDING

if TYPE_CHECKING:
    import pyarrow as pa


class Strings(NamedTuple):
    """String `i` is `data[offsets[i] : offsets[i + 1]]`. `data` ends with the tokenizer's padding."""

    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_arrow(cls, *columns: "pa.ChunkedArray") -> "Strings":
        """The columns, one after another. A null is an empty string."""
        pieces, sizes = [], [np.zeros(1, np.int64)]
        for chunk in (chunk for column in columns for chunk in getattr(column, "chunks", [column]) if len(chunk)):
            chunk = chunk.fill_null("") if chunk.null_count else chunk
            _, ends, data = chunk.buffers()
            width = np.int64 if str(chunk.type).startswith("large") else np.int32
            offsets = np.frombuffer(ends, width)[chunk.offset : chunk.offset + len(chunk) + 1]
            pieces.append(np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]])
            sizes.append(np.diff(offsets))
        return cls(np.concatenate([*pieces, np.frombuffer(PADDING, np.uint8)]), np.concatenate(sizes).cumsum())

    @classmethod
    def from_list(cls, strings: Sequence[str]) -> "Strings":
        encoded = [string.encode("utf-8", "replace") for string in strings]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(encoded) + PADDING, np.uint8), offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def at(self, number: int) -> str:
        return str(self.data.data[self.offsets[number] : self.offsets[number + 1]], "utf-8")

    def to_list(self) -> list[str]:
        data = self.data.tobytes()
        return [data[start:end].decode() for start, end in pairwise(self.offsets.tolist())]

    def section(self, start: int, stop: int) -> "Strings":
        offsets = self.offsets[start : stop + 1]
        return Strings(self.data[offsets[0] : offsets[-1] + len(PADDING)], offsets - offsets[0])

    def to_arrow(self) -> "pa.Array":
        import pyarrow as pa

        kind, width = (pa.string(), np.int32) if self.offsets[-1] < 1 << 31 else (pa.large_string(), np.int64)
        buffers = [None, pa.py_buffer(self.offsets.astype(width)), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(kind, self.size, buffers)
