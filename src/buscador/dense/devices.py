"""Where the work runs. A device is `auto`, `cpu`, `gpu` or `cuda`, `cuda:N`, or `mps` (Apple's GPU, to encode)."""

import ctypes
import os
import re
from functools import cache

from buscador.errors import InputError, require


def chosen_device(device: str | None) -> str:
    """The caller's choice, else `$BUSCADOR_DEVICE`, else `auto`."""
    name = (device or os.environ.get("BUSCADOR_DEVICE") or "auto").lower()
    if not re.fullmatch(r"auto|cpu|gpu|mps|cuda(:\d+)?", name):
        raise InputError(f"unknown device {name!r}: choose auto, cpu, gpu, cuda:N or mps")
    return "cuda" if name == "gpu" else name


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    if has_driver() and require("torch", "dense").cuda.is_available():
        return ("cuda", "torch sees a GPU") if name == "auto" else (name, "as asked")
    return _no_gpu(name, "torch sees no GPU" if has_driver() else "no NVIDIA driver is installed")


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
    if count := faiss.get_num_gpus():
        return "cuda" if name == "auto" else name, f"FAISS sees {count} GPU{'s' * (count > 1)}"
    return _no_gpu(name, "FAISS sees no GPU")


def _no_gpu(name: str, cause: str) -> tuple[str, str]:
    if name != "auto":
        raise InputError(f"a GPU was asked for, but {cause}: use --device cpu, or leave the option out")
    return "cpu", cause
