"""A part of stored strings, such as a segment's texts, compressed in blocks so that one is quick to read.

`offsets` cuts the strings out of their uncompressed bytes. Block `i` is the zstd frame
`frames[frame_offsets[i] : frame_offsets[i + 1]]`, and holds bytes `i * BLOCK_BYTES` onwards.
If every string is empty, the part has no arrays.
"""

import threading
from bisect import bisect_right
from itertools import accumulate, pairwise

import numpy as np
import zstandard

from buscador.errors import CorruptIndexError
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings
from buscador.text.tokenizer import PADDING

BLOCK_BYTES = 1 << 14
LONG_BYTES = 2 * BLOCK_BYTES


class _Decompressors(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_thread = _Decompressors()


def build_stored(strings: Strings) -> Arrays:
    data = strings.data[: strings.offsets[-1]]
    if not len(data):
        return {}
    blocks = [data.data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES)]
    # One call for all blocks releases the GIL once.
    frames = zstandard.ZstdCompressor(level=1).multi_compress_to_buffer(blocks)  # type: ignore[arg-type]
    pieces = [memoryview(frames[at]) for at in range(len(blocks))]  # type: ignore[arg-type]
    return {
        "offsets": strings.offsets.astype(np.uint32),
        "frames": np.frombuffer(b"".join(pieces), np.uint8),
        "frame_offsets": np.cumsum([0, *map(len, pieces)], dtype=np.uint32),
    }


class Stored:
    def __init__(self, arrays: Arrays, documents: int) -> None:
        self._documents = documents
        self._arrays = arrays
        self._views = {name: array.data for name, array in arrays.items()}
        self._characters: dict[int, list[int]] = {}

    def __getitem__(self, document: int) -> str:
        if not self._views:
            return ""
        return self._read(*self._views["offsets"][document : document + 2]).decode("utf-8", "replace")

    def is_long(self, document: int) -> bool:
        return (
            bool(self._views) and self._views["offsets"][document + 1] - self._views["offsets"][document] > LONG_BYTES
        )

    def span(self, document: int, start: int, end: int) -> str:
        """Some characters of a long string. After the first time, only the blocks that hold them are read."""
        low, high = self._views["offsets"][document : document + 2]
        first = low // BLOCK_BYTES
        if (before := self._characters.get(document)) is None:
            edges = [low, *range((first + 1) * BLOCK_BYTES, high, BLOCK_BYTES), high]
            blocks = (np.frombuffer(self._read(*each), np.uint8) for each in pairwise(edges))
            counts = (int(np.count_nonzero(block & 0xC0 != 0x80)) for block in blocks)
            before = self._characters[document] = [*accumulate(counts, initial=0)][:-1]
        at, past = bisect_right(before, start) - 1, bisect_right(before, end)
        data = self._read(max((first + at) * BLOCK_BYTES, low), min((first + past) * BLOCK_BYTES, high))
        # The pieces of characters at both ends are dropped. One cut by the last block's end is not before `end`.
        return data.decode("utf-8", "ignore")[start - before[at] : end - before[at]]

    def strings(self) -> Strings:
        offsets = self._arrays["offsets"].astype(np.int64) if self._views else np.zeros(self._documents + 1, np.int64)
        return Strings(np.frombuffer(self._read(0, int(offsets[-1])) + PADDING, np.uint8), offsets)

    def _read(self, start: int, end: int) -> bytes:
        if start == end:
            return b""
        frames, ends, first = self._views["frames"], self._views["frame_offsets"], start // BLOCK_BYTES
        try:
            blocks = [
                _thread.decompress(frames[ends[at] : ends[at + 1]]) for at in range(first, -(-end // BLOCK_BYTES))
            ]
        except (zstandard.ZstdError, IndexError) as error:
            raise CorruptIndexError("stored text is damaged: `buscador check` names the file") from error
        return b"".join(blocks)[start - first * BLOCK_BYTES : end - first * BLOCK_BYTES]
