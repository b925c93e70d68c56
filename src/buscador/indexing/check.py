"""Verifies an index: every file's checksum, then that each segment's parts agree with each other."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from buscador.errors import CorruptIndexError
from buscador.indexing.repeats import repeated_ids
from buscador.lexical.statistics import postings_are_sound
from buscador.storage.manifest import Manifest, read_manifest
from buscador.storage.segment import STORED, Segment
from buscador.storage.snapshot import DERIVED, Snapshot, derived_file, open_file
from buscador.storage.stored import Stored


def damaged_files(folder: Path, manifest: Manifest) -> dict[str, str]:
    problems = {}
    for name, file in manifest.files.items():
        try:
            open_file(folder, file, verify=True)
        except CorruptIndexError as error:
            problems[name] = str(error)
    return problems


def check_index(folder: Path) -> list[str]:
    """What is wrong, each with its file. Nothing, if the index is sound."""
    while True:
        try:
            manifest = read_manifest(folder)
        except CorruptIndexError as error:
            return [str(error)]
        problems = list(_problems(folder, manifest))
        # A writer's commit removes files, which is no damage.
        if not problems or read_manifest(folder) == manifest:
            return problems


def _problems(folder: Path, manifest: Manifest) -> Iterator[str]:
    for path in folder.glob(f"{DERIVED}/*.part"):
        try:
            open_file(path.parent, derived_file(path), verify=True)
        except FileNotFoundError:
            continue
        except CorruptIndexError:
            yield f"{path} is damaged. Delete it: it is made again when needed"
    if damaged := damaged_files(folder, manifest):
        yield from damaged.values()
        return
    try:
        snapshot = Snapshot(folder, manifest)
    except CorruptIndexError as error:
        yield str(error)
        return
    for segment in snapshot.segments:
        for fault in _faults(segment):
            yield f"{folder / segment.entry.parts['ids']} is inconsistent: {fault}. Index again with --rebuild"
    if any(repeated_ids(snapshot.segments, lambda segment: segment.live)):
        yield f"{folder} has an id in two segments. Index again with --rebuild"


def _faults(segment: Segment) -> Iterator[str]:
    count, postings = segment.documents, segment.part("postings")
    stored = [Stored(segment.part(name), count).strings() for name in STORED]
    sizes = {segment.ids.size, len(segment.origin_codes), len(postings["lengths"]), segment.passages.documents}
    if sizes | {strings.size for strings in stored} != {count}:
        yield "its parts count different numbers of documents"
    elif count - np.count_nonzero(segment.live) != segment.entry.deleted:
        yield "its deletions don't match the manifest"
    elif not all(left < right for left, right in pairwise(segment.ids.to_list())):
        yield "its ids are out of order"
    elif any(len(strings.data) - 8 != strings.offsets[-1] for strings in stored):
        yield "its stored text has the wrong size"
    elif not postings_are_sound(postings["lexicon"], postings["postings"], count, len(postings["pairs"])):
        yield "its postings are out of order or out of range"


def salvaged(folder: Path) -> tuple[Manifest, int]:
    """What a rebuild can start from: the manifest without its damaged files, and how many of those there were."""
    try:
        manifest = read_manifest(folder)
    except CorruptIndexError:
        return Manifest({}), 1
    damaged = damaged_files(folder, manifest)
    segments = tuple(entry for entry in manifest.segments if damaged.keys().isdisjoint(entry.parts.values()))
    sources = {name: file for name, file in manifest.sources.items() if file not in damaged}
    return replace(manifest, segments=segments, sources=sources), len(damaged)
