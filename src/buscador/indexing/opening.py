"""Starts a write: from the last commit, or from nothing, with the index's settings or new ones."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from buscador.errors import InputError
from buscador.indexing.means import Means
from buscador.indexing.settings import Choices, settle
from buscador.indexing.sync import forget_all_files
from buscador.indexing.writer import Writer
from buscador.storage.manifest import Manifest, exists
from buscador.storage.snapshot import Snapshot
from buscador.storage.transaction import Transaction


def open_writer(
    transaction: Transaction,
    known: Snapshot,
    choices: Mapping[str, Any] | None,
    new: bool = False,
    rebuild: bool = False,
    **means: Any,
) -> Writer:
    """`known` is an earlier snapshot, whose open files are reused."""
    folder, damaged = transaction.folder, 0
    if not exists(folder):
        snapshot = Snapshot(folder, Manifest({}))
    elif new:
        raise InputError(f"there is already an index at {folder}: use Index.open, or another path")
    elif rebuild:
        from buscador.indexing.check import salvaged

        manifest, damaged = salvaged(folder)
        snapshot = Snapshot(folder, manifest)
    else:
        snapshot = Snapshot.open(folder, known)
    writer = Writer(transaction, snapshot, snapshot.manifest, Means(**means))
    if choices is not None:
        own = {each.name for each in fields(Choices)} - {"vectors"}
        given = {name: value for name, value in choices.items() if value is not None}
        asked = Choices(**{n: given[n] for n in given.keys() & own}, vectors={n: given[n] for n in given.keys() - own})
        stored = snapshot.manifest.settings
        settings = settle(asked, stored, rebuild, means.get("encoder"))
        writer.manifest = replace(snapshot.manifest, settings=settings, fields=_retyped(snapshot.manifest, settings))
        writer.stale = rebuild or settings["dense"] != stored.get("dense")
    if damaged:
        writer.notices.append(f"Left out {damaged} damaged file(s) of the old index: index its other sources again")
        forget_all_files(writer)
    return writer


def _retyped(manifest: Manifest, settings: Mapping[str, Any]) -> dict[str, str]:
    """A type that is declared later takes effect at once, since segments hold raw values."""
    if not manifest.fields or settings["declared"] == manifest.settings["declared"]:
        return manifest.fields
    import pyarrow as pa

    from buscador.sources.fields import settle_types
    from buscador.sources.options import Report

    return settle_types(pa.table({}), manifest.fields, settings["declared"], Report(), "")
