"""Word documents: the body with its tables and text boxes, then footnotes and endnotes. Deleted text is left out."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from buscador.formats.files import FilePath, read_bytes
from buscador.formats.office import office_archive
from buscador.sources.prose import Prose, from_paragraphs

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_LEFT_OUT = {"Fallback", "moveFrom", "del"}


def read_docx(path: FilePath, encoding: str | None) -> Prose:
    with office_archive(read_bytes(path), path, "DOCX") as archive:
        names = archive.namelist()
        body = next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), "word/document.xml")
        styles = _style_names(archive) if "word/styles.xml" in names else {}
        parts = [body, *(name for name in ("word/footnotes.xml", "word/endnotes.xml") if name in names)]
        paragraphs = [(text, styles.get(style, style)) for part in parts for text, style in _paragraphs(archive, part)]
        stated = ""
        if "docProps/core.xml" in names:
            stated = ElementTree.fromstring(archive.read("docProps/core.xml")).findtext("{*}title") or ""
    title = next((text for text, style in paragraphs if style == "title" and text.strip()), stated)
    headed = ((text, style.startswith(("heading", "title"))) for text, style in paragraphs)
    return from_paragraphs(headed, "" if title == "Word Document" else title)


def _attribute(element: ElementTree.Element | None, name: str) -> str:
    attributes = {} if element is None else element.attrib
    return next((value.lower() for key, value in attributes.items() if key.endswith("}" + name)), "")


def _style_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """A style's id is in the author's language, but its name is always in English."""
    styles = ElementTree.fromstring(archive.read("word/styles.xml")).iterfind("{*}style")
    return {_attribute(style, "styleId"): _attribute(style.find("{*}name"), "val") for style in styles}


def _paragraphs(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[str, str]]:
    """Each paragraph's text and style. A text box nests paragraphs inside another."""
    pieces: list[list[str]] = [[]]
    styles, hidden = [""], 0
    with archive.open(part) as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if tag in _LEFT_OUT:
                hidden += 1 if event == "start" else -1
            elif hidden:
                continue
            elif tag == "p" and event == "start":
                pieces.append([])
                styles.append("")
            elif tag == "p":
                yield "".join(pieces.pop()), styles.pop()
                element.clear()
            elif event == "end" and tag == "pStyle":
                styles[-1] = styles[-1] or _attribute(element, "val")
            elif event == "end":
                pieces[-1].append(element.text or "" if tag == "t" else _CHARACTERS.get(tag, ""))
