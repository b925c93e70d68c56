"""Compiled kernels: plain Python functions that numba turns into machine code once for each machine.

    @kernel
    def total(values: I64, start: int) -> int: ...

A kernel's arguments are C-contiguous 1-D arrays (annotated with the aliases here), `bytes`, `bytearray` and `int`, and
it returns `int` or None. It runs without the GIL, and can't allocate, raise or check bounds: the caller passes its
output and scratch arrays. It may call `@inner` functions from any module, and the primitives.

The code is cached as an object file and loaded with llvmlite. That takes a tenth of the time that importing numba
and reading its own cache would, and the key covers every function and constant that the kernel reaches.
"""

from typing import Annotated

import numpy as np

from buscador.kernels.loader import constant, inline, inner, kernel

U8 = Annotated[np.ndarray, np.dtype(np.uint8)]
U16 = Annotated[np.ndarray, np.dtype(np.uint16)]
U32 = Annotated[np.ndarray, np.dtype(np.uint32)]
I32 = Annotated[np.ndarray, np.dtype(np.int32)]
I64 = Annotated[np.ndarray, np.dtype(np.int64)]
F32 = Annotated[np.ndarray, np.dtype(np.float32)]
F64 = Annotated[np.ndarray, np.dtype(np.float64)]

__all__ = ["F32", "F64", "I32", "I64", "U8", "U16", "U32", "constant", "inline", "inner", "kernel"]
