"""Arrow arrays from Python and numpy values. `pyarrow.array` would do, but it imports pandas where it is installed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from buscador.errors import LimitError


def string_array(values: Sequence[str | None]) -> pa.Array:
    """None is null. A lone surrogate, which UTF-8 can't hold, becomes `?`."""
    validity = None
    if None in values:
        validity = pa.py_buffer(np.packbits([value is not None for value in values], bitorder="little"))
    encoded = [value.encode(errors="replace") if value else b"" for value in values]
    data = b"".join(encoded)
    if len(data) >= 1 << 31:
        raise LimitError("over 2 GB of text in one batch: pass less at a time")
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(values)), out=offsets[1:])
    return pa.Array.from_buffers(pa.string(), len(values), [validity, pa.py_buffer(offsets), pa.py_buffer(data)])


def number_array(values: np.ndarray) -> pa.Array:
    """A view of a one-dimensional array of integers or floats."""
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def string_offsets(array: pa.Array) -> np.ndarray:
    """Where each string starts in the array's data buffer, and where the last one ends."""
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)
