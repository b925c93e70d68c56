"""Finds a kernel's machine code in the cache, or has it compiled, and makes it a built-in function."""

import ctypes
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np
import xxhash

from buscador.cache import cache_folder, replace_file

P = ParamSpec("P")
R = TypeVar("R")
Function = TypeVar("Function", bound=Callable[..., Any])

# All that a kernel's wrapper uses of CPython's stable interface.
PYTHON_API = (
    "PyErr_BadArgument",
    "PyLong_AsLongLong",
    "PyErr_Occurred",
    "PyLong_FromLongLong",
    "Py_NewRef",
    "_Py_NoneStruct",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
)
_FASTCALL = 0x80
_kernels: list["Kernel"] = []
_lock = threading.Lock()

# How the compiler treats each function that kernels may call.
roles: dict[Callable[..., Any], str] = {}


def inner(function: Function) -> Function:
    """Mark a function that only kernels call."""
    roles[function] = "inner"
    return function


def inline(function: Function) -> Function:
    """Mark an inner function that is compiled into each caller."""
    roles[function] = "inline"
    return function


def constant(function: Function) -> Function:
    """Mark a function that runs once, while compiling. Kernels get a pointer to the array it returns (under 1 MB)."""
    roles[function] = "constant"
    return function


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        *self.parameters, self.result = function.__annotations__.values()
        self.dtypes = [(at, p.__metadata__[0]) for at, p in enumerate(self.parameters) if hasattr(p, "__metadata__")]
        self._code: bytes | None = None
        self._loaded: tuple[object, _MethodDefinition] | None = None

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        for at, dtype in self.dtypes:
            array: Any = arguments[at]
            if array.dtype != dtype or array.ndim != 1 or not array.flags.c_contiguous:
                raise TypeError(f"argument {at} of {self.function.__name__} must be a contiguous 1-D array of {dtype}")
        return self.unchecked(*arguments)

    @cached_property
    def unchecked(self) -> Callable[..., R]:
        """The machine code itself, for a hot path whose arrays are known to be right."""
        return self._built_in(ctypes.py_object(True))

    @cached_property
    def brief(self) -> Callable[..., R]:
        """The same, keeping the GIL: for a call that takes less time than handing it to another thread would."""
        return self._built_in(None)

    def _built_in(self, releases: Any) -> Callable[..., R]:
        import llvmlite.binding as llvm

        with _lock:
            if self._loaded is None:
                if not self._find():
                    _compile_missing()
                # The engine owns the executable memory.
                engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
                engine.add_object_file(llvm.ObjectFileRef.from_data(self._code))
                engine.finalize_object()
                name, address = self.function.__name__.encode(), engine.get_function_address("call")
                self._loaded = engine, _MethodDefinition(name, address, _FASTCALL, None)
        make = ctypes.pythonapi["PyCFunction_NewEx"]
        make.restype = ctypes.py_object
        return make(ctypes.byref(self._loaded[1]), releases, None)

    @cached_property
    def _path(self) -> Path:
        digest = xxhash.xxh3_64(_toolchain() + repr((self.parameters, self.result)).encode())
        for function in reached(self.function):
            code = function.__code__
            if roles.get(function) == "constant":
                # It may call any Python, so its whole file counts.
                digest.update(Path(code.co_filename).read_bytes())
                continue
            values = [_describe(function.__globals__.get(name)) for name in code.co_names]
            digest.update(code.co_code + repr((roles.get(function), code.co_names, code.co_consts, values)).encode())
        return cache_folder() / "kernels" / f"{self.function.__name__}-{digest.hexdigest()}.o"

    def _find(self) -> bool:
        if self._code is None:
            with suppress(OSError):
                stored = self._path.read_bytes()
                if xxhash.xxh3_64_digest(stored[8:]) == stored[:8]:
                    self._code = stored[8:]
        return self._code is not None

    def _keep(self, code: bytes) -> None:
        self._code = code
        # With nowhere to write, each process compiles for itself.
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._path, xxhash.xxh3_64_digest(code) + code)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Mark a function that Python calls."""
    _kernels.append(Kernel(function))
    return _kernels[-1]


def reached(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """The function, and every marked function that it calls directly or not."""
    found = [function]
    for caller in found:
        for name in caller.__code__.co_names:
            callee = caller.__globals__.get(name)
            if callable(callee) and callee in roles and callee not in found:
                found.append(callee)
    return found


def target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name in PYTHON_API:
        llvm.add_symbol(name, ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name)))
    target = llvm.Target.from_triple(llvm.get_process_triple())
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(cpu, features, opt=3, codemodel="jitdefault", jit=True)


def _compile_missing() -> None:
    """Compile every kernel known so far, so that a machine waits once rather than at each new kind of query."""
    print(f"Compiling kernels for this machine, once; they are kept in {cache_folder()}", file=sys.stderr, flush=True)
    from buscador.kernels.compiler import compile_kernel

    for each in _kernels:
        if not each._find():
            each._keep(compile_kernel(each))


@cache
def _toolchain() -> bytes:
    import llvmlite
    import llvmlite.binding as llvm

    host = (sys.version, llvmlite.__version__, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    return repr(host).encode() + Path(__file__).with_name("compiler.py").read_bytes()


def _describe(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.tobytes()
    return value if isinstance(value, int | float | tuple | np.dtype | np.generic) else None
