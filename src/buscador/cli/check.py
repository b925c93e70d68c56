from pathlib import Path

import click

from buscador.cli.options import index_option
from buscador.cli.terminal import notice


@click.command()
@index_option
def command(path: Path) -> None:
    """Verify an index's checksums and structure."""
    from buscador.indexing.check import check_index

    problems = check_index(path)
    for problem in problems:
        notice(problem)
    if problems:
        raise SystemExit(1)
    click.echo(f"{path} is sound")
