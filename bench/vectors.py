"""Vector search on one thread, beside FAISS's IndexFlatIP. The vectors are those of `bench.dense_vectors`."""

from pathlib import Path

import click
import faiss
import numpy as np

from bench.dense_vectors import cached_vectors, kept_index, questions
from bench.timing import median_ms
from buscador import Index
from buscador.cli.terminal import print_table


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--passages", default=1_000_000)
@click.option("--queries", "count", default=300)
def main(corpus: Path, passages: int, count: int) -> None:
    vectors, queries = cached_vectors(corpus, passages, questions(count))
    index = Index.open(kept_index("vectors", corpus, vectors, dimension=vectors.shape[1]), device="cpu")
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    # The corpus repeats some passages, so a hit counts if it scores as well as the true k-th.
    truth = flat.search(queries, 100)[0]
    faiss.omp_set_num_threads(1)
    slow = median_ms(lambda query: flat.search(query[None], 10), queries[:50])
    rows = [["IndexFlatIP, k=10", f"{slow:.2f}", "1.0x", "1.0000"]]
    for k, exact, asked in ((10, False, queries), (100, False, queries), (10, True, queries[:20])):
        options = {"k": k, "rank": "dense", "exact": exact}
        found = np.array([index.search("", vector=query, **options).scores for query in asked])
        recall = np.mean(found >= truth[: len(asked), k - 1 : k] - 1e-6)
        taken = median_ms(lambda query, options=options: index.search("", vector=query, **options).ids, asked)
        rows.append([f"buscador, k={k}" + ", exact" * exact, f"{taken:.2f}", f"{slow / taken:.1f}x", f"{recall:.4f}"])
    print_table([f"{len(vectors):,} vectors", "median ms", "speed-up", "recall@k"], rows)


if __name__ == "__main__":
    main()
