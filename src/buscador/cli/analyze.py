from pathlib import Path

import click
from click.core import ParameterSource

from buscador.cli.options import index_option, json_option
from buscador.cli.terminal import print_json, print_table


@click.command()
@click.argument("text", metavar="TEXT", nargs=-1, required=True)
@index_option
@click.option("--lang", metavar="CODE", help="[default: the index's languages, else detect es or en]")
@json_option
@click.pass_context
def command(context: click.Context, text: tuple[str, ...], path: Path, lang: str | None, as_json: bool) -> None:
    """Show the terms that a text becomes."""
    from buscador.search.inspection import analyze
    from buscador.storage.manifest import exists, read_manifest
    from buscador.text.analysis import language_codes

    if not lang and (exists(path) or context.get_parameter_source("path") == ParameterSource.COMMANDLINE):
        lang = ",".join(read_manifest(path).settings["languages"])
    words = analyze(" ".join(text), language_codes(lang))
    if as_json:
        return print_json({"words": words})
    rows = [[w["word"], w["form"], "(stop word)" if w["stop"] else w["term"], w["language"]] for w in words]
    print_table(["word", "form", "term", "language"], rows)
