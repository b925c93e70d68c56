"""TREC's SGML: a run of blocks such as `<DOC>` or `<top>`, whose inner tags may never close. It is not XML."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from buscador import limits
from buscador.errors import InputError
from buscador.formats.files import too_large

# A tag holds no `<`, so each attempt to match stops at the next one and a scan is linear.
TAG = re.compile(r"<(?:(/?)([A-Za-z][\w.:-]*+)(?:[\s/][^<>]*+)?|[!?][^<>]*+)>")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{1,31});")
_TREC_ENTITIES = {"&hyph;": "-", "&blank;": " "}


@dataclass(frozen=True)
class SgmlBlock:
    line: int
    opening: str
    body: str

    def attributes(self) -> dict[str, str]:
        """Those of the opening tag, by lower-case name."""
        return {name.lower(): unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(self.opening)}

    def fields(self) -> dict[str, str]:
        """The text from each opening tag to the next tag of any kind, by lower-case name. Repeats are joined."""
        fields: dict[str, list[str]] = {}
        pieces = TAG.split(self.body)
        for closing, name, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            if name and not closing:
                fields.setdefault(name.lower(), []).append(unescape(text).strip())
        return {name: "\n".join(parts) for name, parts in fields.items()}


def unescape(text: str) -> str:
    """Replace entities. Unlike HTML, SGML needs the semicolon, so `R&D&reg` stays as it is."""
    return _ENTITY.sub(lambda m: _TREC_ENTITIES.get(m[0]) or html.unescape(m[0]), text) if "&" in text else text


def sgml_blocks(texts: Iterable[str], tag: str, name: str) -> Iterator[SgmlBlock]:
    """The `<tag>` blocks, in any letter case, in `files.text_blocks(path)`. What lies between them is ignored."""
    marks = re.compile(rf"<(/?){re.escape(tag)}(?:[ \t][^<>\n]*+)?>", re.IGNORECASE)
    line, start, opening, size = 1, 0, "", 0
    body: list[str] = []
    for text in texts:
        position = 0
        for mark in marks.finditer(text):
            line += text.count("\n", position, mark.start())
            if mark[1] and opening:
                yield SgmlBlock(start, opening, "".join([*body, text[position : mark.start()]]))
                opening = ""
            elif mark[1]:
                raise InputError(f"{name}, line {line}: </{tag}> closes nothing. Add the missing <{tag}>")
            elif opening:
                raise _unclosed(name, start, tag)
            else:
                start, opening, body, size = line, mark[0], [], 0
            position = mark.end()
        line += text.count("\n", position)
        if opening:
            body.append(text[position:])
            size += len(body[-1])
            if size > limits.DOCUMENT_BYTES:
                raise too_large(f"{name}, line {start}")
    if opening:
        raise _unclosed(name, start, tag)


def _unclosed(name: str, line: int, tag: str) -> InputError:
    return InputError(f"{name}, line {line}: this <{tag}> never closes. Add </{tag}>, or get the whole file again")
