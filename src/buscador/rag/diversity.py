"""The order in which candidates enter a context: maximal marginal relevance (MMR), less the near-duplicates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from buscador.ranking.fusion import fuse
from buscador.search.hits import Hit, Hits
from buscador.text.analysis import fold
from buscador.text.tokenizer import split_words

# The share of a passage's pairs of words that another must hold, for it to say nothing new.
REPEATED = 0.8
_NEGATIONS = frozenset({"no", "ni", "sin", "nunca", "jamás", "not", "nor", "t", "without", "never", "cannot"})


class Wording(NamedTuple):
    words: frozenset[str]
    pairs: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, text: str) -> "Wording":
        words = split_words(text.lower())
        return cls(frozenset(words), frozenset(zip(["", *words], words, strict=False)))

    def likeness(self, other: "Wording") -> float:
        """The cosine of the two sets of words."""
        return len(self.words & other.words) / (len(self.words) * len(other.words) or 1) ** 0.5

    def repeats(self, other: "Wording", asked: frozenset[str]) -> bool:
        """A copy that differs in a figure or a "not", or adds a word of the question, states another fact."""
        if len(self.pairs & other.pairs) < REPEATED * len(self.pairs):
            return False
        if any(word in _NEGATIONS for _, word in self.pairs ^ other.pairs):
            return False
        own = self.words - other.words
        return not own or (asked.isdisjoint(map(fold, own)) and all(map(str.isalpha, self.words ^ other.words)))


class Picker:
    """Yields hits, each the best trade between its score and its likeness to those that were kept.

    Likeness is by `vectors`, one for each hit, or else by words. Repeats are always told by words, since what counts
    as a high cosine differs from one model to the next.
    """

    def __init__(self, hits: Hits, question: str, diversity: float, vectors: np.ndarray | None) -> None:
        self._hits, self._diversity = list(hits), diversity
        self._asked = frozenset(map(fold, split_words(question)))
        self._wordings = [Wording.of(f"{hit.title}\n{hit.text}") for hit in self._hits]
        self._worth = fuse({"": hits.scores}, {"": 1 - diversity}, "minmax")[""]
        self._likeness = np.zeros(len(hits))
        self._vectors = vectors
        self._kept: list[int] = []

    def __iter__(self) -> Iterator[Hit]:
        for _ in self._hits:
            at = int(np.argmax(self._worth - self._diversity * self._likeness))
            self._worth[at] = -np.inf
            if not any(self._repeats(at, other) for other in self._kept):
                yield self._hits[at]

    def keep(self, hit: Hit) -> None:
        at = hit.rank - 1
        self._kept.append(at)
        if self._vectors is None:
            likeness = np.array([self._wordings[at].likeness(other) for other in self._wordings])
        else:
            likeness = self._vectors @ self._vectors[at]
        self._likeness = np.maximum(self._likeness, likeness)

    def _repeats(self, at: int, other: int) -> bool:
        if not self._wordings[at].repeats(self._wordings[other], self._asked):
            return False
        one, two = self._hits[at], self._hits[other]
        overlap = max(one.passage.start, two.passage.start) < min(one.passage.end, two.passage.end)
        return not (overlap and one.document.id == two.document.id)
