"""Joining a cluster, and its failures as ours."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from buscador.dense.devices import chosen_device
from buscador.errors import BuscadorError, InputError


class Cluster(NamedTuple):
    nodes: int
    cpus: int
    gpus: int

    def gpus_for(self, settings: Mapping[str, Any], device: str | None) -> int:
        """How many GPUs an index with these settings can use."""
        return self.gpus if settings["dense"] and chosen_device(device) != "cpu" else 0


def connect(address: str) -> Cluster:
    """A process that has already joined a cluster stays in it."""
    if not ray.is_initialized():
        if "://" in address:
            raise InputError(f"{address} is a Ray Client address: run this on a node, with HOST:PORT or auto")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RayError) as error:
            raise InputError(
                f"can't join the Ray cluster at {address} ({_first_line(error)}): check the address and the token"
            ) from error
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not nodes:
        raise InputError(f"the Ray cluster at {address} has no node with a CPU: start one with `ray start`")
    return Cluster(len(nodes), *(int(sum(node.get(kind, 0) for node in nodes)) for kind in ("CPU", "GPU")))


@contextmanager
def remote_errors(advice: str) -> Iterator[None]:
    """What a worker raised on purpose is raised as it was. `advice` goes with any failure of the cluster itself."""
    try:
        yield
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, BuscadorError | OSError):
            raise error.cause from None
        cause = error.cause if isinstance(error, RayTaskError) else error
        raise BuscadorError(f"the cluster failed ({type(cause).__name__}: {_first_line(cause)}): {advice}") from error


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200]
