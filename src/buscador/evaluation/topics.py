"""Topics from TREC SGML and XML, SMART, JSON Lines, TSV and spreadsheets. The form is told from the content."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from buscador import limits
from buscador.errors import InputError
from buscador.evaluation import records
from buscador.evaluation.ids import as_id, unpadded
from buscador.evaluation.records import Records
from buscador.formats.files import FilePath, extension, label, read_text

_ID = [
    "query_id",
    "qid",
    "topic_id",
    "q_id",
    "id_consulta",
    "id_tema",
    "id",
    "num",
    "number",
    "numero",
    "topic",
    "tema",
]
# Collections name the same field differently. By default a topic is the first of these that its file has.
_SAME_FIELD = [
    ["text", "query", "consulta", "texto", "title", "titulo"],
    ["question", "pregunta", "desc", "description", "descripcion"],
    ["narr", "narrative"],
]
_LABEL = r"(?i)^(number|topic|title|description|narrative|summary|domain|concept\(s\)|definition\(s\)|factor\(s\))\s*:"


class _Topic(NamedTuple):
    id: str
    fields: dict[str, str]
    place: str


def read_topics(source: Any, fields: str | Sequence[str] | None = None) -> dict[str, str]:
    """Each topic's text by its id, in the order given. `source` is a file, a mapping, a data frame or records.

    `fields` are joined in order, as in `["title", "desc"]`. The default is the title or query; in SMART, .T and .W.
    """
    wanted = [name.strip().lower() for name in (fields.split(",") if isinstance(fields, str) else fields or ())]
    is_file = isinstance(source, str | os.PathLike)
    where = label(source) if is_file else "the topics"
    topics = list(_from_file(source) if is_file else _from_value(source, where))
    if not topics:
        raise InputError(f"{where} has no topics: check that it is the right file")
    present = list(dict.fromkeys(name for topic in topics for name in topic.fields))
    chosen = [_field(name, present, where) for name in wanted] or _default_fields(present, where)
    texts: dict[str, str] = {}
    for topic in topics:
        if not topic.id:
            raise InputError(f"{topic.place}: this topic has no id; give it one")
        if topic.id in texts:
            raise InputError(f"{topic.place}: topic {topic.id!r} appears twice; keep one of the two")
        texts[topic.id] = " ".join(" ".join(topic.fields.get(name, "") for name in chosen).split())
    return texts


def _field(name: str, present: list[str], where: str) -> str:
    for candidate in [name, *next((same for same in _SAME_FIELD if name in same), ())]:
        if candidate in present:
            return candidate
    raise InputError(f"{where} has no topic field {name!r}: choose from {', '.join(present)}")


def _default_fields(present: list[str], where: str) -> list[str]:
    if "w" in present:
        return ["t", "w"]
    if not present:
        raise InputError(f"{where} has ids but no text: give each topic a title, a query or a text")
    known = [name for same in _SAME_FIELD for name in same if name in present]
    if not known and len(present) != 1:
        raise InputError(
            f"{where} has no title, query or text: choose among its fields ({', '.join(present)}) with --topic-field"
        )
    return (known or present)[:1]


def _from_file(path: FilePath) -> Iterable[_Topic]:
    from buscador.formats.smart import is_smart, smart_records

    where = label(path)
    if extension(path) == "parquet":
        return _from_value(records.read_parquet(path), where)
    if extension(path) in ("xlsx", "xlsm"):
        return _from_table(path)
    text = read_text(path, limit=limits.FILE_BYTES)
    if is_smart(text):
        return (
            _Topic(
                unpadded(record.id),
                {tag.lower(): part for tag, part in record.fields.items()},
                f"{where}, line {record.line}",
            )
            for record in smart_records(text.split("\n"), where)
        )
    if tag := re.search(r"(?im)(?:^[ \t]*|>)<(top|topic)[\s>]", text):
        return _from_markup(text, tag[1].lower(), where)
    if records.is_json(text):
        return _from_value(records.parse_json(text, where), where)
    lines = [(number, line.strip(" ")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # Plain `id TAB text` or `7 text` lines are taken whole: no quote or comma in a query can be misread.
    for pattern in (r'([^\t"]++)\t++([^\t]*+)\t*+', r"(\w*\d)(?: *+: *+| ++)(?![,;|])([^\t]++)"):
        parts = [(number, re.fullmatch(pattern, line)) for number, line in lines if line[0] != "#"]
        if all(part for _, part in parts) and not any(_is_header(part.groups()) for _, part in parts[:5] if part):
            return [
                _Topic(part[1].strip(), {"text": _unquoted(part[2])}, f"{where}, line {number}")
                for number, part in parts
                if part
            ]
    return _from_table(path)


def _unquoted(cell: str) -> str:
    """Spreadsheets double the quotes in a cell and put more around it. A quoted phrase stays as it is."""
    return cell[1:-1].replace('""', '"') if '""' in cell and re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _known_names() -> list[str]:
    return [*_ID, *(name for same in _SAME_FIELD for name in same)]


def _is_header(cells: Sequence[str]) -> bool:
    from buscador.formats.tables import name_key

    return set(map(name_key, cells)) <= set(map(name_key, _known_names()))


def _from_markup(text: str, tag: str, where: str) -> Iterator[_Topic]:
    from buscador.formats.sgml import sgml_blocks

    for block in sgml_blocks([re.sub(r"<!\[CDATA\[|\]\]>", "", text)], tag, where):
        # CLEF puts the language before a field's name, as in <ES-title>.
        fields = {
            re.sub("^[a-z]{2}-", "", name): re.sub(_LABEL, "", part).strip() for name, part in block.fields().items()
        }
        named = {**block.attributes(), **fields}
        key = next((key for key in ("num", "number", "id", "identifier") if key in named), "")
        fields.pop(key, None)
        # Early TREC topics are numbered 051 where their judgments say 51.
        yield _Topic(unpadded(named.get(key, "")), fields, f"{where}, line {block.line}")


def _from_table(path: FilePath) -> Iterator[_Topic]:
    table = records.from_table(path, _known_names())
    if len(table.columns) < 2:
        raise InputError(f"{table.place(0)}: a topic needs an id and a text; write each as 'id TAB text'")
    if table.find(_known_names()) is None:
        names = ["id", "text", *(f"column{number}" for number in range(3, len(table.columns) + 1))]
        if table.names and table.names[1] != "column2":
            # A header of unknown names may be a topic, and an extra topic does less harm than a lost one.
            yield _Topic(table.names[0], {"text": table.names[1]}, table.source)
        table = table._replace(names=names)
    elif table.names and table.find(_ID) is None and table.find(_known_names()) != 0:
        table = table._replace(names=["id", *table.names[1:]])
    yield from _from_records(table)


def _from_value(value: Any, where: str) -> Iterator[_Topic]:
    if isinstance(value, Mapping) and len(value) < 100 and sum(_is_header([str(key)]) for key in value) > 1:
        value = [value]  # JSON Lines of one line.
    elif isinstance(value, Mapping):
        value = [
            {**(text if isinstance(text, Mapping) else {"text": text}), "query_id": topic}
            for topic, text in value.items()
        ]
    return _from_records(records.from_value(value, where, ("query_id", "text")))


def _from_records(table: Records) -> Iterator[_Topic]:
    from buscador.formats.tables import name_key

    ids = table.column(_ID)
    others = {
        name_key(name): column
        for name, column in zip(table.names or (), table.columns, strict=True)
        if column is not ids
    }
    for row, topic in enumerate(table.ids(ids, "topic")):
        cells = {name: column[row] for name, column in others.items()}
        fields = {
            name: as_id(cell) for name, cell in cells.items() if isinstance(cell, str | int | float) and cell == cell
        }
        yield _Topic(topic, fields, table.place(row))
