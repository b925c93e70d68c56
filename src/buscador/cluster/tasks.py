"""What workers do in a build: read a group of files into tables, and make each table into segments.

A table's segments go in `spool/segments/KEY/`, where the key is a hash of the table and the settings. A `receipt.json`
there lists them once they are durable. So a task can run twice, and a later build finds what an earlier one finished.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import xxhash

from buscador.cache import replace_file
from buscador.errors import CorruptIndexError, InputError
from buscador.indexing.means import Means
from buscador.indexing.segments import SegmentBuilder, segment_tables, typed_batches
from buscador.indexing.spool import FOLDER, remove_spool
from buscador.lexical.builder import BlockBuilder
from buscador.sources.listing import SourceFile
from buscador.sources.options import ReadOptions, Report
from buscador.sources.reading import read_files
from buscador.storage.manifest import FORMAT, Manifest, SegmentEntry
from buscador.storage.part import PartFile
from buscador.storage.snapshot import Snapshot, open_file
from buscador.storage.transaction import Transaction

SEGMENTS = Path(FOLDER, "segments")
RECEIPT = "receipt.json"


@dataclass(frozen=True)
class Job:
    """`manifest` is the last commit's, and `settings` are those to build with."""

    folder: Path
    manifest: Manifest
    settings: dict[str, Any]
    means: Means


class Findings(NamedTuple):
    types: dict[str, str]
    report: Report


class Receipt(NamedTuple):
    folder: Path
    entries: list[SegmentEntry]
    files: list[PartFile]


def _check_shared(path: Path) -> None:
    if not path.exists():
        raise InputError(f"a worker can't see {path}: every node needs the sources and the index at the same paths")


def read_group(
    job: Job, source: Path, name: str, files: list[SourceFile], options: ReadOptions
) -> Iterator[pa.Table | Findings | None]:
    """Each table comes after a None, so that the driver knows of it without fetching it. The findings come last."""
    _check_shared(source)
    found = Findings(dict(job.manifest.fields), Report())
    batches = read_files(source, files, options, found.report)
    for table in segment_tables(typed_batches(batches, name, source, job.settings, found.types, found.report)):
        yield None
        yield table
    yield found


def build_table(job: Job, table: pa.Table) -> Receipt:
    _check_shared(job.folder)
    key = xxhash.xxh3_128(json.dumps([FORMAT, job.settings, table.column_names]).encode())
    for batch in table.to_batches():
        key.update(batch.serialize())
    folder = job.folder / SEGMENTS / key.hexdigest()
    with suppress(FileNotFoundError, CorruptIndexError):
        return _finished(folder)
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = Snapshot(job.folder, job.manifest if job.settings["dense"] else Manifest({}))
    turn, blocks = Transaction(folder), _block_builder(job.folder, tuple(job.settings["languages"]))
    with turn.disk:
        built = SegmentBuilder(turn, snapshot, snapshot.segments, job.settings, job.means, blocks).build(table)
        turn.flush()
    receipt = Receipt(folder, [each.entry for each in built], list(turn.files.values()))
    replace_file(folder / RECEIPT, json.dumps(receipt[1:], default=vars).encode())
    remove_spool(folder)
    return receipt


@lru_cache(1)
def _block_builder(folder: Path, languages: tuple[str, ...]) -> BlockBuilder:
    """A worker stems each distinct word of an index once, however many tables it builds."""
    return BlockBuilder(languages)


def _finished(folder: Path) -> Receipt:
    entries, files = json.loads((folder / RECEIPT).read_bytes())
    receipt = Receipt(folder, [SegmentEntry(**each) for each in entries], [PartFile(**each) for each in files])
    for file in receipt.files:
        open_file(folder, file, verify=True)
    return receipt
