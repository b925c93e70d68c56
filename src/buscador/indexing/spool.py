"""Vectors that have been encoded but not committed, kept so that an interrupted build resumes.

`spool/SPACE.vectors` is a run of records: a text's key, the XXH3 of that key and the vector, then the vector.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

FOLDER = "spool"


class Spool:
    def __init__(self, index_folder: Path, space: int, dimension: int) -> None:
        self._path = index_folder / FOLDER / f"{space:016x}.vectors"
        self._record = np.dtype([("key", "<u8"), ("check", "<u8"), ("vector", "<f4", (dimension,))])
        self._left: np.ndarray = np.empty(0, self._record)
        if self._path.exists():
            count = self._path.stat().st_size // self._record.itemsize
            with self._path.open("r+b") as file:
                file.truncate(count * self._record.itemsize)
            self._left = np.memmap(self._path, self._record, "r", shape=count) if count else self._left
        self._rows = dict(zip(self._left["key"].tolist(), range(len(self._left)), strict=True))

    def get(self, key: int) -> np.ndarray | None:
        """What an earlier build left whole."""
        if key not in self._rows:
            return None
        _, check, vector = self._left[self._rows[key]]
        return vector if _check(key, vector) == check else None

    def append(self, keys: list[int], vectors: np.ndarray) -> None:
        records = np.empty(len(keys), self._record)
        records["key"], records["vector"] = keys, vectors
        records["check"] = [*map(_check, keys, vectors)]
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            file.write(records.tobytes())


def remove_spool(index_folder: Path) -> None:
    with suppress(OSError):
        for path in (index_folder / FOLDER).glob("*.vectors"):
            path.unlink()
        (index_folder / FOLDER).rmdir()


def _check(key: int, vector: np.ndarray) -> int:
    return xxhash.xxh3_64_intdigest(vector.tobytes(), key)
