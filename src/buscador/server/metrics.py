"""Prometheus metrics. No label takes its value from a request, so there is a fixed number of series."""

from collections.abc import Iterable
from functools import partial

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest

from buscador.server.api import Served
from buscador.server.calls import Queue

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, index: Served, queues: Iterable[Queue]) -> None:
        self._index, self._registry = index, CollectorRegistry()
        ProcessCollector(registry=self._registry)
        gauge = partial(Gauge, namespace="buscador", registry=self._registry)
        self._seconds = Histogram(
            "buscador_request_seconds", "Time to answer.", ("call", "status"), registry=self._registry, buckets=_SECONDS
        )
        self._documents = gauge("documents", "Documents in the index.")
        self._commit = gauge("commit", "The commit that is being searched.")
        self.stale = gauge("stale", "1 while the last commit can't be opened.")
        queued = gauge("queued", "Calls that are waiting or running.", ("queue",))
        for queue in queues:
            queued.labels(queue.name).set_function(partial(getattr, queue, "size"))

    def record(self, call: str, status: int, seconds: float) -> None:
        self._seconds.labels(call, status).observe(seconds)

    def text(self) -> bytes:
        info = self._index.info()
        self._documents.set(info["documents"])
        self._commit.set(info["commit"])
        return generate_latest(self._registry)
