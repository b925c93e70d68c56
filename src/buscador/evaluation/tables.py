"""A comparison as tables, and a table as Markdown, CSV or LaTeX. A cell that is a string is always kept as text."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from buscador.evaluation.comparison import Comparison, Contrast

Cell = str | float | None
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def numeric(self) -> list[bool]:
        """For each column, whether it has no text."""
        return [not any(isinstance(row[at], str) for row in self.rows) for at in range(len(self.header))]

    def texts(self) -> list[list[str]]:
        """The rows, each cell on one line and numbers to four decimals."""
        return [[shown(cell) for cell in row] for row in self.rows]


def shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:z.4f}"
    return "" if cell is None else re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(cell))


def means(comparison: Comparison) -> Table:
    return Table(["run", *comparison.measures], [[run.name, *run.mean.values()] for run in comparison.runs])


def per_topic(comparison: Comparison) -> Table:
    """Each topic's values, and then the means as the topic `all`."""
    counts = [measure.is_count for measure in comparison.measures.values()]
    rows: list[list[Cell]] = [
        [
            topic,
            run.name,
            *(
                int(value) if count else value
                for value, count in zip(run.per_query[topic].values(), counts, strict=True)
            ),
        ]
        for topic in comparison.runs[0].topics
        for run in comparison.runs
    ]
    return Table(["topic", "run", *comparison.measures], rows + [["all", *row] for row in means(comparison).rows])


def statistics(comparison: Comparison) -> Table:
    """Each mean with its interval and, where there is a baseline, with its contrast."""
    header = ["measure", "run", "mean", "95% low", "95% high"]
    if len(comparison.runs) > 1:
        header += ["difference", "wins", "ties", "losses", "p (t)", "p (randomisation)"]
    rows: list[list[Cell]] = [
        [
            name,
            run.name,
            run.mean[name],
            *comparison.intervals[run.name].get(name, [None, None]),
            *comparison.contrasts[run.name].get(name, [None] * len(Contrast._fields)),
        ]
        for name in comparison.measures
        for run in comparison.runs
    ]
    return Table(header, [row[: len(header)] for row in rows])


def as_markdown(table: Table) -> str:
    def escaped(cell: Cell) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)", r"\\\g<0>", shown(cell))

    rule = ["---:" if numeric else "---" for numeric in table.numeric()]
    lines = [list(map(escaped, table.header)), rule, *(list(map(escaped, row)) for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_csv(table: Table) -> str:
    """Numbers keep every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import csv

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [re.sub(r"(^|;)(?=\s*[-=+@])", r"\1'", shown(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in (table.header, *table.rows)
    )
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `tabular` that needs the booktabs package."""
    escapes = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in (table.header, *table.texts())
    )
    columns = "".join("r" if numeric else "l" for numeric in table.numeric())
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
