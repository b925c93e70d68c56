from pathlib import Path

import click

from buscador.cli.options import index_option
from buscador.cli.terminal import notice


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@index_option
@click.option("--source", "sources", metavar="PATH", multiple=True, help="Remove all that came from a source.")
@click.option("--purge", is_flag=True, help="Rewrite segments now, so that no deleted text stays on disk.")
def command(ids: tuple[str, ...], path: Path, sources: tuple[str, ...], purge: bool) -> None:
    """Remove documents from an index, by id or by source."""
    from buscador.index import Index

    if not (ids or sources or purge):
        raise click.UsageError("give some ids, or --source")
    index = Index.open(path)
    for identifier in ids:
        if identifier not in index:
            notice(f"There is no document {identifier!r}" + ". For a source, use --source" * Path(identifier).exists())
    count = sum(map(index.delete_source, sources)) + (index.delete(ids) if ids else 0)
    if purge:
        index.merge()
    click.echo(f"{path}: {len(index):,} documents ({count:,} removed)")
