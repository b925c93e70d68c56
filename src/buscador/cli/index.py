import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from buscador.cli.options import device_option, index_option, ray_option, threads_option
from buscador.cli.terminal import notice, progress
from buscador.errors import InputError


def _declared(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    if not all(":" in each for each in given):
        raise click.BadParameter("write NAME:TYPE, such as year:int")
    return {name: kind for name, _, kind in (each.rpartition(":") for each in given)}


@click.command()
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@index_option
@click.option("--lang", metavar="CODE", help="A language, or candidates such as es,en,fr.  [default: detect es or en]")
@click.option("--format", metavar="F", help="Such as jsonl, csv, trec or smart.  [default: from each file]")
@click.option("--id-field", metavar="F", help="The column that holds ids.")
@click.option("--text-field", "text_fields", metavar="F", multiple=True, help="A column to search; may be repeated.")
@click.option("--title-field", metavar="F", help="The column that holds titles.")
@click.option("--id-prefix", metavar="TEXT", help="Put before the ids of these sources.")
@click.option("--encoding", help="For files that aren't UTF-8, UTF-16 or Windows-1252.")
@click.option("--field", "fields", metavar="NAME:TYPE", multiple=True, callback=_declared, help="Set a field's type.")
@click.option("--chunking", metavar="HOW", help="Passages: fixed, window, sentence or topic.  [default: sentence]")
@click.option("--passage-size", type=int, help="In words, or in the model's tokens.")
@click.option("--passage-overlap", type=int)
@click.option("--dense/--no-dense", default=None, help="Add vectors, for dense and hybrid search.")
@click.option("--model", metavar="NAME", help="The encoder: a hub name or a folder. Implies --dense.")
@click.option("--revision", help="The encoder's branch, tag or commit.  [default: the latest]")
@click.option("--layer", type=int, help="Take vectors from this layer of the encoder.  [default: the last]")
@click.option("--pooling", metavar="HOW", help="cls, mean or max.  [default: the model's own, else mean]")
@click.option("--query-prefix", metavar="TEXT", help="[default: the model's own]")
@click.option("--passage-prefix", metavar="TEXT", help="[default: the model's own]")
@click.option("--precision", metavar="P", help="float32 runs the encoder in sentence-transformers.  [default: auto]")
@click.option("--metric", metavar="M", help="cosine, ip or l2.  [default: the model's own]")
@click.option("--dimension", type=int, help="Keep the documents' own `vector` fields, of this size, with no model.")
@click.option("--reranker", metavar="NAME", help="The cross-encoder that --rerank uses on this index.")
@device_option
@threads_option
@ray_option
@click.option("--rebuild", is_flag=True, help="Build everything again, which lets settings change.")
@click.option("--drop-empty", is_flag=True, help="Remove the documents of a source that has become empty.")
def command(sources: tuple[Path, ...], path: Path, ray: str | None, **options: Any) -> None:
    """Index files and folders, or bring them up to date.

    SOURCE is a file, a folder, or - for standard input.
    """
    from buscador.index import Index
    from buscador.storage.manifest import read_manifest

    started = time.perf_counter()
    build: Callable[..., Any] = Index.build
    if ray:
        from buscador import cluster

        build = partial(cluster.build, ray)
    with progress("Indexing") as advance:
        summary = build(path, sources, advance=advance, **options)
    dense = read_manifest(path).settings["dense"]
    if dense and dense["revision"] and not ray and (summary.added or summary.replaced or options["dense"]):
        from buscador.dense.devices import encoding_device

        notice("Vectors are from {}, on {} ({}).".format(dense["model"], *encoding_device(options["device"])))
    for line in summary.notices:
        notice(line)
    for name, why in summary.skipped.items():
        notice(f"Skipped {name}: {why}")
    for name, why in summary.failed.items():
        notice(f"Not read, and left as it was: {why if name in why else f'{name}: {why}'}")
    changes = f"{summary.added:,} added, {summary.replaced:,} replaced, {summary.removed:,} removed"
    unchanged = f", {summary.unchanged_files:,} files unchanged" if summary.unchanged_files else ""
    click.echo(
        f"{path}: {summary.documents:,} documents ({changes}{unchanged}) in {time.perf_counter() - started:.1f} s"
    )
    if summary.missing:
        raise InputError(
            f"{', '.join(summary.missing)} is missing, and what was indexed from it stays: "
            "put it back, or remove it with `buscador delete --source`"
        )
