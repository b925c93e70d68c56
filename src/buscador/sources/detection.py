"""Which format a file has."""

import re
from contextlib import closing

from buscador.formats.files import FilePath, chunks, extension
from buscador.formats.smart import is_smart

HEAD_BYTES = 8192
EXTENSIONS = {
    **dict.fromkeys(("txt", "text", "rst", "adoc", "tex", "log"), "text"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("tsv", "tab"), "tsv"),
    **dict.fromkeys(("xlsx", "xlsm"), "xlsx"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **{name: name for name in ("pdf", "docx", "csv", "json", "trec", "smart")},
}
_BINARY = {"pdf", "docx", "xlsx", "parquet"}
_TREC = re.compile(
    r"\s*+(?:<(?!doc[\s>])[^<>]*+>\s*+){0,3}<doc(?:>.*?<docno>|\s[^<>]*?\bid=)", re.IGNORECASE | re.DOTALL
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


def detect_format(path: FilePath, in_folder: bool = False) -> str | None:
    """One of `FORMATS`, or None. The extension decides, but SMART and TREC are known by their content.

    A file with an unknown extension is also told by its content, unless it was only found `in_folder`.
    """
    suffix = extension(path)
    named = EXTENSIONS.get(suffix)
    if named in _BINARY:
        return named
    with closing(chunks(path, HEAD_BYTES)) as pieces:
        data = next(pieces, b"")
    head = data.decode("utf_16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf_8_sig", "replace")
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if classic := classic_format(head):
        return classic
    if named in ("json", "jsonl"):
        return _json_format(head, named)
    if named or (in_folder and suffix and not suffix.isdigit()):
        return named
    return _binary_format(data) or _text_format(head, in_folder)


def classic_format(head: str) -> str | None:
    return "smart" if is_smart(head) else "trec" if _TREC.match(head) else None


def is_binary(head: str) -> bool:
    return len(_CONTROLS.findall(head)) > max(2, len(head) // 100)


def _json_format(head: str, named: str) -> str:
    """People name JSON Lines `.json`, and the reverse."""
    if re.match(r"\s*\{[^\n]*\}\s*\n\{", head):
        return "jsonl"
    return "json" if re.match(r"\s*(?:\[|\{[ \t]*\n)", head) else named


def _binary_format(data: bytes) -> str | None:
    if data.startswith(b"PK\3\4"):
        return "docx" if b"word/" in data else "xlsx" if b"xl/" in data else None
    return "pdf" if data.startswith(b"%PDF-") else "parquet" if data.startswith(b"PAR1") else None


def _text_format(head: str, in_folder: bool) -> str | None:
    if is_binary(head):
        return None
    if re.match(r"\s*<(?:!doctype html|html)", head, re.IGNORECASE):
        return "html"
    if re.match(r'\s*(?:\[\s*)?\{\s*"', head):
        return _json_format(head, "jsonl")
    if in_folder:
        return "text"
    rows = [line for line in head.split("\n")[: -1 if len(head) > HEAD_BYTES // 4 else None] if line.strip()]
    if rows and all(re.match(r"[^\t]+\t", row) for row in rows):
        return "tsv"
    from buscador.formats.tables import name_key
    from buscador.sources.roles import ID_NAMES, TEXT_NAMES

    names = re.split("[,;\t|]", rows[0]) if rows else []
    return "csv" if len(names) > 1 and {*map(name_key, names)} & {*ID_NAMES, *TEXT_NAMES} else "text"
