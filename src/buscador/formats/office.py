"""Office files, which are zip archives of XML, and the rows of a workbook."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.formats.delimited import Row
from buscador.formats.files import FilePath, check_expansion, label, read_bytes

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_PLACED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s/>])(?![^<>]*?\br=)")
_PLACED_ROW = re.compile(rb"""<(?:\w+:)?row\s[^<>]*?\br=["'](\d{1,10})""")


@contextmanager
def office_archive(data: bytes, path: FilePath, kind: str) -> Iterator[zipfile.ZipFile]:
    """Open an archive within the limit on expansion. `zipfile` never gives more than an entry's stated size."""
    if data.startswith(_OLE_MAGIC):
        raise InputError(f"{label(path)} is password-protected or in Office's older format: save it as plain {kind}")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_expansion(path, len(data), sum(entry.file_size for entry in archive.infolist()))
            yield archive
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        SyntaxError,
        ValueError,
    ) as error:
        raise InputError(f"{label(path)} is damaged or is not {kind}: open it and save it again") from error


def sheets(path: FilePath) -> Iterator[tuple[str, Iterator[Row]]]:
    """The name and rows of each visible sheet of an XLSX file."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = read_bytes(path)
    with office_archive(data, path, "XLSX") as archive:
        for entry in archive.infolist():
            _check_area(archive.read(entry), path)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                if cells.start is not None:
                    yield sheet.name, enumerate(([_text(cell) for cell in row] for row in cells.iter_rows()), 1)
    except CalamineError as error:
        raise InputError(f"{label(path)} is damaged or is not XLSX: open it and save it again") from error


def _check_area(xml: bytes, path: FilePath) -> None:
    """Calamine allocates the whole rectangle of used cells, so one value in a far corner could exhaust memory."""
    used = _PLACED_CELL.findall(xml)
    width = max(map(_column_number, {letters for letters, _ in used}), default=0)
    height = max((int(row) for _, row in used), default=0)
    if _UNPLACED_CELL.search(xml):  # Such a cell follows the one before it.
        rows = xml.split(b"row>")
        width += max(len(_UNPLACED_CELL.findall(row)) for row in rows)
        height = max([height, len(rows), *map(int, _PLACED_ROW.findall(xml))])
    if width * height > limits.SHEET_CELLS:
        raise LimitError(
            f"{label(path)} has a sheet that spans over {limits.SHEET_CELLS:,} cells: "
            "clear any stray far cell, or save it as CSV"
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        # Excel shows 15 digits; the rest is rounding noise.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)
