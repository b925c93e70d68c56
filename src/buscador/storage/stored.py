"""A part of stored strings, such as a segment's texts, compressed in blocks so that one is quick to read.

`offsets` cuts the strings out of their uncompressed bytes. Block `i` is the zstd frame
`frames[frame_offsets[i] : frame_offsets[i + 1]]`, and holds bytes `i * BLOCK_BYTES` onwards.
If every string is empty, the part has no arrays.
"""

import threading

import numpy as np
import zstandard

from buscador.errors import CorruptIndexError
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings
from buscador.text.tokenizer import PADDING

BLOCK_BYTES = 1 << 14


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

    def __getitem__(self, document: int) -> str:
        if not self._views:
            return ""
        return self._read(*self._views["offsets"][document : document + 2]).decode("utf-8", "replace")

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
