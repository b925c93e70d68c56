"""How indexing grows with the corpus on one machine, and with the workers on Ray."""

import os
import statistics
import tempfile
from pathlib import Path

import click

from bench.loopback import is_isolated
from bench.timing import BUSCADOR, markdown, megabytes, process, seconds

CORPUS = click.Path(exists=True, path_type=Path)


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("corpora", type=CORPUS, nargs=-1, required=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Where to leave the last corpus's index.")
def size(corpora, keep):
    """`buscador index` on two threads, for each corpus."""
    rows, first = [], None
    for corpus in corpora:
        with tempfile.TemporaryDirectory() as folder:
            path = keep if keep and corpus == corpora[-1] else Path(folder)
            taken, peak = process([*BUSCADOR, "index", corpus, "-i", path, "--lang", "en", "--threads", 2])
            first = first or taken
            rows.append(
                [
                    corpus.name,
                    f"{taken:.1f} s",
                    f"{taken / first:.1f}x",
                    f"{peak:,.0f} MB",
                    f"{megabytes(path):,.0f} MB",
                ]
            )
    click.echo(markdown(["corpus", "time", "of the first", "peak memory", "on disk"], rows))


@main.command()
@click.argument("corpus", type=CORPUS)
@click.option("--passes", default=3)
def workers(corpus, passes):
    """One node and then two, each bound to a core. Run it through `python -m bench.loopback`.

    The head, which has no worker, is bound to the first node's core. Starting the cluster is not timed.
    """
    if not is_isolated():
        raise click.UsageError("run this as: python -m bench.loopback python -m bench.scale workers CORPUS")
    import ray
    from ray.cluster_utils import Cluster

    from buscador import cluster

    cores, times = sorted(os.sched_getaffinity(0))[:2], []
    os.sched_setaffinity(0, cores[:1])
    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
    try:
        for core in cores:
            os.sched_setaffinity(0, [core])
            nodes.add_node(num_cpus=1, object_store_memory=1 << 30)
            os.sched_setaffinity(0, cores)
            turns = []
            for _ in range(passes + 1):
                with tempfile.TemporaryDirectory() as folder:
                    turns.append(seconds(cluster.build, nodes.address, folder, corpus, lang="en"))
            times.append((turns[0], statistics.median(turns[1:])))
    finally:
        ray.shutdown()
        nodes.shutdown()
    rows = [
        [str(n), f"{cold:.1f} s", f"{warm:.1f} s", f"{times[0][1] / warm:.2f}x"]
        for n, (cold, warm) in enumerate(times, 1)
    ]
    click.echo(markdown(["workers", "first build", "median of the next", "speed"], rows))


if __name__ == "__main__":
    main()
