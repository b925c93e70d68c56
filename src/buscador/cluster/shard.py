"""An actor that searches a share of an index's segments.

It needs no state: each call names its share, which is opened on first use. So Ray can restart it and repeat the call.
"""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import ray

from buscador.lexical.lexicon import Lexicon
from buscador.lexical.plan import Plan
from buscador.lexical.searcher import Collection, Scorer, Searcher
from buscador.search.units import keeper, unit_blocks
from buscador.storage.manifest import Manifest
from buscador.storage.segment import Memo
from buscador.storage.snapshot import Snapshot

# Searches that began before a commit still ask for the shares of earlier ones.
KEPT_SHARES = 4


class Share(NamedTuple):
    """Segments `start` to `stop` of the commit whose manifest is in Ray's object store."""

    folder: Path
    manifest: Any
    start: int
    stop: int
    device: str | None


class Unit(NamedTuple):
    """Documents or passages, with their number and their total length in the whole index."""

    name: str
    documents: int
    length: int


def _whole_lexicon(part: Snapshot, commit: Manifest, unit: str) -> Lexicon:
    return Lexicon(unit_blocks(Snapshot(part.folder, commit, part), unit), commit.settings["languages"])


class _Opened(Memo):
    """Nothing that it holds points back to it, so an old share is freed as soon as it is dropped."""

    def __init__(self, share: Share, previous: Snapshot | None) -> None:
        self._share, self._manifest = share, ray.get(share.manifest)
        self.snapshot = Snapshot(share.folder, self._manifest.cut(share.start, share.stop), previous)

    def searcher(self, unit: Unit) -> Searcher:
        def make() -> Searcher:
            part, commit = self.snapshot, self._manifest
            keep = keeper(part, commit, f"{unit.name}-{self._share.start}-{self._share.stop}")
            whole = Collection(unit.documents, unit.length, partial(_whole_lexicon, part, commit, unit.name))
            return Searcher(unit_blocks(part, unit.name), commit.settings["languages"], keep, whole)

        return self.memo(unit, make)

    @cached_property
    def vectors(self) -> Any:
        from buscador.dense.searcher import DenseSearcher

        return DenseSearcher(self.snapshot, self._share.device)


class Shard:
    """Where a call takes `allowed`, None stands for all the live documents."""

    def __init__(self) -> None:
        self._shares: dict[Share, _Opened] = {}
        self._lock = threading.Lock()

    def _opened(self, share: Share) -> _Opened:
        with self._lock:
            if share not in self._shares:
                kept = list(self._shares.items())[1 - KEPT_SHARES :]
                self._shares = dict([*kept, (share, _Opened(share, kept[-1][1].snapshot if kept else None))])
            return self._shares[share]

    def open(self, share: Share) -> None:
        self._opened(share)

    def statistics(self, share: Share, unit: Unit, plans: Sequence[Plan], scorer: Scorer) -> np.ndarray:
        return self._opened(share).searcher(unit).statistics(plans, scorer)

    def top_each(
        self, share: Share, unit: Unit, plans: Sequence[Plan], scorer: Scorer, allowed: Any, k: int, *each: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`each` has the statistics of every shard."""
        searcher = self._opened(share).searcher(unit)
        return searcher.top_each(plans, scorer, searcher.live if allowed is None else allowed, k, np.sum(each, axis=0))

    def matches(self, share: Share, unit: Unit, plan: Plan, allowed: Any) -> np.ndarray:
        searcher = self._opened(share).searcher(unit)
        return searcher.matches(plan, searcher.live if allowed is None else allowed)

    def nearest(self, share: Share, queries: np.ndarray, k: int, allowed: Any, by_document: bool, exact: bool) -> Any:
        opened = self._opened(share)
        return opened.vectors.nearest(
            queries, k, opened.snapshot.live if allowed is None else allowed, by_document, exact
        )
