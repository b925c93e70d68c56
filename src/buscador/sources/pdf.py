"""PDF, through PDFium."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate, islice

import pypdfium2 as pdfium

from buscador import limits
from buscador.errors import InputError
from buscador.formats.files import FilePath, label, read_bytes, too_large
from buscador.sources.prose import Prose, one_line

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents.
# PDFium marks most hyphens at a line's end itself, and drops the line end.
_BREAK = re.compile(r"(?<=[^\W\d_])(?:[\x02\ufffe]\n?|[-\u2010\u00ad] ?\n)(?=([^\W\d_]))")
_BROKEN_END = re.compile(r"[^\W\d_][-\u2010\u00ad]")
_NOT_A_TITLE = re.compile(r"(?:untitled|sin t[ií]tulo|\(anonymous\)|microsoft \w+ - .*|.*\.\w{3,4})", re.IGNORECASE)


def read_pdf(path: FilePath, encoding: str | None) -> Prose:
    data = read_bytes(path)
    try:
        with _ONE_AT_A_TIME, closing(pdfium.PdfDocument(data)) as document:
            pages = list(_page_texts(document, path))
            title = one_line(_title(document))
            outline = list(_outline(document))
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{label(path)} is password-protected: save a copy without the password") from error
        raise InputError(f"{label(path)} is damaged or is not PDF: open it and save it again") from error
    blank = sum(not page for page in pages)
    if blank == len(pages):
        return Prose("", why_empty="no text, so it is probably scanned: run OCR on it first")
    for number, following in enumerate([*pages[1:], ""]):
        if _BROKEN_END.fullmatch(pages[number][-2:]) and following[:1].islower():
            pages[number] = pages[number][:-1]
        elif pages[number]:
            pages[number] += "\n\n"
    starts = [0, *accumulate(map(len, pages[:-1]))]
    headings = [(starts[n] + max(0, pages[n].find(name)), name) for n, name in outline if n < len(pages) and name]
    remark = f"{blank} of {len(pages)} pages have no text; if they are scanned, run OCR" if blank else ""
    title = "" if _NOT_A_TITLE.fullmatch(title) else title
    return Prose("".join(pages).rstrip(), title, starts, sorted(headings), remark=remark)


def _page_texts(document: pdfium.PdfDocument, path: FilePath) -> Iterator[str]:
    size = 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as layer:
            text = layer.get_text_range().replace("\r\n", "\n")
        size += len(text)
        if size > limits.DOCUMENT_BYTES:
            raise too_large(label(path))
        yield re.sub("[\x02\ufffe]", "-", _BREAK.sub(_mended, text)).strip()


def _mended(hyphen: re.Match[str]) -> str:
    """Nothing inside a word; a hyphen between two names, as in `Castilla-La Mancha`."""
    return "-" if hyphen[1].isupper() and hyphen.string[hyphen.start() - 1].islower() else ""


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return document.get_metadata_value("Title")
    except UnicodeError:
        return ""


def _outline(document: pdfium.PdfDocument) -> Iterator[tuple[int, str]]:
    """The page and name of each bookmark."""
    for bookmark in islice(document.get_toc(), 10_000):
        target = bookmark.get_dest()
        page = target.get_index() if target else None
        try:
            if page is not None:
                yield page, one_line(bookmark.get_title())
        except UnicodeError:
            continue
