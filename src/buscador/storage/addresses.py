"""Addresses and bitmaps.

A document's address is `segment << 16 | document`. A set of documents is a bitmap: `uint64[segments, 1024]`, in
little-endian bit order, so that bit `address` of its bytes stands for that document.
"""

from collections.abc import Iterable

import numpy as np

SEGMENT_DOCUMENTS = 1 << 16
BITMAP_WORDS = SEGMENT_DOCUMENTS // 64


def pack(rows: Iterable[np.ndarray]) -> np.ndarray:
    """A bitmap from one boolean array for each segment."""
    packed = [np.packbits(row, bitorder="little") for row in rows]
    bitmap = np.zeros((len(packed), BITMAP_WORDS), np.uint64)
    for target, row in zip(bitmap.view(np.uint8), packed, strict=True):
        target[: len(row)] = row
    return bitmap


def unpack(row: np.ndarray, documents: int) -> np.ndarray:
    """One segment's row of a bitmap, as booleans."""
    return np.unpackbits(row.view(np.uint8), count=documents, bitorder="little").view(bool)


def bitmap_of(addresses: np.ndarray, segments: int) -> np.ndarray:
    bitmap = np.zeros((segments, BITMAP_WORDS), np.uint64)
    np.bitwise_or.at(bitmap.reshape(-1), addresses >> 6, np.uint64(1) << (addresses & 63).astype(np.uint64))
    return bitmap


def count(bitmap: np.ndarray) -> int:
    return int(np.bitwise_count(bitmap).sum())
