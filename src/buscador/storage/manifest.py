"""The manifest, `buscador.json`: the one file that says what an index holds. Replacing it is the commit.

It is JSON on one line: the fields of `Manifest`, then `checksum`, the XXH3 of the line without that member.
"""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xxhash

from buscador.errors import BuscadorError, InputError
from buscador.storage.part import PartFile, damaged

FORMAT = 1
MANIFEST = "buscador.json"


@dataclass(frozen=True)
class SegmentEntry:
    """`parts` names the file that holds each part. `text_bytes` counts deleted documents too."""

    documents: int
    deleted: int
    text_bytes: int
    parts: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    """`sources` names, for each source, the file that lists what was read from it. `defaults` are search options."""

    settings: dict[str, Any]
    format: int = FORMAT
    commit: int = 0
    fields: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    segments: tuple[SegmentEntry, ...] = ()
    files: dict[str, PartFile] = field(default_factory=dict)

    def cut(self, start: int, stop: int) -> "Manifest":
        """The same commit, with only some of its segments."""
        return replace(self, segments=self.segments[start:stop])

    def to_bytes(self) -> bytes:
        return _sealed(json.dumps(self, default=vars).encode()[:-1])


def _sealed(body: bytes) -> bytes:
    return body + f', "checksum": "{xxhash.xxh3_64_hexdigest(body)}"}}\n'.encode()


def exists(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not exists(folder):
        raise InputError(f"there is no index at {folder}: make one with `buscador index SOURCE`, or choose one with -i")
    content = path.read_bytes()
    if content != _sealed(content.rpartition(b', "checksum"')[0]):
        raise damaged(path, "its checksum doesn't match")
    values = json.loads(content)
    if values["format"] > FORMAT:
        raise BuscadorError(f"{folder} has format {values['format']}, newer than this release's {FORMAT}: upgrade")
    del values["checksum"]
    values["segments"] = tuple(SegmentEntry(**entry) for entry in values["segments"])
    values["files"] = {name: PartFile(**file) for name, file in values["files"].items()}
    return Manifest(**values)
