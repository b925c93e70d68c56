"""A part: one immutable file of named arrays, read through a memory map.

Bytes: the magic `BUSCADOR`; the header's length as a little-endian uint64; the header, a JSON object of
`name: [dtype, shape, offset]`; then the arrays. Offsets count from the first multiple of 64 after the header
and are multiples of 64. The file ends with 64 zero bytes, so a kernel may load a whole vector at an array's end.
"""

import json
import math
import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from buscador.errors import CorruptIndexError

Arrays = Mapping[str, np.ndarray]
MAGIC = b"BUSCADOR"
ALIGNMENT = 64
# Linux caches aligned writes of this size in huge pages, which makes a search a tenth faster.
HUGE_PAGE = 2 << 20


@dataclass(frozen=True)
class PartFile:
    """What the manifest records of a part."""

    name: str
    size: int
    checksum: str


def write_part(path: Path, arrays: Arrays) -> PartFile:
    """Write a new file. It is durable only after `sync`."""
    layout, pieces, offset = {}, [], 0
    for name, array in arrays.items():
        layout[name] = [dtype_to_descr(array.dtype), array.shape, offset]
        pieces += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, _padding(array.nbytes)]
        offset += array.nbytes + -array.nbytes % ALIGNMENT
    header = json.dumps(layout).encode()
    head = MAGIC + len(header).to_bytes(8, "little") + header
    digest = xxhash.xxh3_64()
    with path.open("xb", buffering=2 * HUGE_PAGE) as file:
        size = 0
        for piece in (memoryview(head), _padding(len(head)), *pieces, memoryview(bytes(ALIGNMENT))):
            digest.update(piece)
            while len(piece):
                written = file.write(piece[: HUGE_PAGE - size % HUGE_PAGE])
                piece, size = piece[written:], size + written
                if not size % HUGE_PAGE:
                    file.flush()
    return PartFile(path.name, size, digest.hexdigest())


def sync(path: Path) -> None:
    """Make a file's content, or a folder's names, durable."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def map_part(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        if os.name == "posix":
            _allow_open_files(file.fileno())
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _allow_open_files(descriptor: int) -> None:
    """Each map holds a descriptor, and a large index has more parts than the usual soft limit allows."""
    import resource

    os.close(first_free := os.dup(descriptor))
    count, (soft, hard) = 2 * first_free, resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * count, hard) if hard >= 0 else 2 * count, hard))


def read_part(data: mmap.mmap, path: Path) -> Arrays:
    """The read-only arrays of a mapped part."""
    try:
        end = 16 + int.from_bytes(data[8:16], "little")
        start = end + -end % ALIGNMENT
        return {
            name: np.frombuffer(data, descr_to_dtype(dtype), math.prod(shape), start + offset).reshape(shape)
            for name, (dtype, shape, offset) in json.loads(data[16:end]).items()
        }
    except (ValueError, TypeError) as error:
        raise damaged(path, "its header can't be read") from error


def damaged(path: Path, cause: str) -> CorruptIndexError:
    return CorruptIndexError(f"{path} is damaged: {cause}. Restore it from a backup, or index again with --rebuild")


def _padding(size: int) -> memoryview:
    return memoryview(bytes(-size % ALIGNMENT))
