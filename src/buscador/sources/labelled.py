"""Texts with labels, for a classifier, from any file of records."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buscador.errors import InputError
from buscador.formats.files import FilePath, extension, label
from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.sources.reading import read_files


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    labels: list[str]
    """Empty where a row has none."""
    rows: list[int]
    notices: list[str]


def read_labelled(
    path: FilePath, text_fields: Sequence[str], label_field: str, format: str | None = None, encoding: str | None = None
) -> Labelled:
    """The label is never part of the text. The columns of a table with no header are `column1`, `column2` and so on."""
    source, report = Path(path), Report()
    format = format or ("tsv" if extension(path) == "txt" else None)
    # A title is what a label needs to be: read as text, and kept apart from the text.
    options = ReadOptions(format, text_fields=tuple(text_fields), title_field=label_field, encoding=encoding)
    if source.is_dir():
        raise InputError(f"{source} is a folder: give one table, JSON or Parquet file")
    texts: list[str] = []
    labels: list[str] = []
    rows: list[int] = []
    for batch in read_files(source, list_files(source).files, options, report):
        texts += batch["text"].to_pylist()
        labels += map(str.strip, batch["title"].to_pylist())
        rows += batch["row"].to_pylist()
    if not any(rows) or not any(labels):
        raise InputError(f"{label(path)} has no row with a value for {label_field!r}: give a table that has labels")
    if texts == labels:
        raise InputError(f"the text of {label(path)} is its label: name another field with --text-field")
    return Labelled(texts, labels, rows, [notice.replace(", title from", ", label from") for notice in report.notices])
