"""A snapshot: one commit of an index, mapped into memory. Later commits don't change it."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash

from buscador.errors import CorruptIndexError
from buscador.storage.addresses import pack
from buscador.storage.ids import IdTable, find_ids
from buscador.storage.manifest import Manifest, read_manifest
from buscador.storage.part import Arrays, PartFile, damaged, map_part, read_part, write_part
from buscador.storage.segment import Memo, Segment
from buscador.storage.strings import Strings

# A file this small is verified each time it is opened, since that costs under a millisecond.
VERIFIED_BYTES = 4 << 20
DERIVED = "derived"
DERIVED_DOCUMENTS = 5000


def open_file(folder: Path, file: PartFile, verify: bool = False) -> Arrays:
    path = folder / file.name
    try:
        if (size := path.stat().st_size) != file.size:
            raise damaged(path, f"it has {size:,} bytes instead of {file.size:,}")
        data = map_part(path)
    except FileNotFoundError:
        raise damaged(path, "it is missing") from None
    if (verify or size <= VERIFIED_BYTES) and xxhash.xxh3_64_hexdigest(data) != file.checksum:
        raise damaged(path, "its checksum doesn't match")
    return read_part(data, path)


def derived_file(path: Path) -> PartFile:
    """A derived file has its checksum in its name."""
    return PartFile(path.name, path.stat().st_size, path.stem.rpartition(".")[2])


class Snapshot(Memo):
    def __init__(self, folder: Path, manifest: Manifest, previous: "Snapshot | None" = None) -> None:
        """Files and segments that `previous` has open are shared with it."""
        self.folder, self.manifest = folder, manifest
        opened = previous.files if previous else {}
        names = {name for entry in manifest.segments for name in entry.parts.values()}
        self.files: dict[str, Arrays] = {n: opened.get(n) or open_file(folder, manifest.files[n]) for n in names}
        same_types = previous and previous.manifest.fields == manifest.fields
        kept = {segment.entry.parts["ids"]: segment for segment in previous.segments} if previous and same_types else {}
        self.segments: list[Segment] = []
        for entry in manifest.segments:
            old = kept.get(entry.parts["ids"])
            self.segments.append(old if old and old.entry == entry else Segment(entry, self.files, manifest.fields))
        self.documents = sum(entry.documents - entry.deleted for entry in manifest.segments)

    @classmethod
    def open(cls, folder: Path, previous: "Snapshot | None" = None) -> "Snapshot":
        """The last commit. A writer may remove its files before they are mapped; then there is a later one."""
        manifest = read_manifest(folder)
        while True:
            if previous and previous.manifest == manifest:
                return previous
            try:
                return cls(folder, manifest, previous)
            except CorruptIndexError:
                if (latest := read_manifest(folder)) == manifest:
                    raise
                manifest = latest

    @cached_property
    def ids(self) -> IdTable:
        return IdTable([segment.ids for segment in self.segments])

    @cached_property
    def live(self) -> np.ndarray:
        """The bitmap of the documents in the index."""
        return pack(segment.live for segment in self.segments)

    def find(self, wanted: Strings) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each segment that holds some of the sorted ids: its number, their places in `wanted`, its documents."""
        for number, segment in enumerate(self.segments):
            found = find_ids(segment.ids, wanted)
            places = np.flatnonzero(found >= 0)
            places = places[segment.live[found[places]]]
            if len(places):
                yield number, places, found[places]

    def address(self, id: str) -> int | None:
        return next((number << 16 | int(found[0]) for number, _, found in self.find(Strings.from_list([id]))), None)

    def derived(self, name: str, documents: int, make: Callable[[], Arrays]) -> Arrays:
        """Arrays that follow from the index, kept in its folder if they are costly and it is writable.

        `name` starts with the name of a file of the index, or with `commit_name`, and goes when that does.
        """
        if documents < DERIVED_DOCUMENTS:
            return make()
        folder = self.folder / DERIVED
        for path in folder.glob(f"{name}.*.part"):
            with suppress(OSError, CorruptIndexError):
                return open_file(folder, derived_file(path), verify=True)
        arrays = make()
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            draft = folder / f"draft-{secrets.token_hex(8)}"
            draft.replace(folder / f"{name}.{write_part(draft, arrays).checksum}.part")
        return arrays


def commit_name(manifest: Manifest) -> str:
    return xxhash.xxh3_64_hexdigest(repr(manifest.segments).encode())
