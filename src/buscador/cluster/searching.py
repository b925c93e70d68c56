"""Search on Ray. This process plans each query and reads the hits' text; actors walk the postings and the vectors.

A lexical search has two rounds: every actor counts the query's terms, then each ranks its share by the summed counts.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray

from buscador.cluster.connection import connect, remote_errors
from buscador.cluster.shard import Shard, Share, Unit
from buscador.dense.searcher import DenseSearcher, Found
from buscador.errors import CorruptIndexError, InputError
from buscador.formats.columns import number_array
from buscador.index import FilePath, Index
from buscador.lexical.plan import Plan
from buscador.lexical.searcher import Scorer, Searcher
from buscador.search.engine import Engine
from buscador.search.units import blocks_by_segment, keeper, unit_blocks
from buscador.storage.snapshot import Snapshot

ANSWER_SECONDS = 600
# An actor takes no CPU, so that there is always a node to restart it on.
_actor: Any = ray.remote(
    num_cpus=0, max_restarts=-1, max_task_retries=5, max_concurrency=64, scheduling_strategy="SPREAD"
)(Shard)


class ClusterIndex(Index):
    """An `Index` whose searches run on actors. Writes through it run in this process."""

    actors: Sequence[Any] = ()

    @classmethod
    def connect(cls, address: str, path: FilePath, shards: int | None = None, **opening: Any) -> Self:
        """By default there is a shard for each node or, for an index with vectors, for each GPU."""
        if shards is not None and shards < 1:
            raise InputError(f"shards must be at least 1, not {shards}")
        index, cluster = cls.open(path, **opening), connect(address)
        gpus = cluster.gpus_for(index.snapshot.manifest.settings, index._device)
        shards = shards or gpus or cluster.nodes
        index.actors = [_actor.options(num_gpus=int(shards <= gpus)).remote() for _ in range(shards)]
        return index

    def _new_engine(self) -> Engine:
        """A writer may remove a commit's files before the actors have mapped them; then there is a later one."""
        while True:
            try:
                return _ClusterEngine(self.snapshot, self._encoder, self._device, self.actors)
            except CorruptIndexError:
                if (latest := Snapshot.open(self.path, self.snapshot)) is self.snapshot:
                    raise
                self.snapshot = latest


def _answers(calls: list[Any]) -> list[Any]:
    """All of them, or an error."""
    with remote_errors("no partial answer is given, so search again"):
        return ray.get(calls, timeout=ANSWER_SECONDS)


class _Place(NamedTuple):
    """An actor, its share, and the rows of a bitmap that stand for that share."""

    actor: Any
    share: Share
    rows: slice

    def cut(self, allowed: np.ndarray, live: np.ndarray) -> np.ndarray | None:
        return None if allowed is live else allowed[self.rows]


def _places(snapshot: Snapshot, actors: Sequence[Any], device: str | None) -> Iterator[_Place]:
    """Runs of segments with about as many documents each. A commit moves few segments from one to another."""
    sizes = np.array([entry.documents for entry in snapshot.manifest.segments])
    owners = (sizes.cumsum() - sizes / 2) * len(actors) // max(sizes.sum(), 1)
    manifest, edges = ray.put(snapshot.manifest), owners.searchsorted(np.arange(len(actors) + 1)).tolist()
    for actor, (start, stop) in zip(actors, pairwise(edges), strict=True):
        if start < stop:
            yield _Place(actor, Share(Path(snapshot.folder), manifest, start, stop, device), slice(start, stop))


class _ClusterEngine(Engine):
    is_local = False

    def __init__(self, snapshot: Snapshot, encoder: Any, device: str | None, actors: Sequence[Any]) -> None:
        self._places = list(_places(snapshot, actors, device))
        _answers([place.actor.open.remote(place.share) for place in self._places])
        super().__init__(snapshot, encoder, device)

    def searcher(self, unit: str) -> Searcher:
        return _RemoteSearcher(self.snapshot, unit, self._places) if self._places else super().searcher(unit)

    def vector_searcher(self) -> DenseSearcher:
        return _RemoteVectors(self.snapshot, self._places) if self._places else super().vector_searcher()


class _RemoteSearcher(Searcher):
    def __init__(self, snapshot: Snapshot, unit: str, places: list[_Place]) -> None:
        languages = snapshot.manifest.settings["languages"]
        super().__init__(unit_blocks(snapshot, unit), languages, keeper(snapshot, snapshot.manifest, unit))
        if unit == "document":
            self.live = snapshot.live
        self._unit = Unit(unit, self.lexicon.documents, self.lexicon.length)
        firsts = np.cumsum([0, *map(len, blocks_by_segment(snapshot, unit))]).tolist()
        self._places = [each._replace(rows=slice(firsts[each.rows.start], firsts[each.rows.stop])) for each in places]

    def top(self, plan: Plan, scorer: Scorer, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        return self.top_each([plan], scorer, allowed, k)[:2]

    def top_each(
        self, plans: Sequence[Plan], scorer: Scorer, allowed: np.ndarray, k: int, statistics: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        asked = [
            (place, (place.share, self._unit, [plan.cut(place.rows) for plan in plans], scorer))
            for place in self._places
        ]
        counts = [place.actor.statistics.remote(*arguments) for place, arguments in asked]
        found = _answers(
            [
                place.actor.top_each.remote(*arguments, place.cut(allowed, self.live), k, *counts)
                for place, arguments in asked
            ]
        )
        addresses = np.concatenate(
            [own[0] + (place.rows.start << 16) for place, own in zip(self._places, found, strict=True)]
        )
        scores = np.concatenate([own[1] for own in found])
        queries = np.concatenate([np.repeat(np.arange(len(plans)), np.diff(own[2], prepend=0)) for own in found])
        hits = pa.table(
            {"query": number_array(queries), "score": number_array(scores), "id": self.ids.column(addresses).to_arrow()}
        )
        order = pc.sort_indices(
            hits, [("query", "ascending"), ("score", "descending"), ("id", "descending")]
        ).to_numpy()
        sizes = np.bincount(queries, minlength=len(plans))
        order = order[np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes) < k]
        return addresses[order], scores[order], np.minimum(sizes, k).cumsum()

    def matches(self, plan: Plan, allowed: np.ndarray) -> np.ndarray:
        calls = [
            place.actor.matches.remote(place.share, self._unit, plan.cut(place.rows), place.cut(allowed, self.live))
            for place in self._places
        ]
        return np.concatenate(_answers(calls))


class _RemoteVectors(DenseSearcher):
    def __init__(self, snapshot: Snapshot, places: list[_Place]) -> None:
        super().__init__(snapshot, "cpu")
        self._places = places

    def nearest(self, queries: np.ndarray, k: int, allowed: np.ndarray, by_document: bool, exact: bool) -> list[Found]:
        calls = [
            place.actor.nearest.remote(place.share, queries, k, place.cut(allowed, self._live), by_document, exact)
            for place in self._places
        ]
        shifted = [
            [(addresses + (place.rows.start << 16), scores, rows) for addresses, scores, rows in found]
            for place, found in zip(self._places, _answers(calls), strict=True)
        ]
        return [tuple(map(np.concatenate, zip(*each, strict=True))) for each in zip(*shifted, strict=True)]  # type: ignore[misc]
