"""Tables as people save them (CSV, TSV, XLSX), as string columns with row numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.formats.columns import string_array
from buscador.formats.delimited import Row, delimited_rows
from buscador.formats.files import FilePath, extension, label

_HEAD_ROWS = 50
_BLOCK_CHARACTERS = 2 << 20
_BLOCK_CELLS = 200_000
_FILLER = re.compile(r"\s*+(?:[-=_*]{3}[-=_*\s]*+|```\w*)?")


@dataclass(frozen=True)
class TableBlock:
    """Some rows of one table. Cells are stripped, and an empty one is null."""

    names: list[str] | None
    """The header, with `column3` for a nameless column and `name_2` for a repeat. None if there is no header."""
    columns: list[pa.Array]
    rows: np.ndarray
    """The line (CSV, TSV) or row (XLSX) where each row starts, from 1."""
    sheet: str = ""
    titles: int = 0
    """How many rows above the table were left out."""


def name_key(name: str) -> str:
    """What is compared of a column's name: `Doc-ID`, `doc_id` and `docid` are one, as are `Título` and `titulo`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def read_table(
    path: FilePath,
    known: Collection[str] = (),
    *,
    encoding: str | None = None,
    separator: str | None = None,
    workbook: bool | None = None,
) -> Iterator[TableBlock]:
    """A table's rows, a few megabytes at a time; for a workbook, each sheet's in turn.

    `known` holds names that the header may have. By default `.xlsx` is a workbook, and the separator is found.
    """
    keys = {name_key(name) for name in known} - {""}

    def count(cells: list[str]) -> int:
        return len(keys & {name_key(cell) for cell in cells if len(cell) < 100 and not cell.rstrip().endswith(":")})

    if extension(path) in ("xlsx", "xlsm") if workbook is None else workbook:
        from buscador.formats.office import sheets

        for sheet, rows in sheets(path):
            yield from _blocks(rows, count, f"{label(path)}, sheet {sheet}, row", sheet)
    else:
        yield from _blocks(delimited_rows(path, encoding, count, separator), count, f"{label(path)}, line", "")


def _blocks(rows: Iterator[Row], known: Callable[[list[str]], int], place: str, sheet: str) -> Iterator[TableBlock]:
    filled = ((n, list(map(str.strip, cells))) for n, cells in rows if not all(map(_FILLER.fullmatch, cells)))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        return
    start, headed = _find_start([cells for _, cells in head], known)
    header = head[start][1] if headed else None
    # Under a header, a cell past its end means a separator inside an unquoted cell.
    width = len(header) if header else Counter(len(cells) for _, cells in head[start:]).most_common(1)[0][0]
    if width > limits.FIELDS:
        raise LimitError(f"{place} {head[start][0]}: over {limits.FIELDS} columns. Keep only those that you need")
    names = _names(header) if header else None
    numbers: list[int] = []
    block: list[list[str]] = []
    size = 0

    def pack() -> TableBlock:
        cells = islice(zip_longest(*block, [""] * width), width)
        columns = [string_array([cell or None for cell in column[:-1]]) for column in cells]
        return TableBlock(names, columns, np.array(numbers, np.int64), sheet, start)

    for number, cells in chain(head[start + headed :], filled):
        if len(cells) > width and any(cells[width:]):
            raise InputError(
                f"{place} {number}: {len(cells)} cells in a table of {width} columns. "
                "Put quotes around a cell that holds the separator"
            )
        if cells == header:
            continue
        numbers.append(number)
        block.append(cells)
        size += sum(map(len, cells))
        if size > _BLOCK_CHARACTERS or len(block) * width > _BLOCK_CELLS:
            yield pack()
            numbers, block, size = [], [], 0
    if block:
        yield pack()


def _find_start(head: list[list[str]], known: Callable[[list[str]], int]) -> tuple[int, bool]:
    """Where the table starts, under any titles, and whether that row is a header."""
    filled = [sum(map(bool, cells)) for cells in head]
    usual = max(Counter(filled).items(), key=lambda item: (item[1] if item[0] > 1 else item[1] / 4, item[0]))[0]
    # A header's first cell is empty above a column of row labels.
    start = next(i for i, cells in enumerate(head) if filled[i] + (not cells[0] and filled[i] > 1) >= usual)
    # A row that starts with something like `d1` is data, even if its text happens to be a column's name.
    names = [0 if re.fullmatch(r"\S*\d", cells[0][:99]) and known(cells) < 2 else known(cells) for cells in head]
    best = names.index(max(names))
    if names[best] > 1 or (names[best] and (best <= start + 1 or filled[best] > filled[start])):
        return (best if filled[best] > 1 or usual == 1 else start), True
    if not _is_data(head[start], head[start + 1 : start + 4]):
        return start, True
    # With no header, a title is a line with no separator, or a phrase alone in its row. An id alone is a row.
    is_title = [filled[i] == 1 and (len(cells) == 1 or " " in cells[0]) for i, cells in enumerate(head[:start])]
    return [*is_title, False].index(False), False


def _is_data(cells: list[str], following: list[list[str]]) -> bool:
    """Whether a first row holds a sentence, or has digits in the very columns where a following row has."""

    def digits(row: list[str]) -> list[bool]:
        return [" " not in cell and any(map(str.isdigit, cell)) for cell in row]

    if any(len(cell.split()) > 8 for cell in cells) and not any(
        digits(row)[:1] > digits(cells)[:1] for row in following
    ):
        return True
    if len(cells) <= 2 and not any(any(digits(row)) for row in following) and len(cells[-1].split()) > 1:
        return True
    return any(digits(cells)) and (not following or any(digits(row) == digits(cells) for row in following))


def _names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = base = " ".join(unicodedata.normalize("NFC", cell).split()) or f"column{position}"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{base}_{repeat}"
        names[name] = None
    return list(names)
