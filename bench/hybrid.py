"""A hybrid query, from its text to ten ids, beside LanceDB's with the same model.

Both encode each query with the real model: LanceDB's side in sentence-transformers, as its own embedding function
does. Both hold the same passage vectors, from `bench.dense_vectors`, so this measures time and not quality.
"""

import os
from pathlib import Path

import click
import torch
from sentence_transformers import SentenceTransformer

from bench.dense_vectors import FOLDER, cached_vectors, kept_index, questions, read_texts, vector_table
from bench.timing import median_ms
from buscador import Index
from buscador.cli.terminal import print_table
from buscador.dense.models import ENGLISH


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--passages", default=100_000)
@click.option("--queries", "count", default=200)
def main(corpus: Path, passages: int, count: int) -> None:
    os.environ.update(LANCE_LOG="error", LANCEDB_LOG="error")  # It would print two warnings for each query.
    import lancedb
    from lancedb.index import FTS, IvfPq

    queries = questions(count)
    vectors, _ = cached_vectors(corpus, passages, queries)
    index = Index.open(kept_index("hybrid", corpus, vectors, model=ENGLISH), device="cpu")
    ours = median_ms(lambda query: index.search(query, 10, rank="hybrid").ids, queries)

    database, name = lancedb.connect(FOLDER / "lancedb"), f"{corpus.stem}-{passages}"
    if name not in database.list_tables().tables:
        table = database.create_table(name, vector_table(read_texts(corpus, passages), vectors))
        table.create_index("text", config=FTS())
        table.create_index("vector", config=IvfPq(distance_type="cosine"))
    table = database.open_table(name)
    model = SentenceTransformer(ENGLISH, device="cpu", model_kwargs={"dtype": torch.float32})
    encoded = dict(zip(queries, model.encode(queries), strict=True))

    def lance(query: str, vector: object, flat: bool = False) -> list[str]:
        search = table.search(query_type="hybrid").vector(vector).text(query).distance_type("cosine")
        search = search.bypass_vector_index() if flat else search
        return search.select(["id"]).limit(10).to_arrow()["id"].to_pylist()

    times = {
        "buscador": ours,
        "LanceDB, IVF_PQ": median_ms(lambda query: lance(query, model.encode(query)), queries),
        "LanceDB, no vector index": median_ms(lambda query: lance(query, model.encode(query), True), queries[:30]),
        "LanceDB, IVF_PQ, without encoding": median_ms(lambda query: lance(query, encoded[query]), queries),
    }
    rows = [[name, f"{taken:.2f}", f"{taken / ours:.1f}x"] for name, taken in times.items()]
    print_table([f"{passages:,} passages", "median ms", "of ours"], rows)


if __name__ == "__main__":
    main()
