"""The rows of CSV, TSV and XLSX files as documents."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

import pyarrow as pa

from buscador.errors import InputError
from buscador.formats.files import FilePath
from buscador.formats.tables import TableBlock, read_table
from buscador.sources.batch import Documents
from buscador.sources.columnar import arrow_documents
from buscador.sources.records import Origin
from buscador.sources.roles import ID_NAMES, TEXT_NAMES, TITLE_NAMES, choose_roles, named, require_names
from buscador.sources.spellings import is_words


def _blocks(path: FilePath, origin: Origin, workbook: bool) -> Iterator[TableBlock]:
    known = (*ID_NAMES, *TITLE_NAMES, *TEXT_NAMES, *named(origin.options))
    return read_table(path, known, encoding=origin.options.encoding, workbook=workbook)


def table_documents(path: FilePath, origin: Origin) -> Iterator[Documents | pa.Table]:
    return _sheet_documents(_blocks(path, origin, workbook=False), origin)


def workbook_documents(path: FilePath, origin: Origin) -> Iterator[Documents | pa.Table]:
    """Each sheet's ids and row numbers start afresh, so all but the main sheet's carry the sheet's name."""
    sheets, unfit = [], []
    for name, group in groupby(_blocks(path, origin, workbook=True), lambda block: block.sheet):
        sheet = list(group)
        try:
            require_names(named(origin.options), _names(sheet[0]), f"{origin.place()}, sheet {name},")
            sheets.append(sheet)
        except InputError as error:
            unfit.append(error)
    if unfit and not sheets:
        raise unfit[0]
    for problem in unfit:
        origin.report.notice(f"left out: {problem}")
    main = next((s for s in sheets if choose_roles(_names(s[0]), origin.options).id), sheets[0] if sheets else None)
    for sheet in sheets:
        tag = "" if sheet is main else f"{sheet[0].sheet}!"
        own = replace(origin, qualifier=origin.qualifier + tag, stem=origin.stem + tag, names={})
        yield from _sheet_documents(iter(sheet), own)


def _names(block: TableBlock) -> tuple[str, ...]:
    return tuple(block.names or (f"column{number + 1}" for number in range(len(block.columns))))


def _sheet_documents(blocks: Iterator[TableBlock], origin: Origin) -> Iterator[Documents | pa.Table]:
    first = next(blocks, None)
    if first is None:
        return
    names = _names(first)
    require_names(named(origin.options), names, origin.place())
    if first.titles:
        origin.report.notice(f"{origin.place()}: {first.titles} row(s) above the table are left out", topic="titles")
    if first.names is None:
        identifier, texts = _headerless_roles(dict(zip(names, first.columns, strict=True)), origin)
        roles = choose_roles(names, replace(origin.options, id_field=identifier, text_fields=texts))
        origin.report.notice(f"{origin.place()}: no header; {roles.describe()}", topic=roles)
    else:
        roles = origin.roles(names, int(first.rows[0]))
    origin.names.update(dict.fromkeys(names))
    for block in chain([first], blocks):
        yield arrow_documents(dict(zip(names, block.columns, strict=True)), block.rows.tolist(), origin, True, roles)


def _headerless_roles(columns: dict[str, pa.Array], origin: Origin) -> tuple[str | None, tuple[str, ...]]:
    """The first column is the id if it is mostly distinct and is not the text. The columns of words are the text."""
    options = origin.options
    samples = {name: list(filter(None, column[:500].to_pylist())) for name, column in columns.items()}
    (name, first), *others = samples.items()
    longest = max((sum(map(len, cells)) for _, cells in others), default=0)
    is_short = sum(map(len, first)) < longest or not any(" " in cell for cell in first)
    is_id = bool(longest) and is_short and 2 * len(set(first)) >= len(first) and name not in named(options)
    identifier = options.id_field or (name if is_id else None)
    taken = (identifier, options.title_field)
    words = tuple(name for name, cells in samples.items() if name not in taken and any(map(is_words, cells)))
    return identifier, options.text_fields or words or tuple(name for name in samples if name not in taken)
