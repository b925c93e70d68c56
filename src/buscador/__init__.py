"""Fast, exact search and retrieval evaluation. Names load on first use, so the command line starts quickly."""

from importlib import import_module

_HOMES = {
    "BuscadorError": "errors",
    "InputError": "errors",
    "Index": "index",
    "Between": "search.filters",
    "evaluate": "evaluation",
    "compare": "evaluation",
    "Run": "evaluation",
    "read_qrels": "evaluation",
    "read_run": "evaluation",
    "read_topics": "evaluation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'buscador' has no attribute {name!r}")
    return getattr(import_module(f"buscador.{_HOMES[name]}"), name)
