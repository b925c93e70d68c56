"""nDCG@10 of some rankings on five public collections, beside bm25s with a Snowball stemmer and stop words."""

import tempfile

import bm25s
import click
import Stemmer

from bench.timing import DATA
from buscador import evaluate
from buscador.cli.terminal import print_table, progress
from buscador.experiments import Collection, find_collection, run_experiment
from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.sources.reading import read_files

LANGUAGES = {
    "cranfield": "english",
    "cisi": "english",
    "vaswani": "english",
    "scifact": "english",
    "xquad-es": "spanish",
}
MEASURE = "nDCG@10"


def bm25s_run(collection: Collection, language: str) -> dict[str, dict[str, float]]:
    """bm25s gets the same titles and texts, and is told the language, which buscador has to find."""
    documents = [
        row
        for source in collection.documents
        for batch in read_files(source, list_files(source).files, ReadOptions(), Report())
        for row in batch.select(["id", "title", "text"]).to_pylist()
    ]
    analysis = {"stopwords": language, "stemmer": Stemmer.Stemmer(language), "show_progress": False}
    retriever = bm25s.BM25()
    retriever.index(
        bm25s.tokenize([f"{row['title'] or ''} {row['text']}" for row in documents], **analysis), show_progress=False
    )
    found, scores = retriever.retrieve(
        bm25s.tokenize(list(collection.topics.values()), **analysis), k=100, show_progress=False
    )
    return {
        topic: {documents[at]["id"]: score for at, score in zip(places, values, strict=True)}
        for topic, places, values in zip(collection.topics, found.tolist(), scores.tolist(), strict=True)
    }


@click.command(help=__doc__)
@click.option(
    "--rank", "rankings", multiple=True, default=["bm25", "bm25+expand", "tfidf", "ql"], help="As in experiment."
)
@click.option("--collection", "names", multiple=True, type=click.Choice(list(LANGUAGES)), default=list(LANGUAGES))
@click.option("--model", help="The encoder, for dense and hybrid.")
@click.option("--keep", is_flag=True, help="Keep the indexes in the cache folder, so as not to encode again.")
def main(rankings: tuple[str, ...], names: tuple[str, ...], model: str | None, keep: bool) -> None:
    rows: dict[str, list[float]] = {name: [] for name in ("bm25s", *rankings)}
    for name in names:
        collection = find_collection(DATA / name)
        peer = evaluate(collection.qrels, bm25s_run(collection, LANGUAGES[name]), MEASURE)
        rows["bm25s"].append(peer.mean[MEASURE])
        with tempfile.TemporaryDirectory() as folder:
            options = {"index": None if keep else folder, "building": {"model": model}, "progress": progress}
            experiment = run_experiment(collection, rankings, MEASURE, k=100, **options)
        for run in experiment.comparison.runs:
            rows[run.name].append(run.mean[MEASURE])
    table = [
        [name, *(f"{value:.4f}" for value in (*values, sum(values) / len(values)))] for name, values in rows.items()
    ]
    print_table([MEASURE, *names, "mean"], table)


if __name__ == "__main__":
    main()
