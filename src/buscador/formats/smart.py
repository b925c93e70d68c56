"""SMART files, as of Cranfield and CISI: `.I id` opens a record, and a line such as `.T` or `.W` opens a field."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from buscador import limits
from buscador.errors import InputError
from buscador.formats.files import too_large

_MARK = re.compile(r"\.(?:I(?:[ \t]+(\S+)|(\d+))|([A-Z]))\s*")


@dataclass(frozen=True)
class SmartRecord:
    id: str
    line: int
    fields: dict[str, str]
    """Text by tag letter, in the file's order. The parts of a repeated tag are joined by line ends."""


def is_smart(head: str) -> bool:
    """Whether a file that starts with this text is SMART."""
    return re.match(r"\s*\.I[ \t]*\S+\s*\n\.[A-Z]\s", head) is not None


def smart_records(lines: Iterable[str], name: str) -> Iterator[SmartRecord]:
    """The records in `files.lines(path)`. Messages call the file `name`."""
    identifier, start, tag, size = None, 0, "W", 0
    fields: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        mark = _MARK.fullmatch(line) if line.startswith(".") else None
        if mark and mark[3] == "I":
            raise InputError(f"{name}, line {number}: .I has no id. Write it as '.I 1'")
        if mark and not mark[3]:
            if identifier is not None:
                yield _record(identifier, start, fields)
            identifier, start, tag, size, fields = mark[1] or mark[2], number, "W", 0, {}
        elif identifier is None:
            if line.strip():
                raise InputError(f"{name}, line {number}: a SMART file starts with a line such as '.I 1'")
        elif mark:
            # A tag that comes back inside the abstract is a stray line of it, as in Cranfield's document 240.
            if not (tag == "W" and "W" in fields and mark[3] in fields):
                tag = mark[3]
                fields.setdefault(tag, [])
        elif tag in fields or line.strip():
            fields.setdefault(tag, []).append(line.rstrip())
            size += len(line) + 1
            if size > limits.DOCUMENT_BYTES:
                raise too_large(f"{name}, line {start}")
    if identifier is not None:
        yield _record(identifier, start, fields)


def _record(identifier: str, line: int, fields: dict[str, list[str]]) -> SmartRecord:
    return SmartRecord(identifier, line, {tag: "\n".join(parts).strip() for tag, parts in fields.items()})
