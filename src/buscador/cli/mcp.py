from pathlib import Path
from typing import Any

import click

from buscador.cli.options import device_option, index_option, ranking_options


@click.command(short_help="Offer search and fetch tools to an MCP client, over stdio.")
@index_option
@click.option("--about", metavar="TEXT", help="What the documents are, so that a model knows when to search them.")
@ranking_options
@device_option
def command(path: Path, about: str | None, device: str | None, **options: Any) -> None:
    """Offer an index to an MCP client over standard input and output. A --filter bounds all that it can read."""
    from buscador.index import Index
    from buscador.integrations.mcp import create_server

    given = {name: value for name, value in options.items() if value is not None}
    create_server(Index.open(path, device=device), about, **given).run("stdio")
