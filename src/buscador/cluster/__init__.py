"""Indexing and search on a Ray cluster whose nodes share the sources' and the index's folders."""

from buscador.errors import require

require("ray", "ray")

from buscador.cluster.building import build  # noqa: E402
from buscador.cluster.searching import ClusterIndex  # noqa: E402

__all__ = ["ClusterIndex", "build"]
