"""What a reader of a one-document file returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_LONGEST_HEADING = 300


@dataclass(slots=True)
class Prose:
    text: str
    title: str = ""
    pages: Sequence[int] = ()
    """Where each page starts in the text."""
    headings: Sequence[tuple[int, str]] = ()
    why_empty: str = "no text"
    remark: str = ""


def one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_HEADING]


def from_paragraphs(paragraphs: Iterable[tuple[str, bool]], title: str) -> Prose:
    """Join paragraphs, each with whether it is a heading. Without a title, a heading that comes first is one."""
    texts, headings, offset = [], [], 0
    for text, is_heading in paragraphs:
        if text := text.strip():
            if is_heading:
                headings.append((offset, one_line(text)))
            texts.append(text)
            offset += len(text) + 2
    opening = headings[0][1] if headings and headings[0][0] == 0 else ""
    return Prose("\n\n".join(texts), one_line(title) or opening, headings=headings)
