"""What the adapters share: an index that follows new commits, options that calls can't widen, and hits' metadata."""

import os
from collections.abc import Mapping
from time import monotonic
from typing import Any

from buscador.index import Index
from buscador.search.hits import Hit, Hits
from buscador.search.options import checked

IndexOrPath = Index | str | os.PathLike[str]
REFRESH_SECONDS = 0.5


class Retrieval:
    """An index given by its path follows other writers' commits. An `Index` object is its owner's to refresh."""

    def __init__(self, index: IndexOrPath, follow: bool = False) -> None:
        self._follows = follow or not isinstance(index, Index)
        self._index = index if isinstance(index, Index) else Index.open(index)
        self._refreshed = monotonic()

    @property
    def index(self) -> Index:
        if self._follows and monotonic() - self._refreshed > REFRESH_SECONDS:
            self._index.refresh()
            self._refreshed = monotonic()
        return self._index

    def search(self, query: str, fixed: Mapping[str, Any], **asked: Any) -> Hits:
        """A call's options win over the adapter's `fixed` ones, but its filter holds as well, never instead."""
        fixed, asked = checked(fixed), checked(asked)
        if "filter" in fixed and "filter" in asked:
            asked["filter"] = [*_listed(fixed["filter"]), *_listed(asked["filter"])]
        return self.index.search(query, **{"unit": "passage", **fixed, **asked})

    def __deepcopy__(self, memo: object) -> "Retrieval":
        """Frameworks copy their components, and an index has locks and mapped files."""
        return self


def _listed(filter: Any) -> list[Any]:
    return list(filter) if isinstance(filter, list | tuple) else [filter]


def metadata(hit: Hit, score: bool = True) -> dict[str, Any]:
    """The document's fields, and what it takes to cite the hit. If a field has one of our names, ours is prefixed."""
    document, fields = hit.document, hit.fields
    own: dict[str, Any] = {"document": document.id, "source": document.file or document.id, "title": hit.title or None}
    if hit.id != document.id:
        own |= {name: getattr(hit.passage, name) for name in ("page", "heading", "start", "end")}
    own["score"] = hit.score if score else None
    return {f"buscador_{name}" if name in fields else name: v for name, v in own.items() if v is not None} | fields
