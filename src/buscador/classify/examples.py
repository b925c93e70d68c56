"""Labelled texts, from a table or from a folder for each class, and which of them have to stay together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from buscador import limits
from buscador.classify.terms import Words
from buscador.dense.encoder import plain
from buscador.errors import InputError, LimitError
from buscador.sources.raw import as_text


@dataclass(frozen=True)
class Examples:
    """Rows that share a value of `groups`, or whose texts have the same words, are never parted by a split.

    Rows with a blank text or no label are left out, and `notices` says so, by their `places` if those are given.
    """

    texts: Sequence[str]
    labels: Sequence[Any]
    groups: Sequence[Any] = ()
    places: Sequence[str] = field(default=(), repr=False)
    notices: Sequence[str] = ()
    text_fields: Sequence[str] = ()

    def __post_init__(self) -> None:
        columns = {name: list(map(as_text, getattr(self, name))) for name in ("texts", "labels", "groups", "places")}
        size = len(columns["texts"])
        columns["groups"] = columns["groups"] or [""] * size
        columns["places"] = columns["places"] or [f"row {number}" for number in range(1, size + 1)]
        if any(len(column) != size for column in columns.values()):
            raise InputError(f"there are {size:,} texts: give each one label and, if any has one, one group")
        notices = list(self.notices)
        for name, lack in (("texts", "a blank text"), ("labels", "no label")):
            kept = [bool(plain(value[:200]) or plain(value)) for value in columns[name]]
            if not any(kept):
                raise InputError(f"every row has {lack}: name other columns with --text-field and --label-field")
            if missing := list(compress(columns["places"], (not keep for keep in kept))):
                notices.append(f"Left out {counted(len(missing), 'row')} with {lack}: {listed(missing)}")
                columns = {name: list(compress(column, kept)) for name, column in columns.items()}
        usual: dict[str, str] = {}
        spelled = {label: usual.setdefault(label_key(label), plain(label)) for label, _ in _by_count(columns["labels"])}
        if merged := [f"{label!r} as {other!r}" for label, other in spelled.items() if plain(label) != other]:
            notices.append(f"Read the label {listed(merged)}")
        columns["labels"] = [spelled[label] for label in columns["labels"]]
        vars(self).update(columns, notices=notices)

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, kept: Iterable[Any], notice: str) -> "Examples":
        kept = list(kept)
        columns = {name: list(compress(getattr(self, name), kept)) for name in ("texts", "labels", "groups", "places")}
        return replace(self, **columns, notices=[*self.notices, notice])

    def without_rare(self, least: int) -> "Examples":
        """Only the classes that have at least so many rows."""
        sizes = Counter(self.labels)
        rare = [repr(label) for label in self.classes if sizes[label] < least]
        if len(rare) == len(sizes):
            raise InputError(f"no class has {least} examples: lower --min-examples")
        notice = f"Left out, with under {least} examples: the class {listed(rare)}"
        return self.where((sizes[label] >= least for label in self.labels), notice) if rare else self

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    def numbered(self, classes: Sequence[str]) -> np.ndarray:
        """Each row's place in `classes`."""
        places = {label_key(label): at for at, label in enumerate(classes)}
        own = {label: places[label_key(label)] for label in self.classes}
        return np.array([own[label] for label in self.labels])

    @cached_property
    def marks(self) -> np.ndarray:
        """For each row, a hash of its words and a hash of its group, or of its words again if it has none."""
        words = Words.of(self.texts)
        forms = np.array([xxh3_64_intdigest(form.encode()) for form in words.forms], "<u8")[words.numbers]
        texts = [
            xxh3_64_intdigest(forms[start:end].tobytes() or plain(text).encode())
            for text, (start, end) in zip(self.texts, pairwise(words.firsts.tolist()), strict=True)
        ]
        keys = map(label_key, self.groups)
        groups = [xxh3_64_intdigest(key.encode(), 1) if key else text for key, text in zip(keys, texts, strict=True)]
        return np.array([texts, groups], np.uint64).T

    @cached_property
    def clusters(self) -> np.ndarray:
        """A number for each row, shared with every row that a chain of duplicates and groups leads to."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        distinct, ends = np.unique(self.marks, return_inverse=True)
        links = coo_array((np.ones(len(self), bool), tuple(ends.reshape(-1, 2).T)), (len(distinct),) * 2)
        components = connected_components(links, directed=False)[1][links.row]
        return np.unique(components, return_inverse=True)[1]

    def check(self, least: int, purpose: str, advice: str = "") -> None:
        """Refuse a class that can't be shared among so many parts."""
        if len(self.classes) < 2:
            raise InputError(f"every text has the label {self.classes[0]!r}: give examples of two classes or more")
        if len(self.classes) > limits.CLASSES:
            raise LimitError(
                f"there are {len(self.classes):,} different labels, and the limit is {limits.CLASSES:,}: "
                "check --label-field, or leave rare ones out with --min-examples"
            )
        sizes = Counter(label for label, _ in set(zip(self.labels, self.clusters.tolist(), strict=True)))
        if rare := [f"{label[:60]!r} has {sizes[label]}" for label in self.classes if sizes[label] < least]:
            unit = "groups" if any(self.groups) else "distinct examples"
            raise InputError(
                f"too few examples: {purpose} needs {least} {unit} of each class, but {listed(rare)}. "
                f"Add some, {advice}or leave small classes out with --min-examples"
            )


def label_key(label: str) -> str:
    """What is compared of a label: `Legal` and `legal` are one, as are `1` and a spreadsheet's `1.0`."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", plain(label).casefold())) if label else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    return "; ".join(names[:5]) + f"; and {len(names) - 5:,} more" * (len(names) > 5)


def _by_count(labels: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0]))
