"""Brings an index up to date with its sources, reading only the files that changed.

Each source has a `source` part, whose JSON `state` holds its read options, each file's signature, and why any file
gave no text.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from buscador.errors import InputError
from buscador.indexing.settings import conflict
from buscador.indexing.writer import STANDARD_INPUT, Writer
from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.storage.segment import Segment, array_json, json_array
from buscador.storage.snapshot import open_file


@dataclass
class Summary:
    """What a write did. `skipped` and `failed` map a path to the reason; what was indexed from a failed one stays."""

    documents: int = 0
    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged_files: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sync:
    """`exclude` holds the real paths of files to leave out."""

    reading: ReadOptions
    rebuild: bool
    drop_empty: bool
    exclude: frozenset[str]


def source_name(folder: Path, source: Path) -> str:
    if os.fspath(source) == STANDARD_INPUT:
        return STANDARD_INPUT
    return Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()


def _state(writer: Writer, name: str) -> dict[str, Any]:
    if file := writer.manifest.sources.get(name):
        written = writer.transaction.files.get(file) or writer.manifest.files[file]
        return array_json(open_file(writer.transaction.folder, written)["source/state"])
    return {"options": {}, "files": {}, "skipped": {}}


def _save_state(writer: Writer, name: str, state: dict[str, Any]) -> None:
    file = writer.transaction.write({"source": {"state": json_array(state)}})["source"]
    writer.manifest = replace(writer.manifest, sources=writer.manifest.sources | {name: file})


def _read_options(asked: ReadOptions, stored: Mapping[str, Any], rebuild: bool) -> ReadOptions:
    inherited = ReadOptions(**stored)
    options = replace(inherited, **{name: value for name, value in asdict(asked).items() if value})
    for name, value in asdict(inherited).items() if stored and not rebuild else ():
        if value != getattr(options, name):
            raise conflict(f"this source's {name.replace('_', ' ')}", repr(value or None), repr(getattr(options, name)))
    return options


def sync_source(writer: Writer, source: Path, how: Sync, summary: Summary) -> None:
    name = source_name(writer.transaction.folder, source)
    state, piped = _state(writer, name), name == STANDARD_INPUT
    options = _read_options(how.reading, state["options"], how.rebuild)
    if state["options"] and not source.exists():
        summary.missing.append(str(source))
        return
    listing = list_files(source, [writer.transaction.folder], options.format)
    if how.exclude:
        listing.files = [file for file in listing.files if os.path.realpath(file.path) not in how.exclude]
    known = {} if how.rebuild else state["files"]
    changed = [file for file in listing.files if known.get(file.name) != file.signature]
    report = Report()
    new = writer.add_files(source, name, changed, options, report) if changed else []
    for each in new if report.failed else ():
        writer.drop(each, each.coming_from(lambda _, file: file in report.failed))

    read = {file.name: file.signature for file in changed if file.name not in report.failed}
    listed = {file.name for file in listing.files}
    kept = {
        file: "" if file in report.failed else signature
        for file, signature in state["files"].items()
        if file not in read and (file in listed or listing.keeps(file))
    }
    skipped = {file: why for file, why in state["skipped"].items() if file in kept} | report.skipped
    summary.unchanged_files += len(listing.files) - len(changed)
    summary.notices += report.notices
    prefix = os.path.join(source, "") if source.is_dir() else None  # noqa: PTH118
    for target, reasons in (
        (summary.skipped, listing.skipped | skipped),
        (summary.failed, listing.failed | report.failed),
    ):
        target |= {prefix + file if prefix else str(source): why for file, why in reasons.items()}
    if piped:
        return

    if len(kept) < len(state["files"]):
        outdated = [
            (old, old.coming_from(lambda s, file: s == name and file not in kept)) for old in writer.snapshot.segments
        ]
        emptied = not any(writer.live(each).any() for each in new) and not kept.keys() - skipped.keys()
        if emptied and not how.drop_empty and any(old.live[documents].any() for old, documents in outdated):
            summary.failed[str(source)] = "it has no documents any more. Add --drop-empty to remove them from the index"
            return
        for old, documents in outdated:
            writer.drop(old, documents)
    if not state["options"] or options != ReadOptions(**state["options"]) or kept | read != state["files"]:
        _save_state(writer, name, {"options": asdict(options), "files": kept | read, "skipped": skipped})


def forget_files(writer: Writer, deleted: Iterable[tuple[Segment, np.ndarray]]) -> None:
    """Have the next update read these documents' files again, so that it gives what a fresh build would."""
    files: dict[str, dict[str, str]] = {}
    for segment, documents in deleted:
        for code in np.unique(segment.origin_codes[documents]):
            source, file = segment.origins[code]
            files.setdefault(source, {})[file] = ""
    for name in files.keys() & writer.manifest.sources.keys():
        state = _state(writer, name)
        if any(state["files"].get(file) for file in files[name]):
            _save_state(writer, name, state | {"files": state["files"] | files[name]})


def forget_all_files(writer: Writer) -> None:
    for name in writer.manifest.sources:
        state = _state(writer, name)
        _save_state(writer, name, state | {"files": dict.fromkeys(state["files"], "")})


def drop_source(writer: Writer, source: Path) -> int:
    name, sources = source_name(writer.transaction.folder, source), writer.manifest.sources
    if name not in sources and name != STANDARD_INPUT:
        listed = ", ".join(map(writer.path_of, sources)) or "none"
        raise InputError(f"{source} is not a source of this index. Its sources are: {listed}")
    writer.manifest = replace(writer.manifest, sources={other: sources[other] for other in sources if other != name})
    return sum(writer.drop(old, old.coming_from(lambda other, _: other == name)) for old in writer.snapshot.segments)
