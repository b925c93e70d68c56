"""The errors that buscador raises on purpose. Each message says what is wrong, where, and what to do next."""

from importlib import import_module
from types import ModuleType


class BuscadorError(Exception):
    """A failure that is not the caller's mistake, such as a damaged index. The command line exits with 1."""


class InputError(BuscadorError, ValueError):
    """Bad input or usage. The command line exits with 2."""


class LimitError(InputError):
    """Input past one of the limits in `buscador.limits`."""


class CorruptIndexError(BuscadorError):
    """A file of an index is missing, truncated or changed."""


class IndexBusyError(BuscadorError):
    """Another writer holds the index."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in your clone of buscador'
        ) from error
