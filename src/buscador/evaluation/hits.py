"""What every measure reads: where each judged document stands in each topic's ranking.

Unjudged documents leave only a gap in the ranks, so a measure costs as much as the judgments, not as the run.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Hits(NamedTuple):
    """One row for each retrieved document that the qrels list, by topic and then by rank."""

    retrieved: np.ndarray  # For each topic, the length of its ranking.
    topic: np.ndarray
    rank: np.ndarray  # From 1.
    grade: np.ndarray

    @classmethod
    def best(cls, topics: int, topic: np.ndarray, grade: np.ndarray) -> Hits:
        """The ideal ranking of some judgments."""
        order = np.lexsort((-grade, topic))
        hits = cls(np.bincount(topic, minlength=topics), topic[order], topic, grade[order])
        return hits._replace(rank=hits.running())

    def where(self, keep: np.ndarray) -> Hits:
        return Hits(self.retrieved, self.topic[keep], self.rank[keep], self.grade[keep])

    def top(self, k: int | np.ndarray | None) -> Hits:
        """The rankings cut at `k`, which may differ by topic."""
        if k is None:
            return self
        kept = self.where(self.rank <= (k[self.topic] if isinstance(k, np.ndarray) else k))
        return kept._replace(retrieved=np.minimum(self.retrieved, k))

    def relevant(self, level: float) -> Hits:
        return self.where(self.grade >= level)

    def condensed(self) -> Hits:
        """The rankings with their unjudged documents taken out. A negative grade means pooled but not judged."""
        judged = self.where(self.grade >= 0)
        return judged._replace(retrieved=judged.counts(), rank=judged.running())

    def counts(self) -> np.ndarray:
        return np.bincount(self.topic, minlength=len(self.retrieved))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Each topic's total, added in rank order as trec_eval adds it."""
        return np.bincount(self.topic, values, len(self.retrieved)).astype(np.float64)

    def max(self, values: np.ndarray) -> np.ndarray:
        """Each topic's greatest value, and at least 0."""
        greatest = np.zeros(len(self.retrieved))
        np.maximum.at(greatest, self.topic, values)
        return greatest

    def running(self, marked: np.ndarray | None = None) -> np.ndarray:
        """For each row, how many (marked) rows its topic has had so far, itself included."""
        counts = self.counts()
        first = (np.cumsum(counts) - counts)[self.topic]
        if marked is None:
            return np.arange(1, len(first) + 1) - first
        totals = np.concatenate(([0], np.cumsum(marked)))
        return totals[1:] - totals[first]
