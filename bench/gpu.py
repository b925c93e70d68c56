"""The GPU beside the CPU, for results and speed: encoding, then vector search."""

import time
from pathlib import Path

import click
import numpy as np

from bench.dense_vectors import cached_vectors, kept_index, questions, read_texts
from bench.timing import median_ms
from buscador import Index, InputError
from buscador.cli.terminal import print_table
from buscador.dense.devices import encoding_device, search_device
from buscador.dense.encoder import load_encoder


def encoding(texts: list[str], devices: list[str]) -> None:
    rows, reference = [], None
    for device in devices:
        encoder = load_encoder(device=device)
        encoder.encode(texts[:100])
        started = time.perf_counter()
        vectors = encoder.encode(texts)
        rate = len(texts) / (time.perf_counter() - started)
        reference = vectors if reference is None else reference
        rows.append([device, f"{rate:,.0f}", f"{np.vecdot(vectors, reference).min():.4f}"])
    print_table(["encoding", "passages a second", "least cosine with the CPU"], rows)


def searching(path: Path, queries: np.ndarray, devices: list[str]) -> None:
    cpu, rows = Index.open(path, device="cpu"), []
    for k in (10, 1000, 3000):
        exact = [cpu.search("", k, rank="dense", vector=query, exact=True).ids for query in queries]
        for device in devices:
            index = Index.open(path, device=device)

            def search(query: np.ndarray, index: Index = index, k: int = k) -> list[str]:
                return index.search("", k, rank="dense", vector=query).ids

            same = np.mean([search(query) == ids for query, ids in zip(queries, exact, strict=True)])
            rows.append([device, str(k), f"{median_ms(search, queries):.2f}", f"{same:.0%}"])
    print_table(["search", "k", "median ms", "lists equal to the CPU's exact ones"], rows)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--passages", default=1_000_000, help="To search.")
@click.option("--encode", default=2000, help="Passages to encode.")
@click.option("--device", default="gpu", help="What to compare the CPU with.")
def main(corpus: Path, passages: int, encode: int, device: str) -> None:
    try:
        click.echo(f"encoding: {encoding_device(device)}; search: {search_device(device)}")
    except InputError as error:
        raise click.ClickException(str(error)) from error
    encoding(read_texts(corpus, encode), ["cpu", device])
    vectors, queries = cached_vectors(corpus, passages, questions(300))
    searching(kept_index("vectors", corpus, vectors, dimension=vectors.shape[1]), queries[:50], ["cpu", device])


if __name__ == "__main__":
    main()
