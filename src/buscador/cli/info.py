from pathlib import Path
from typing import Any

import click

from buscador.cli.options import index_option, json_option
from buscador.cli.terminal import print_json, print_table


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@index_option
@click.option("--term", "terms", metavar="WORD", multiple=True, help="The same as WORD.")
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, help="How many postings to list.")
@json_option
def command(words: tuple[str, ...], terms: tuple[str, ...], path: Path, limit: int, as_json: bool) -> None:
    """Show an index's sizes and settings, or a word's postings."""
    from buscador.index import Index

    index = Index.open(path)
    if not words + terms:
        info = index.info()
        return print_json(info) if as_json else print_table(["index", info.pop("path")], _rows(info))
    found = index.postings(" ".join(words + terms), limit)
    if as_json:
        return print_json({"terms": found})
    rows = []
    for each in found:
        postings = [f"{identifier}:{tf}" for identifier, tf in each["postings"].items()]
        rows.append([each["term"], each["language"], str(each["df"]), " ".join(postings) + " …" * (each["df"] > limit)])
    print_table(["term", "language", "df", "postings (id:tf)"], rows)


def _rows(info: dict[str, Any]) -> list[list[str]]:
    return [[name.replace("_", " "), _shown(value)] for name, value in info.items()]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {_shown(item)}" for name, item in value.items()]
    if isinstance(value, list):
        return "; ".join(map(str, value)) or "none"
    return f"{value:,}" if type(value) is int else "none" if value is None else str(value)
