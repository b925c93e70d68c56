"""The files of a source. This runs before every update, so it makes no `Path` for a file and opens almost none."""

# ruff: noqa: PTH110, PTH116, PTH118, PTH119
import os
import stat
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from buscador.errors import InputError
from buscador.formats.files import extension, file_errors
from buscador.sources.detection import EXTENSIONS, detect_format

INDEX_MARKER = "buscador.json"
UNSUPPORTED = "not a type that buscador reads"
_OLD_OFFICE = {"doc": "DOCX", "odt": "DOCX", "rtf": "DOCX", "xls": "XLSX", "ods": "XLSX", "ppt": "PDF", "pptx": "PDF"}


class SourceFile(NamedTuple):
    name: str
    """The path inside the source, with `/`; the base name if the source is one file; `stdin` for standard input."""
    signature: str
    """Changes whenever the file does."""
    path: str
    size: int


@dataclass
class Listing:
    files: list[SourceFile] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Files and folders that are not to be indexed, and why."""
    failed: dict[str, str] = field(default_factory=dict)
    """Files and folders that could not be looked at, and the cause."""

    def keeps(self, name: str) -> bool:
        """Whether a file's documents stay although it isn't listed, since it or a folder above it failed."""
        while name and name not in self.failed:
            name = name.rpartition("/")[0]
        return bool(name)


def list_files(source: Path, exclude: Collection[Path] = (), format: str | None = None) -> Listing:
    """The files to read, by name. With a `format`, files of unknown types are listed too."""
    path = os.fspath(source)
    with file_errors(path):
        status = None if path == "-" else os.stat(path)
        if status and stat.S_ISDIR(status.st_mode):
            return _Walk(os.path.realpath(path), {os.path.realpath(p) for p in exclude}, format).run(path)
    if status and stat.S_ISREG(status.st_mode):
        return Listing([_file(_printable(os.path.basename(path)), path, status)])
    return Listing([SourceFile("stdin", f"stream:{time.time_ns()}", path, 0)])


def _file(name: str, path: str, status: os.stat_result) -> SourceFile:
    # The change time also moves when a tool restores the modification time, or permissions change.
    return SourceFile(name, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}", path, status.st_size)


def _printable(name: str) -> str:
    """A name whose bytes are not UTF-8 keeps them as escapes, so that it stays distinct."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


@dataclass
class _Walk:
    root: str
    excluded: set[str]
    format: str | None
    listing: Listing = field(default_factory=Listing)

    def run(self, path: str) -> Listing:
        if self._is_index(self.root):
            raise InputError(f"{path} is an index's folder: give the folder of the documents, and another to -i")
        folders = [(path, "")]
        while folders:
            folder, prefix = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        name = prefix + _printable(entry.name)
                        if self._visit(entry, name):
                            folders.append((entry.path, name + "/"))
            except OSError as error:
                if not prefix:
                    raise
                self.listing.failed[prefix[:-1]] = f"can't open the folder {folder}: {error.strerror}"
        listing = self.listing
        return Listing(
            sorted(listing.files), dict(sorted(listing.skipped.items())), dict(sorted(listing.failed.items()))
        )

    def _visit(self, entry: os.DirEntry[str], name: str) -> bool:
        """Record an entry, and say whether it is a folder to go into."""
        try:
            reason = self._reason_to_skip(entry)
            if reason:
                self.listing.skipped[name] = reason
            elif entry.is_dir():
                return True
            else:
                self.listing.files.append(_file(name, entry.path, entry.stat()))
        except OSError as error:
            self.listing.failed[name] = f"can't read {entry.path}: {error.strerror}"
        except InputError as error:
            self.listing.failed[name] = str(error)
        return False

    def _reason_to_skip(self, entry: os.DirEntry[str]) -> str | None:
        if entry.name.startswith((".", "~$")) or entry.name == "__MACOSX":
            return "hidden"
        if entry.is_symlink() and (reason := self._bad_link(entry)):
            return reason
        if entry.is_dir():
            return "an index" if self._is_index(os.path.realpath(entry.path)) else None
        if not entry.is_file():
            return "not a regular file"
        suffix = extension(entry.name)
        if suffix in EXTENSIONS or self.format or detect_format(entry.path, in_folder=True):
            return None
        return UNSUPPORTED + (f": save it as {_OLD_OFFICE[suffix]}" if suffix in _OLD_OFFICE else "")

    def _bad_link(self, entry: os.DirEntry[str]) -> str | None:
        target = Path(os.path.realpath(entry.path))
        if not target.is_relative_to(self.root):
            return "a link that leaves the folder"
        if entry.is_dir():
            return "a link to a folder that is read by its own name"
        inside = target.relative_to(self.root)
        if any(part.startswith(".") for part in inside.parts):
            return "a link to a hidden file"
        if any(self._is_index(os.path.join(self.root, parent)) for parent in inside.parents[:-1]):
            return "a link into an index"
        return None

    def _is_index(self, folder: str) -> bool:
        return folder in self.excluded or os.path.exists(os.path.join(folder, INDEX_MARKER))
