"""A run: the ranked documents of each topic, held as columns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from buscador.errors import InputError
from buscador.evaluation.ids import unpadded

if TYPE_CHECKING:
    import pyarrow as pa


class Run(Mapping[str, dict[str, float]]):
    """A read-only mapping of topic to `{id: score}`, by score and then by id, both descending.

    Topic `n` owns rows `offsets[n]` to `offsets[n + 1]` of `ids` and `scores`. The ids are an Arrow array, or a
    list when the run is so small that importing Arrow would take longer than scoring it.
    """

    topics: list[str]
    offsets: np.ndarray
    ids: list[str] | pa.Array | pa.ChunkedArray
    scores: np.ndarray
    name: str

    @classmethod
    def from_columns(
        cls, topics: list[str], offsets: np.ndarray, ids: Any, scores: np.ndarray, name: str = "run"
    ) -> Run:
        """Wrap rows that are already in order. Nothing is copied or checked."""
        run = cls()
        run.topics, run.offsets, run.ids, run.scores, run.name = topics, offsets, ids, scores, name
        return run

    @classmethod
    def from_rows(
        cls, topics: Sequence[str], ids: Sequence[str], scores: Sequence[float], name: str, place: Callable[[int], str]
    ) -> Run:
        """Order rows that come in any order. `place` names a row in an error."""
        rankings: dict[str, dict[str, float]] = {topic: {} for topic in dict.fromkeys(topics)}
        for row, (topic, document, score) in enumerate(zip(topics, ids, scores, strict=True)):
            ranking = rankings[topic]
            if document in ranking:
                raise listed_twice(place(row), topic, document)
            ranking[document] = score
        ordered: list[str] = []
        values: list[float] = []
        for ranking in rankings.values():
            by_rank = sorted(zip(ranking.values(), ranking, strict=True), reverse=True)
            values += map(itemgetter(0), by_rank)
            ordered += map(itemgetter(1), by_rank)
        offsets = np.cumsum([0, *map(len, rankings.values())])
        return cls.from_columns(list(rankings), offsets, ordered, np.array(values, np.float64), name)

    def named(self, name: str) -> Run:
        return Run.from_columns(self.topics, self.offsets, self.ids, self.scores, name)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {topic: number for number, topic in enumerate(self.topics)}

    def top(self, topic: str, k: int | None = None) -> dict[str, float]:
        """The first `k` documents of a topic, with their scores."""
        number = self._numbers[topic]
        start, end = self.offsets[number : number + 2].tolist()
        rows = slice(start, end if k is None else min(end, start + k))
        ids = self.ids[rows] if isinstance(self.ids, list) else self.ids[rows].to_pylist()
        return dict(zip(ids, self.scores[rows].tolist(), strict=True))

    def find(self, wanted: Sequence[str], ignore_zeros: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The rows that hold one of the `wanted` ids, and for each of them that id's place in `wanted`."""
        if not isinstance(self.ids, list):
            from buscador.evaluation.columns import find

            return find(self.ids, wanted, ignore_zeros)
        places = {document: place for place, document in enumerate(wanted)}
        ids = map(unpadded, self.ids) if ignore_zeros else self.ids
        found = np.fromiter(map(places.get, ids, repeat(-1)), np.int64, len(self.ids))
        rows = np.flatnonzero(found >= 0)
        return rows, found[rows]

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as TREC text or, by the name's ending, as `.gz`, `.json` or `.parquet`."""
        from buscador.evaluation.run_writer import write_run

        write_run(self, path)

    def __getitem__(self, topic: str) -> dict[str, float]:
        return self.top(topic)

    def __contains__(self, topic: object) -> bool:
        return topic in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {len(self.topics)} topics, {len(self.scores)} rows>"


def listed_twice(place: str, topic: str, document: str) -> InputError:
    return InputError(f"{place}: document {document!r} is listed twice for topic {topic!r}; keep one of the two")
