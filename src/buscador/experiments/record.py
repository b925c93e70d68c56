"""What it takes to repeat an experiment: its files, the index's settings, every search option, and the versions."""

import hashlib
import platform
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from buscador.experiments.collection import Collection
from buscador.index import Index
from buscador.sources.listing import list_files

_LIBRARIES = ("buscador", "numpy", "scipy", "PyStemmer")


def installed(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "not installed"


def make_record(
    collection: Collection, index: Index, rankings: Mapping[str, Mapping[str, Any]], **rest: Any
) -> dict[str, Any]:
    return {
        "versions": {"python": platform.python_version(), **{name: installed(name) for name in _LIBRARIES}},
        "documents": [_fingerprint(source) for source in collection.documents],
        "topics": _fingerprint(collection.topics_path),
        "qrels": _fingerprint(collection.qrels_path),
        "index": {"documents": len(index), **index.snapshot.manifest.settings},
        "rankings": {name: index.engine.options(dict(options))._asdict() for name, options in rankings.items()},
        **rest,
    }


def _fingerprint(source: Path) -> dict[str, str]:
    """A file's SHA-256. A folder's is that of the lines that `sha256sum` prints for its files, in order of name."""
    if not source.is_dir():
        return {"path": str(source), "sha256": _digest(source)}
    listing = "".join(f"{_digest(Path(file.path))}  {file.name}\n" for file in list_files(source).files)
    return {"path": str(source), "sha256": hashlib.sha256(listing.encode()).hexdigest()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
