"""How many threads to use."""

import os

from buscador.errors import InputError

# Past this, threads wait for the GIL and only add memory.
MOST_THREADS = 8


def usable_threads(asked: int | None = None, most: int = MOST_THREADS) -> int:
    if asked is not None and asked < 1:
        raise InputError(f"threads must be at least 1, not {asked}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return asked or min(cores, most)
