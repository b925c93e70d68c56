from __future__ import annotations

import shutil
import textwrap
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from buscador.cli.options import device_option, index_option
from buscador.cli.scores import keep_inputs
from buscador.cli.studies import several_rankings, topic_field_option
from buscador.cli.terminal import notice, printable

if TYPE_CHECKING:
    from buscador.experiments.judging import Pooled

_SHOWN_CHARACTERS = 1500
_GRADES = ["0", "1", "2", "3"]
_KEYS = "0 not relevant, 1 related, 2 relevant, 3 perfect; s skip, m more text, u undo, q quit"


@click.command(short_help="Grade the best results for your topics, to make qrels.")
@click.argument("topics")
@click.option(
    "-o", "--output", required=True, metavar="QRELS", type=click.Path(dir_okay=False), help="Made or added to."
)
@index_option
@click.option("-k", "--depth", type=click.IntRange(1), default=10, show_default=True, help="Results from each ranking.")
@several_rankings
@click.option("--run", "runs", metavar="RUN", multiple=True, help="A run to pool; repeat for more.")
@topic_field_option
@device_option
def command(topics: str, output: str, path: Path, topic_fields: list[str], device: str | None, **options: Any) -> None:
    """Pool the best results for TOPICS from several rankings, and ask for a grade for each.

    Each grade is saved at once. Run it again to go on where you stopped.
    """
    from buscador.evaluation import read_topics
    from buscador.experiments import Judgments, pool
    from buscador.index import Index

    keep_inputs(output, [topics, *options["runs"]])
    texts, judgments = read_topics(topics, topic_fields), Judgments(output)
    pools = pool(Index.open(path, device=device), texts, **options)
    waiting: deque[Pooled] = deque()
    graded: list[Pooled] = []
    position = {topic: number for number, topic in enumerate(texts, 1)}
    answer = ""
    while answer != "q":
        if not waiting:
            if (results := next(pools, None)) is None:
                break
            waiting.extend(result for result in results if (result.topic, result.id) not in judgments)
            continue
        result = waiting[0]
        heading = f"Topic {result.topic} ({position[result.topic]} of {len(texts)}, {len(waiting)} to grade)"
        click.secho("\n" + _wrapped(f"{heading}: {texts[result.topic]}"), bold=True, err=True)
        click.echo(_shown(result, whole=answer == "m"), err=True)
        answer = _ask()
        if answer in _GRADES:
            judgments.add(result.topic, result.id, int(answer))
            graded.append(waiting.popleft())
        elif answer == "s":
            waiting.popleft()
        elif answer == "u" and judgments.undo():
            waiting.appendleft(graded.pop())
        elif answer == "u":
            notice(f"There is nothing to undo here. To change an earlier grade, edit {output}.")
    notice(
        f"Graded {len(graded)} now; {output} has {len(judgments)} judgments."
        + " Run it again to go on." * (answer == "q")
    )


def _ask() -> str:
    keys = click.Choice([*_GRADES, *"smuq"], case_sensitive=False)
    try:
        return click.prompt(f"{_KEYS}\nGrade", type=keys, show_choices=False, err=True)
    except click.Abort:
        return "q"


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    return "\n".join(textwrap.fill(printable(line), width) for line in text.splitlines() if line.strip())


def _shown(result: Pooled, whole: bool) -> str:
    """The id, title and text. Of a long text, the part where the best passage starts."""
    from buscador.search.hits import Hit

    found = result.found
    if found is None:
        return f"[{printable(result.id)}] is not in the index"
    text = found.text
    if len(text) > _SHOWN_CHARACTERS and not whole:
        start = found.passage.start if isinstance(found, Hit) and found.id == found.document.id else 0
        start = min(start, len(text) - _SHOWN_CHARACTERS)
        text = "… " * bool(start) + text[start : start + _SHOWN_CHARACTERS] + " … (m shows it all)"
    return _wrapped(f"[{printable(result.id)}] {found.title}\n{text}")
