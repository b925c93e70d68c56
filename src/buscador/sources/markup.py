"""Markdown and HTML."""

import re
from collections.abc import Iterator
from typing import Any

from buscador import limits
from buscador.errors import LimitError
from buscador.formats.files import FilePath, label, read_text
from buscador.sources.prose import Prose, from_paragraphs, one_line

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_TITLE = re.compile(r"^t(?:itle|[ií]tulo):(.*)", re.MULTILINE | re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_ATX = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-{2,})\s*")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "title"}
_SPACED = {"td", "th", "br", "option", "button", "label", "img"}
_BLOCKS = _HEADINGS | {
    *("p", "div", "section", "article", "main", "header", "footer", "nav", "aside", "blockquote", "pre", "hr"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "figure", "figcaption", "address", "form"),
    *("fieldset", "legend", "details", "summary", "center"),
}


def read_markdown(path: FilePath, encoding: str | None) -> Prose:
    """The text stays as it is written. The title is the front matter's, or a heading that opens the file."""
    text = read_text(path, encoding)
    front = _FRONT_MATTER.match(text)
    stated = front and _FRONT_TITLE.search(front[1])
    start = front.end() if front else 0
    headings = list(_markdown_headings(text, start))
    opening = headings[0][1] if headings and not text[start : headings[0][0]].strip() else ""
    return Prose(text, one_line(stated[1]).strip("\"'") if stated else opening, headings=headings)


def _markdown_headings(text: str, offset: int) -> Iterator[tuple[int, str]]:
    fence, above = "", ""
    for line in text[offset:].split("\n"):
        mark, heading = _FENCE.match(line), None
        if fence:
            fence = "" if mark and mark[1].startswith(fence) else fence
        elif mark:
            fence = mark[1]
        elif atx := _ATX.match(line):
            heading = offset, re.sub(r" #+$", "", one_line(atx[1]))
        elif above.strip() and _UNDERLINE.fullmatch(line):
            heading = offset - len(above) - 1, one_line(above)
        if heading:
            yield heading[0], _LINK.sub(r"\1", heading[1]).replace("**", "").replace("`", "")
        above = "" if fence or mark or heading or line.startswith(("- ", "* ", ">", "|", "    ")) else line
        offset += len(line) + 1


def read_html(path: FilePath, encoding: str | None) -> Prose:
    from selectolax.lexbor import LexborHTMLParser

    markup = read_text(path, encoding)
    _check_nesting(markup, path)
    page = LexborHTMLParser(markup)
    title = page.css_first("head > title") or page.css_first("h1")
    return from_paragraphs(_html_paragraphs(page.body), title.text() if title else "")


def _check_nesting(markup: str, path: FilePath) -> None:
    """HTML's parsing rules take time in the square of the depth."""
    if markup.count("<") <= limits.HTML_NESTING:
        return
    self_closing = "p|br|hr|img|input|meta|link|li|dt|dd|tr|td|th|option|col|area|source|wbr|param|tbody|thead"
    open_tags: dict[str, int] = {}
    depth = 0
    for closing, name in re.findall(rf"<(/?)(?!(?:{self_closing})[\s/>])([a-z][^\s/<>]*+)", markup.lower()):
        step = -bool(open_tags.get(name)) if closing else 1
        open_tags[name] = open_tags.get(name, 0) + step
        depth += step
        if depth > limits.HTML_NESTING:
            raise LimitError(f"{label(path)} leaves over {limits.HTML_NESTING:,} elements open: save it as text")


def _html_paragraphs(body: Any) -> Iterator[tuple[str, bool]]:
    """Walk the tree with a stack of nodes to enter and names of elements to leave."""
    stack, pieces, headings = [body] if body else [], [], 0
    while stack:
        node = stack.pop()
        leaving = isinstance(node, str)
        tag = node if leaving else node.tag
        if tag == "-text":
            pieces.append(node.text_content)
        elif tag in _SPACED:
            pieces.append(" ")
        elif tag in _BLOCKS or tag == "body":
            yield " ".join("".join(pieces).split()), headings > 0
            pieces = []
            headings += (tag in _HEADINGS) * (-1 if leaving else 1)
        if not leaving and node.is_element_node and tag not in _UNSEEN:
            stack += [tag, *reversed(list(node.iter(include_text=True)))]
