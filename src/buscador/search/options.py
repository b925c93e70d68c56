"""The options of a search: one value that every interface fills in."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np

from buscador import limits
from buscador.errors import InputError, LimitError

LEXICAL_RANKS = ("bm25", "tfidf", "ql", "boolean")
RANKS = (*LEXICAL_RANKS, "dense", "hybrid")
UNITS = ("document", "passage")
FUSIONS = ("zscore", "minmax", "rrf", "sum")


class SearchOptions(NamedTuple):
    filter: Any = None
    """An expression, a mapping of fields to values, or a list of these, which must all hold."""
    vector: Any = None
    """The query's own vector, for the dense side to use instead of its text."""
    k: int = 10
    offset: int = 0
    """How many of the best hits to pass over, for paging."""
    rank: str = "bm25"
    unit: str = "document"
    syntax: bool | Literal["auto"] = False
    """True reads the query syntax strictly; "auto" reads it if the text is well formed."""
    k1: float = 1.2
    b: float = 0.75
    mu: float = 300.0
    sublinear: bool = False
    expand: bool = False
    expand_documents: int = 10
    expand_terms: int = 10
    expand_weight: float = 0.25
    """The share of the query's weight that goes to the added words."""
    exact: bool = False
    """Compare the query with every vector, however many there are."""
    fusion: str = "zscore"
    fusion_depth: int = 100
    dense_weight: float = 0.6
    lexical_weight: float = 0.4
    boost_field: str = ""
    """A number or a date that hybrid search takes as a third signal."""
    boost_weight: float = 0.1
    """Below 0, smaller values are better."""
    rerank: bool = False
    rerank_depth: int = 20
    rerank_weight: float = 0.6
    """The cross-encoder's share of a reranked score. The rest is the first ranking's."""
    explain: bool = False


_CHOICES: dict[str, tuple[object, ...]] = {
    "rank": RANKS,
    "unit": UNITS,
    "fusion": FUSIONS,
    "syntax": (False, True, "auto"),
}
_RANGES: dict[str, tuple[float, float]] = {
    "k": (1, limits.HITS),
    "offset": (0, limits.HITS),
    "k1": (0, 1000),
    "b": (0, 1),
    "mu": (0.001, 1e9),
    "expand_documents": (1, 1000),
    "expand_terms": (1, 1000),
    "expand_weight": (0, 1),
    "fusion_depth": (1, 10_000),
    "dense_weight": (0, 1000),
    "lexical_weight": (0, 1000),
    "boost_weight": (-1000, 1000),
    "rerank_depth": (1, 1000),
    "rerank_weight": (0, 1),
}
_KINDS = {name: type(default) for name, default in SearchOptions._field_defaults.items()}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that aren't None, with numbers as Python's own."""
    kept = {}
    for name, value in options.items():
        if name not in _KINDS:
            raise InputError(f"unknown search option {name!r}. The options are: {', '.join(_KINDS)}")
        if value is None:
            continue
        if name in _RANGES:
            value = _number(name, value)
        elif name in _CHOICES:
            if not isinstance(value, str | int) or value not in _CHOICES[name]:
                raise InputError(f"unknown {name} {value!r}: choose one of {', '.join(map(str, _CHOICES[name]))}")
        elif _KINDS[name] is bool and not (isinstance(value, int | np.bool_) and value in (False, True)):
            raise InputError(f"{name} is true or false, not {value!r}")
        elif _KINDS[name] is str and not isinstance(value, str):
            raise InputError(f"{name} is a field's name, not {value!r}")
        kept[name] = value
    return kept


def _number(name: str, value: Any) -> float:
    (low, high), whole = _RANGES[name], _KINDS[name] is int
    kind: type = Integral if whole else Real
    if isinstance(value, bool) or not issubclass(type(value), kind) or value != value:
        raise InputError(f"{name} is a {'whole ' * whole}number, not {value!r}")
    if not low <= value <= high:
        error = LimitError if whole and value > high else InputError
        raise error(f"{name} must be from {low:,} to {math.trunc(high):,}, not {value}")
    return int(value) if whole else float(value)
