"""Our LangChain retriever beside LangChain's BM25Retriever: the same documents, queries and k, through `invoke`."""

import json
import tempfile
from itertools import islice
from time import perf_counter

import click
from langchain_community.retrievers import BM25Retriever
from langchain_core.documents import Document

from bench.timing import DATA
from buscador import read_topics
from buscador.cli.terminal import print_table
from buscador.integrations.langchain import BuscadorRetriever

K = 10


@click.command(help=__doc__)
@click.argument("corpus", type=click.File(encoding="utf-8"))
@click.option("--passages", default=100_000, show_default=True, help="How many lines of the JSON Lines CORPUS.")
@click.option("--queries", default=30, show_default=True, help="Of each kind.")
def main(corpus, passages: int, queries: int) -> None:
    documents = [Document(json.loads(line)["text"], id=str(n)) for n, line in enumerate(islice(corpus, passages))]
    kinds = {name: [*read_topics(DATA / "queries" / f"{name}.tsv").values()][:queries] for name in ("web", "questions")}
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        builders = {
            "buscador": lambda: BuscadorRetriever.from_documents(documents, folder, k=K, lang="en"),
            "BM25Retriever": lambda: BM25Retriever.from_documents(documents, k=K),
        }
        for name, build in builders.items():
            start = perf_counter()
            retriever = build()
            retriever.invoke("first question")
            times[name] = [perf_counter() - start]
            for texts in kinds.values():
                start = perf_counter()
                for text in texts:
                    retriever.invoke(text)
                times[name].append(1000 * (perf_counter() - start) / len(texts))
    rows = [[name, *(f"{time:.2f}" for time in own)] for name, own in times.items()]
    rows.append(["ratio", *(f"{theirs / ours:.1f}x" for ours, theirs in zip(*times.values(), strict=True))])
    print_table(["", "to the first answer, s", *(f"{name}, ms" for name in kinds)], rows)


if __name__ == "__main__":
    main()
