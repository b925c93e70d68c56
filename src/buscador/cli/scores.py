"""The options and output that `eval` and `experiment` share."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from buscador.cli.terminal import notice, print_json, print_table
from buscador.errors import InputError

if TYPE_CHECKING:
    from buscador.evaluation import Comparison

_OPTIONS = [
    click.option(
        "-m",
        "--measure",
        "measures",
        multiple=True,
        metavar="MEASURE",
        help="Such as P@10, AP(rel=2) or nDCG@10; repeat for more.  [default: nDCG@10, AP, RR, P@10, R@100]",
    ),
    click.option("-q", "--per-query", is_flag=True, help="Print each topic's values too."),
    click.option("--intervals", is_flag=True, help="Give confidence intervals for a single run too."),
    click.option(
        "--format",
        "style",
        type=click.Choice(["table", "markdown", "csv", "latex", "json"], case_sensitive=False),
        default="table",
        help="How to print the results.",
    ),
    click.option("--json", "as_json", is_flag=True, help="The same as --format json."),
    click.option("--report", type=click.Path(dir_okay=False), metavar="FILE.html", help="Also write an HTML report."),
]


def score_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def start_quickly() -> None:
    """Scoring a small run takes less time than starting Python, and these are a quarter of that.

    Scoring needs no BLAS threads, and makes no cycles for the garbage collector to look for.
    """
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()
        atexit.register(gc.freeze)


def keep_inputs(output: str | None, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    """Refuse to write over a file that the command reads."""
    if output and os.path.isfile(output):  # noqa: PTH113
        for path in inputs:
            if path and os.path.exists(path) and os.path.samefile(path, output):  # noqa: PTH110, PTH121
                raise InputError(f"{output} is one of this command's inputs: name another file to write")


def print_scores(
    comparison: Comparison, style: str, per_query: bool, intervals: bool, extra: Mapping[str, Any] | None = None
) -> None:
    """`extra` goes into JSON only."""
    from buscador.evaluation import tables

    for message in comparison.notices:
        notice(message)
    intervals = intervals or len(comparison.runs) > 1
    if style == "json":
        print_json({**comparison.to_dict(per_query, intervals), **(extra or {})})
        return
    chosen = [tables.per_topic(comparison) if per_query else tables.means(comparison)]
    if intervals and style != "csv":
        chosen.append(tables.statistics(comparison))
    elif intervals and not per_query:
        # A CSV file holds one table, and this one has the means too.
        chosen = [tables.statistics(comparison)]
    writers = {"markdown": tables.as_markdown, "csv": tables.as_csv, "latex": tables.as_latex}
    for number, table in enumerate(chosen):
        click.echo("\n" * bool(number), nl=False)
        if style == "table":
            print_table(table.header, table.texts())
        else:
            click.echo(writers[style](table), nl=False)
