"""The formats of the classic test collections: TREC SGML and SMART."""

from collections.abc import Iterable, Iterator
from itertools import islice

from buscador.errors import InputError
from buscador.formats.files import FilePath, lines, text_blocks
from buscador.formats.sgml import TAG, SgmlBlock, sgml_blocks, unescape
from buscador.formats.smart import SmartRecord, smart_records
from buscador.sources.batch import Documents
from buscador.sources.raw import STRING
from buscador.sources.records import Origin

Parsed = tuple[str, str, str, int, dict[str, str]]
"""Id, title, text, line and fields."""

_TITLE_TAGS = {"title", "headline", "head", "hl", "ti", "ttl", "doctitle"}
_UNSEARCHED_TAGS = {"docid", "docoldno", "dochdr", "fileid", "script", "style"}
_SMART_FIELDS = {"A": "authors", "B": "reference"}


def trec_documents(path: FilePath, origin: Origin) -> Iterator[Documents]:
    blocks = sgml_blocks(text_blocks(path, origin.options.encoding), "DOC", origin.place())
    return _runs((_trec_document(block, origin) for block in blocks), origin)


def _trec_document(block: SgmlBlock, origin: Origin) -> Parsed:
    """All but the id, the title and bookkeeping is text. An element that never closes ends at the next tag."""
    pieces = TAG.split(block.body)
    closed = {name.lower() for closing, name in zip(pieces[1::3], pieces[2::3], strict=True) if closing}
    ids: list[str] = []
    titles: list[str] = []
    texts = [pieces[0]]
    target, until = texts, None
    for closing, name, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        tag = (name or "").lower()
        if until is not None and ((closing and tag == until) or until not in closed):
            target, until = texts, None
        if not closing and until is None:
            if tag == "docno" and not ids:
                target, until = ids, tag
            elif tag in _UNSEARCHED_TAGS:
                target, until = [], tag
            elif tag in _TITLE_TAGS and not (tag == "head" and "html" in closed):
                target, until = titles, tag
        target.append(text)
    identifier = unescape("".join(ids)).strip() or block.attributes().get("id", "").strip()
    if not identifier:
        raise InputError(f"{origin.place(block.line)}: this <DOC> has no id. Give it a <DOCNO>")
    text = unescape("\n".join(filter(None, map(str.strip, texts))))
    return identifier, " ".join(unescape(" ".join(titles)).split()), text, block.line, {}


def smart_documents(path: FilePath, origin: Origin) -> Iterator[Documents]:
    return _runs(map(_smart_document, smart_records(lines(path, origin.options.encoding), origin.place())), origin)


def _smart_document(record: SmartRecord) -> Parsed:
    """Searched by title, abstract, authors and keywords. Citations (.X) and categories (.C) are only numbers."""
    text = "\n".join(filter(None, map(record.fields.get, "WAK")))
    fields = {
        name: record.fields[tag].replace("\n", "; ") for tag, name in _SMART_FIELDS.items() if record.fields.get(tag)
    }
    return record.id, " ".join(record.fields.get("T", "").split()), text, record.line, fields


def _runs(parsed: Iterable[Parsed], origin: Origin) -> Iterator[Documents]:
    iterator = iter(parsed)
    while run := list(islice(iterator, 32)):
        ids, titles, texts, rows, fields = map(list, zip(*run, strict=True))
        names = dict.fromkeys(name for found in fields for name in found)
        columns = {name: [STRING + found[name] if name in found else None for found in fields] for name in names}
        documents = Documents([origin.options.id_prefix + i for i in ids], titles, texts, origin.file, rows, columns)
        documents.check(origin.source)
        yield documents
