"""A self-contained HTML page. Every plain string is escaped; only `Html` values pass as markup."""

from html import escape
from importlib.resources import files

from buscador.evaluation.output import replacing
from buscador.evaluation.tables import Table, shown
from buscador.formats.files import FilePath


class Html(str):
    """Markup that is already safe."""


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """An element. Write `class_` for `class`, and `text_anchor` for `text-anchor`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    inner = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{listed}>{inner}</{name}>")


def html_table(table: Table) -> Html:
    """Columns of numbers align right. A cell may be `Html`."""
    styles = [{"class_": "number"} if numeric else {} for numeric in table.numeric()]

    def row(kind: str, cells: list[str]) -> Html:
        return tag("tr", *(tag(kind, cell, **style) for cell, style in zip(cells, styles, strict=True)))

    body = (row("td", [cell if isinstance(cell, Html) else shown(cell) for cell in cells]) for cells in table.rows)
    return tag("div", tag("table", tag("thead", row("th", list(table.header))), tag("tbody", *body)), class_="scroll")


def section(title: str, *children: str, note: str = "") -> Html:
    return tag("section", tag("h2", title), *([tag("p", note, class_="note")] if note else []), *children)


def side_by_side(*children: str) -> Html:
    return tag("div", *children, class_="columns")


def write_page(path: FilePath, title: str, *children: str) -> None:
    """The page runs no script and loads nothing."""
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )
    style = tag("style", Html(files(__package__).joinpath("page.css").read_text(encoding="utf-8")))
    page = tag(
        "html", tag("head", head, tag("title", title), style), tag("body", tag("h1", title), *children), lang="en"
    )
    with replacing(path) as file:
        file.write(f"<!doctype html>\n{page}\n".encode(errors="replace"))
