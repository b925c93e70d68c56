"""Where the work runs. A device is `auto`, `cpu`, `gpu` or `cuda`, `cuda:N`, or `mps` (Apple's GPU, to encode)."""

import ctypes
import os
import re
from functools import cache

from buscador.cores import usable_threads
from buscador.errors import InputError, require


def chosen_device(device: str | None) -> str:
    """The caller's choice, else `$BUSCADOR_DEVICE`, else `auto`."""
    name = (device or os.environ.get("BUSCADOR_DEVICE") or "auto").lower()
    if not re.fullmatch(r"auto|cpu|gpu|mps|cuda(:\d+)?", name):
        raise InputError(f"unknown device {name!r}: choose auto, cpu, gpu, cuda:N or mps")
    return "cuda" if name == "gpu" else name


def encoding_threads(asked: int | None) -> int:
    """Every core, since a model runs without the GIL."""
    return usable_threads(asked, most=1024)


@cache
def has_driver() -> bool:
    """Whether NVIDIA's driver is installed, found without the seconds that importing torch takes."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def encoding_device(device: str | None) -> tuple[str, str]:
    """The torch device that encodes passages, and why."""
    name = chosen_device(device)
    if name in ("cpu", "mps"):
        return name, "as asked"
    if not has_driver():
        return _no_gpu(name, "no NVIDIA driver is installed")
    return _one_of(name, "torch", require("torch", "dense").cuda.device_count())


def search_device(device: str | None) -> tuple[str, str]:
    """Where FAISS searches, and why."""
    name = chosen_device(device)
    if name in ("cpu", "mps"):
        return "cpu", "as asked" if name == "cpu" else "FAISS has no index for mps"
    if not has_driver():
        return _no_gpu(name, "no NVIDIA driver is installed")
    faiss = require("faiss", "gpu")
    if not hasattr(faiss, "StandardGpuResources"):
        return "cpu", "faiss-cpu is installed: the 'gpu' extra searches on the GPU"
    return _one_of(name, "FAISS", faiss.get_num_gpus())


def _one_of(name: str, library: str, count: int) -> tuple[str, str]:
    seen = f"{library} sees {count or 'no'} GPU{'s' * (count > 1)}"
    if int(name.partition(":")[2] or 0) >= count:
        return _no_gpu(name, seen)
    return "cuda" if name == "auto" else name, seen


def _no_gpu(name: str, cause: str) -> tuple[str, str]:
    if name != "auto":
        raise InputError(f"{name} was asked for, but {cause}: use --device cpu, or leave the option out")
    return "cpu", cause
