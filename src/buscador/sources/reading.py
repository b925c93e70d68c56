"""Files to batches: each file goes to its format's reader, and one that fails doesn't stop the rest."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from buscador.errors import InputError
from buscador.formats.columns import string_offsets
from buscador.formats.files import FilePath, chunks, extension, file_errors, label, read_text
from buscador.sources.batch import Documents, layout_json, pack
from buscador.sources.detection import EXTENSIONS, HEAD_BYTES, classic_format, detect_format, is_binary
from buscador.sources.listing import UNSUPPORTED, SourceFile
from buscador.sources.options import FORMATS, ReadOptions, Report
from buscador.sources.prose import Prose
from buscador.sources.records import Origin

# Module and function by format, so that only the libraries in use are imported.
_PROSE_READERS = {
    "text": ("reading", "read_plain"),
    "markdown": ("markup", "read_markdown"),
    "html": ("markup", "read_html"),
    "pdf": ("pdf", "read_pdf"),
    "docx": ("docx", "read_docx"),
}
_RECORD_READERS = {
    "csv": ("table_records", "table_documents"),
    "tsv": ("table_records", "table_documents"),
    "xlsx": ("table_records", "workbook_documents"),
    "json": ("json_records", "json_documents"),
    "jsonl": ("json_records", "jsonl_documents"),
    "parquet": ("columnar", "parquet_documents"),
    "trec": ("classic", "trec_documents"),
    "smart": ("classic", "smart_documents"),
}


def read_files(source: Path, files: Iterable[SourceFile], options: ReadOptions, report: Report) -> Iterator[pa.Table]:
    """The batches of some of the files that `list_files(source)` gave.

    In a folder, a file that can't be read goes to `report.failed`, and may have given rows by then.
    A file that is the source itself raises.
    """
    return pack(_runs(source, files, options, report))


def _runs(
    source: Path, files: Iterable[SourceFile], options: ReadOptions, report: Report
) -> Iterator[Documents | pa.Table]:
    in_folder = os.fspath(source) != "-" and Path(source).is_dir()
    for file in files:
        origin = Origin(source, file.name, options, report, stem=file.name + "#")
        try:
            if file.signature.startswith("stream:"):
                with _spooled(file.path) as path:
                    yield from _file_runs(path, origin, in_folder, small=False)
            else:
                yield from _file_runs(file.path, origin, in_folder, small=file.size < 1 << 20)
        except InputError as error:
            if not in_folder:
                raise
            report.failed[file.name] = str(error)


def _file_runs(path: FilePath, origin: Origin, in_folder: bool, small: bool) -> Iterator[Documents | pa.Table]:
    options, prose = origin.options, None
    if small and not options.format and EXTENSIONS.get(extension(path)) == "text":
        prose = read_plain(path, options.encoding)  # The commonest file is opened only once.
        kind = classic_format(prose.text[:HEAD_BYTES]) or "text"
    else:
        kind = options.format or detect_format(path, in_folder) or ""
    if kind in _PROSE_READERS:
        yield from _prose_runs(prose or _reader(_PROSE_READERS[kind])(path, options.encoding), origin)
        return
    if not kind:
        raise InputError(f"{label(path)} is {UNSUPPORTED}: convert it, or give --format ({', '.join(FORMATS)})")
    if in_folder and kind in ("csv", "xlsx"):
        origin.qualifier = origin.stem
    reason = "no documents"
    for run in _reader(_RECORD_READERS[kind])(path, origin):
        if reason:
            reason = "" if _has_text(run) else "no text in any row"
        yield run
    origin.finish()
    if reason:
        origin.report.skipped[origin.file] = reason


def _reader(home: tuple[str, str]) -> Any:
    return getattr(import_module(f"buscador.sources.{home[0]}"), home[1])


def read_plain(path: FilePath, encoding: str | None) -> Prose:
    text = read_text(path, encoding)
    if is_binary(text[:1024]):
        raise InputError(f"{label(path)} is not text: convert it, or name its encoding with --encoding")
    return Prose(text)


def _prose_runs(prose: Prose, origin: Origin) -> Iterator[Documents]:
    if prose.remark:
        origin.report.notice(f"{origin.place()}: {prose.remark}")
    if not (prose.text.strip() or prose.title):
        origin.report.skipped[origin.file] = prose.why_empty
        return
    identifier, layout = origin.options.id_prefix + origin.file, layout_json(prose.pages, prose.headings)
    documents = Documents([identifier], [prose.title], [prose.text], origin.file, [0], layout=layout)
    documents.check(origin.source)
    yield documents


def _has_text(run: Documents | pa.Table) -> bool:
    if isinstance(run, Documents):
        return any(run.texts) or any(run.titles)
    return any(len(set(string_offsets(run[name].chunk(0))[[0, -1]])) > 1 for name in ("title", "text"))


@dataclass(frozen=True)
class _Spool(os.PathLike[str]):
    """A temporary copy, which messages call by the original's name."""

    path: str
    name: str

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.name


@contextmanager
def _spooled(path: str) -> Iterator[_Spool]:
    """A stream as a file, since telling its format and reading it are two passes."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stream")
        with file_errors(copy), copy.open("wb") as file:
            file.writelines(chunks(path))
        yield _Spool(str(copy), label(path))
