"""One writer's turn at an index: it takes the lock, writes new files, and commits them all or none."""

import os
import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from buscador import limits
from buscador.cache import replace_file
from buscador.errors import CorruptIndexError, IndexBusyError, InputError, LimitError
from buscador.storage.manifest import MANIFEST, Manifest, SegmentEntry, exists, read_manifest
from buscador.storage.part import Arrays, PartFile, sync, write_part
from buscador.storage.segment import Segment
from buscador.storage.snapshot import DERIVED, commit_name, open_file

LOCK, HOLDER = "writer.lock", "writer.txt"
WAIT_SECONDS = 30.0
_DATA = re.compile(rf"[0-9a-f]{{16}}\.part|{MANIFEST}\.\w+\.draft")
_OTHERS = {MANIFEST, LOCK, HOLDER, DERIVED, "spool", ".gitkeep", ".DS_Store"}


class Transaction:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, PartFile] = {}
        # Waiting for the disk is left to a thread of its own, so that building goes on.
        self.disk = ThreadPoolExecutor(1)
        self._syncs: list[Future[None]] = []

    def write(self, parts: Mapping[str, Arrays]) -> dict[str, str]:
        """Put some parts in one new file, and return its name for each. Many threads may call this at once."""
        arrays = {f"{kind}/{name}": array for kind, part in parts.items() for name, array in part.items()}
        file = write_part(self.folder / f"{secrets.token_hex(8)}.part", arrays)
        self.files[file.name] = file
        self._syncs.append(self.disk.submit(sync, self.folder / file.name))
        return dict.fromkeys(parts, file.name)

    def adopt(self, folder: Path, file: PartFile) -> None:
        """Take a durable file that was written in a folder below the index's. It stays there too, until the commit."""
        with suppress(FileExistsError):
            os.link(folder / file.name, self.folder / file.name)
        self.files[file.name] = file

    def segment(self, entry: SegmentEntry) -> Segment:
        """Open a segment that this turn wrote."""
        return Segment(entry, {name: open_file(self.folder, self.files[name]) for name in {*entry.parts.values()}}, {})

    def described(self, manifest: Manifest) -> Manifest:
        """The manifest, listing just the files that it uses."""
        names = [name for entry in manifest.segments for name in entry.parts.values()] + [*manifest.sources.values()]
        return replace(manifest, files={name: self.files.get(name) or manifest.files[name] for name in names})

    def flush(self) -> None:
        """Make the new files and their names durable."""
        for each in self._syncs:
            each.result()
        sync(self.folder)

    def commit(self, manifest: Manifest) -> None:
        if len(manifest.segments) > limits.SEGMENTS:
            raise LimitError(f"an index has at most {limits.SEGMENTS:,} segments: split the collection")
        self.flush()
        replace_file(self.folder / MANIFEST, replace(self.described(manifest), commit=manifest.commit + 1).to_bytes())
        sync(self.folder)


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Hold the index. However the turn ends, files that the last commit doesn't use are then removed."""
    from filelock import FileLock, Timeout

    _refuse_other_files(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(WAIT_SECONDS, poll_interval=0.02)
    except Timeout:
        holder = "another writer"
        with suppress(OSError):
            holder = (folder / HOLDER).read_text()
        raise IndexBusyError(f"{folder} is being written by {holder}: try again when it ends") from None
    try:
        (folder / HOLDER).write_text(f"process {os.getpid()} on {socket.gethostname()}")
        turn = Transaction(folder)
        with turn.disk:
            yield turn
    except OSError as error:
        if error.filename is None and error.errno:
            raise OSError(error.errno, f"{error.strerror} while writing the index", str(folder)) from error
        raise
    finally:
        with suppress(OSError, CorruptIndexError):
            _sweep(folder)
        lock.release()


def _refuse_other_files(folder: Path) -> None:
    if folder.exists() and not exists(folder):
        if not folder.is_dir():
            raise InputError(f"{folder} is a file: an index needs a folder of its own")
        for path in folder.iterdir():
            if path.name not in _OTHERS and not _DATA.fullmatch(path.name):
                raise InputError(f"{folder} holds other files, such as {path.name}: an index needs a folder of its own")


def _sweep(folder: Path) -> None:
    manifest = read_manifest(folder) if exists(folder) else Manifest({})
    unused = [path for path in folder.iterdir() if _DATA.fullmatch(path.name) and path.name not in manifest.files]
    wanted = (*manifest.files, commit_name(manifest))
    unused += [path for path in folder.glob(f"{DERIVED}/*") if not path.name.startswith(wanted)]
    for path in (*unused, folder / HOLDER):
        # Windows keeps a file that a reader has mapped; a later turn removes it.
        with suppress(OSError):
            path.unlink()
