"""Single machine operations for kernels. `compiler.py` holds their code; Python can't call them."""

from typing import Any

Pointer = Any


def i64(value: Any) -> int:
    """A signed 64-bit copy. Numba turns a variable that is sometimes unsigned into a float."""
    raise NotImplementedError


def pointer(address: int, dtype: Any) -> Pointer:
    """Memory as an array of numbers, without a length or negative indices."""
    raise NotImplementedError


def records(address: int, dtype: Any) -> Any:
    """Memory as an array of a structured dtype, without a length."""
    raise NotImplementedError


def address_of(array: Any) -> int:
    raise NotImplementedError


def load64(address: int) -> int:
    """Eight bytes, little-endian, at any alignment."""
    raise NotImplementedError


def store64(address: int, value: int) -> None:
    raise NotImplementedError


def prefetch(address: int) -> None:
    raise NotImplementedError


def shift_right(value: int, bits: int) -> int:
    """A logical shift: zeros come in from the left."""
    raise NotImplementedError


def wrapping_add(left: int, right: int) -> int:
    """With `+`, an overflow is undefined."""
    raise NotImplementedError


def scramble(value: int) -> int:
    """A hash of one integer, best in its high bits: a shift, an exclusive or and a wrapping product."""
    raise NotImplementedError


def count_ones(value: int) -> int:
    raise NotImplementedError


def trailing_zeros(value: int) -> int:
    raise NotImplementedError


def swap_bytes(value: int) -> int:
    raise NotImplementedError


def at_least(values: Pointer, start: int, bound: int) -> int:
    """One vector comparison of 64 integers: bit i is set if `values[start + i] >= bound`."""
    raise NotImplementedError
