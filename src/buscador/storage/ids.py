"""The `ids` part: `data` and `offsets` of a segment's ids, in ascending byte order.

So a larger document number is a larger id, and an id is found by search, with no table of its own.
"""

import os
from collections.abc import Callable, Sequence

import numpy as np

from buscador.kernels import I32, I64, U8, U32, inline, inner, kernel
from buscador.kernels.primitives import (
    Pointer,
    address_of,
    i64,
    load64,
    pointer,
    prefetch,
    scramble,
    shift_right,
    store64,
    swap_bytes,
)
from buscador.storage.part import Arrays
from buscador.storage.strings import Strings

SIGN = -(1 << 63)


def build_ids(ids: Strings) -> Arrays:
    return {"data": ids.data, "offsets": ids.offsets.astype(np.uint32)}


@inline
def order_key(start: int, size: int) -> int:
    """An integer that orders strings as their first eight bytes do."""
    return swap_bytes(load64(start) & shift_right(-1, 64 - 8 * min(size, 8)) if size > 0 else 0) ^ SIGN


@inner
def compare(left: int, left_size: int, right: int, right_size: int) -> int:
    """Negative, zero or positive, as the first string is below, equal to or above the second."""
    for at in range(0, min(left_size, right_size), 8):
        first, second = order_key(left + at, left_size - at), order_key(right + at, right_size - at)
        if first != second:
            return 1 if first > second else -1
    return left_size - right_size


@inline
def digest(start: int, size: int) -> int:
    value = size
    for at in range(0, size, 8):
        value = scramble(value ^ order_key(start + at, size - at))
    return scramble(value)


@inline
def locate(table: Pointer, address: int) -> tuple[int, int]:
    """Where the id at an address lies in memory, and its size."""
    offsets, document = pointer(table[2 * (address >> 16) + 1], np.uint32), address & 0xFFFF
    return table[2 * (address >> 16)] + i64(offsets[document]), i64(offsets[document + 1]) - i64(offsets[document])


@kernel
def _gather(table: I64, addresses: I64, gap: int, data: bytearray, offsets: I64) -> int:
    """Copy ids into `data`, each followed by `gap` zeros. Returns the size they need, and copies only if they fit."""
    columns, size = pointer(address_of(table), np.int64), 0
    for at in range(len(addresses)):
        start, length = locate(columns, addresses[at])
        prefetch(start)
        size += length + gap
        if len(offsets):
            offsets[at + 1] = size
    if size + 8 <= len(data):
        target = address_of(data)
        for address in addresses:
            start, length = locate(columns, address)
            for part in range(0, length, 8):
                store64(target + part, load64(start + part))
            pointer(target, np.uint8)[length] = 0
            target += length + gap
    return size


@kernel
def _find(data: U8, offsets: U32, wanted: U8, ends: I64, found: I32) -> None:
    """Gallop through the ids for each wanted one, which are sorted too. Invariant: all ids before `low` are smaller."""
    low, count = 0, len(offsets) - 1
    for at in range(len(found)):
        start, size = address_of(wanted) + ends[at], ends[at + 1] - ends[at]
        high, step, found[at] = count, 1, -1
        while low < high:
            probe = min(low + step - 1, (low + high) >> 1)
            order = compare(
                address_of(data) + i64(offsets[probe]), i64(offsets[probe + 1] - offsets[probe]), start, size
            )
            if order == 0:
                found[at] = low = high = probe
            elif order < 0:
                low, step = probe + 1, 2 * step
            else:
                high = probe


@kernel
def _digests(data: U8, offsets: U32, digests: I64) -> None:
    for at in range(len(digests)):
        digests[at] = digest(address_of(data) + i64(offsets[at]), i64(offsets[at + 1] - offsets[at]))


def id_digests(ids: Strings) -> np.ndarray:
    digests = np.empty(ids.size, np.int64)
    _digests(ids.data, ids.offsets, digests)
    return digests


def find_ids(ids: Strings, wanted: Strings) -> np.ndarray:
    """The document number of each wanted id, or -1. `wanted` is sorted."""
    found = np.empty(wanted.size, np.int32)
    _find(ids.data, ids.offsets, wanted.data, wanted.offsets.astype(np.int64, copy=False), found)
    return found


_NO_OFFSETS = np.empty(0, np.int64)


class IdTable:
    """The ids of several segments, by address."""

    def __init__(self, columns: Sequence[Strings]) -> None:
        self.columns = columns
        self.table = np.array([array.ctypes.data for column in columns for array in column], np.int64)
        extremes = [column.at(end).encode() for column in columns for end in (0, column.size - 1)]
        # Bytes that all ids share say nothing of their order.
        self.shared_bytes = len(os.path.commonprefix(extremes)) if columns else 0  # noqa: RUF071
        self._usual_size = max((len(column.data) // column.size for column in columns), default=0) + 8

    def _copy(
        self, gather: Callable[..., int], addresses: np.ndarray, gap: int, offsets: np.ndarray
    ) -> tuple[bytearray, int]:
        data = bytearray(len(addresses) * self._usual_size + 8)
        while (size := gather(self.table, addresses, gap, data, offsets)) + 8 > len(data):
            data = bytearray(size + 8)
        return data, size

    def strings(self, addresses: np.ndarray) -> list[str]:
        """`addresses` is a contiguous int64 array."""
        data, size = self._copy(_gather.brief, addresses, 1, _NO_OFFSETS)
        return data[: size - 1].decode().split("\0") if size else []

    def column(self, addresses: np.ndarray) -> Strings:
        offsets = np.zeros(len(addresses) + 1, np.int64)
        return Strings(np.frombuffer(self._copy(_gather.unchecked, addresses, 0, offsets)[0], np.uint8), offsets)
