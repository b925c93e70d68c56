"""Fast, exact search and retrieval evaluation. Names load on first use, so the command line starts quickly."""

from importlib import import_module

_HOMES = {
    "BuscadorError": "errors",
    "InputError": "errors",
    "Index": "index",
    "evaluate": "evaluation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'buscador' has no attribute {name!r}")
    return getattr(import_module(f"buscador.{_HOMES[name]}"), name)
