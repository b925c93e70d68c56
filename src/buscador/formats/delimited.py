"""The rows of CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from buscador import limits
from buscador.errors import InputError
from buscador.formats.files import FilePath, extension, label, text_blocks, too_large

Row = tuple[int, list[str]]
"""The line where a row starts, and its cells."""

_NO_SEPARATOR = "\uffff"
_SAMPLE_ROWS = 100
# Spreadsheets quote TSV cells, and most other programs leave quotes as text. A cell counts as quoted only if it is
# well formed and doesn't hold both a tab and a line end, as it would if an unbalanced quote swallowed the next row.
_TSV_CELL = re.compile(r'"((?:[^"\t]++|"")*+|(?:[^"\n]++|"")*+)"(?=[\t\n])|([^\t\n]*+)')
_TSV_OPEN_CELL = re.compile(r'"(?:[^"\t]++|"")*+\Z')


def delimited_rows(
    path: FilePath, encoding: str | None, known: Callable[[list[str]], int], separator: str | None = None
) -> Iterator[Row]:
    """Every row. `known` counts the column names among some cells, which helps to find the separator."""
    blocks = text_blocks(path, encoding)
    head = next(blocks, "")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', head, re.IGNORECASE):
        head, separator = head[declared.end() :], declared[1]
    separator = separator or _find_separator(head, known, extension(path) == "csv")
    return _rows(chain([head], blocks), separator, label(path))


def _find_separator(head: str, known: Callable[[list[str]], int], commas_first: bool) -> str:
    """The one that reveals most column names, and then the one that gives most rows the same width."""
    best, best_score = _NO_SEPARATOR, (known([head.lstrip().partition("\n")[0].strip('" ')]), 0.5)
    for separator in ",;\t|" if commas_first else "\t,;|":
        if separator not in head:
            continue
        rows: list[list[str]] = []
        with suppress(InputError):
            rows.extend(cells for _, cells in islice(_rows([head], separator, ""), _SAMPLE_ROWS) if any(cells))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if widths:
            names = max(known(cells) for cells in rows[:20] if len(cells) > 1) if max(map(len, rows[:20])) > 1 else 0
            # A lone name on the first line is the header of one column, whatever punctuation its cells hold.
            lone = len(rows[0]) == 1 and known(rows[0]) and names < 2
            score = (names, max(widths.values()) / len(rows) + 1e-9 * (best == _NO_SEPARATOR))
            if score > best_score and not lone:
                best, best_score = separator, score
    return best


def _rows(blocks: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    return _tab_rows(blocks, name) if separator == "\t" else _quoted_rows(blocks, separator, name)


def _quoted_rows(blocks: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_BYTES))
    lines = (line + "\n" for block in blocks for line in _trimmed(block).removesuffix("\n").split("\n"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise too_large(f"{name}, line {line}") from error
        raise InputError(
            f"{name}, line {line}: a cell opens with a quote and doesn't end with one. "
            'Put the whole cell in quotes, and write each quote inside it as ""'
        ) from error


def _trimmed(block: str) -> str:
    """Without spaces between a closing quote and the line's end, which a strict reader refuses."""
    return re.sub(r'" +$', '"', block, flags=re.MULTILINE) if " \n" in block or block.endswith(" ") else block


def _tab_rows(blocks: Iterable[str], name: str) -> Iterator[Row]:
    line, held = 1, ""
    for block in chain(blocks, [""]):
        text = held + block
        text += "\n" * (text[-1:] not in ("", "\n"))
        position = 0
        while position < len(text):
            end = text.index("\n", position)
            row = text[position:end]
            cells: list[str] | None = row.split("\t")
            if row.startswith('"') or '\t"' in row:
                cells, end = _quoted_tab_cells(text, position, more=bool(block))
            if cells is None:
                break
            yield line, cells
            line += 1 if end - position == len(row) else text.count("\n", position, end + 1)
            position = end + 1
        held = text[position:]
        if len(held) > limits.DOCUMENT_BYTES:
            raise too_large(f"{name}, line {line}")


def _quoted_tab_cells(text: str, position: int, more: bool) -> tuple[list[str] | None, int]:
    """A row's cells and its end, or None if it may go on in the next block."""
    cells = []
    while not (more and _TSV_OPEN_CELL.match(text, position)):
        cell = _TSV_CELL.match(text, position)
        assert cell  # Its second branch matches anywhere.
        cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        if text[cell.end()] == "\n":
            return cells, cell.end()
        position = cell.end() + 1
    return None, position
