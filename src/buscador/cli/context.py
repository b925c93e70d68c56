from pathlib import Path
from typing import Any

import click

from buscador.cli.options import device_option, index_option, json_option, ranking_options
from buscador.cli.terminal import notice, print_json, printable


@click.command(short_help="Print numbered passages for a prompt, within a budget of tokens.")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@index_option
@click.option("--also", metavar="TEXT", multiple=True, help="Another phrasing of the question; repeat for more.")
@click.option("--budget", type=int, help="The most tokens, by an estimate that errs high.  [default: 2000]")
@click.option("-k", type=int, help="The most passages.  [default: 10]")
@click.option("--widen", is_flag=True, help="Add the rest of each passage's section.")
@click.option("--diversity", type=float, help="From 0, the ranking's order, to 1.  [default: 0.25]")
@click.option("--syntax", is_flag=True, help="Read the question as query syntax, not as plain words.")
@ranking_options
@device_option
@json_option
def command(
    words: tuple[str, ...], also: tuple[str, ...], path: Path, device: str | None, as_json: bool, **options: Any
) -> None:
    """Print the passages that best answer TEXT, each with its number, source, page and offsets."""
    from buscador.index import Index

    given = {name: value for name, value in options.items() if value is not None}
    context = Index.open(path, device=device).context([" ".join(words), *also], **given)
    if as_json:
        print_json(context.to_dict())
    elif context.passages:
        click.echo("\n".join(map(printable, context.text.splitlines())))
    if not context.passages:
        notice("No passages: nothing matches, or the budget is too small for a passage's label.")


command.params = [parameter for parameter in command.params if parameter.name != "unit"]
