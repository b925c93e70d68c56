"""A ranking named with its options, such as `bm25`, `hybrid+rerank` or `bm25(k1=0.9,b=0.4)+expand`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from buscador.errors import InputError
from buscador.evaluation.measures import parse_keywords
from buscador.search.options import checked

Rankings = str | Iterable[str] | Mapping[str, Mapping[str, Any]]
"""Their names, or any name for each with its search options."""


def parse_rankings(rankings: Rankings, shared: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each ranking's search options by its name. Its own come before those that all share."""
    if not isinstance(rankings, Mapping):
        rankings = {name: _parse(name) for name in ([rankings] if isinstance(rankings, str) else rankings)}
    return {name: checked(shared) | checked(options) for name, options in rankings.items()}


def _parse(name: str) -> dict[str, Any]:
    parts = re.fullmatch(r"(\w+)((?:\+\w+)*)(?:\((.*)\))?((?:\+\w+)*)", name.strip())
    if not parts:
        raise InputError(f"can't read the ranking {name!r}: write it like bm25, bm25+expand or bm25(k1=0.9,b=0.4)")
    switches = dict.fromkeys((parts[2] + parts[4]).lower().split("+")[1:], True)
    return {"rank": parts[1].lower(), **switches, **parse_keywords(parts[3] or "", name)}
