"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from buscador.index import Index

Command = TypeVar("Command", bound=Callable[..., Any])
RANKS = ("bm25", "tfidf", "ql", "boolean", "dense", "hybrid")


def index_path(name: str) -> Path:
    """A bare name is a folder under `indexes/`; anything else is a path."""
    is_path = name in (".", "..", "~") or "/" in name or os.sep in name
    if not name:
        raise click.BadParameter("give a name or a path", param_hint="-i")
    return Path(name).expanduser() if is_path else Path("indexes", name)


index_option = click.option(
    "-i",
    "--index",
    "path",
    metavar="INDEX",
    default="default",
    envvar="BUSCADOR_INDEX",
    callback=lambda _, __, name: index_path(name),
    help="A name under indexes/, or a path.  [default: $BUSCADOR_INDEX, else default]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads_option = click.option("--threads", type=click.IntRange(1), help="[default: the cores, up to 8]")
device_option = click.option(
    "--device", metavar="D", help="For vectors: auto, cpu, gpu, cuda:N or mps.  [default: auto]"
)
ray_option = click.option("--ray", metavar="ADDRESS", help="Work on a Ray cluster: HOST:PORT, or auto.")
shards_option = click.option(
    "--shards", type=click.IntRange(1), help="With --ray, how many actors.  [default: the nodes, or the GPUs]"
)

# Each is named after a field of SearchOptions, and is None when left out.
_RANKING = [
    click.option("--rank", type=click.Choice(RANKS, False), help="[default: hybrid with vectors, else bm25]"),
    click.option("--unit", type=click.Choice(["document", "passage"]), help="[default: document]"),
    click.option(
        "--filter",
        metavar="EXPR",
        multiple=True,
        callback=lambda _, __, given: list(given) if len(given) > 1 else given[0] if given else None,
        help='Such as "year:[2020 TO *]". Several must all hold.',
    ),
    click.option("--expand/--no-expand", default=None, help="Add the words of the best hits to the query (RM3)."),
    click.option("--rerank/--no-rerank", default=None, help="Reorder the best hits with a cross-encoder."),
    click.option("--k1", type=float, help="BM25's saturation.  [default: 1.2]"),
    click.option("--b", type=float, help="BM25's length normalisation.  [default: 0.75]"),
    click.option("--mu", type=float, help="Dirichlet smoothing of ql.  [default: 300]"),
    click.option("--sublinear/--no-sublinear", default=None, help="TF-IDF with 1 + log10(tf)."),
    click.option("--exact/--no-exact", default=None, help="Compare with every vector, however many there are."),
    click.option("--fusion", metavar="HOW", help="Hybrid: zscore, minmax, rrf or sum.  [default: zscore]"),
    click.option("--dense-weight", type=float, help="Hybrid.  [default: 0.6]"),
    click.option("--lexical-weight", type=float, help="Hybrid.  [default: 0.4]"),
    click.option("--boost-field", metavar="F", help="Hybrid: favour high values of a number or a date."),
    click.option("--boost-weight", type=float, help="Below 0, favour low values.  [default: 0.1]"),
    click.option("--rerank-depth", type=int, help="How many hits --rerank reads.  [default: 20]"),
]


def open_index(path: Path, device: str | None, ray: str | None, shards: int | None) -> "Index":
    if ray:
        from buscador.cluster import ClusterIndex

        return ClusterIndex.connect(ray, path, shards, device=device)
    if shards:
        raise click.UsageError("--shards needs --ray")
    from buscador.index import Index

    return Index.open(path, device=device)


def ranking_options(command: Command) -> Command:
    """Adds keyword arguments that `Index.search` and `Index.run` take as they are."""
    for option in reversed(_RANKING):
        command = option(command)
    return command
