"""nDCG@10 of dense, hybrid and reranked search on five public collections, each with its language's default model."""

import random

import click

from bench.dense_vectors import FOLDER
from bench.timing import DATA
from buscador import Index, evaluate
from buscador.cli.terminal import progress
from buscador.evaluation import read_topics
from buscador.experiments import find_collection
from buscador.experiments.rankings import parse_rankings

LANGUAGES = {"xquad-es": "es", "cranfield": "en", "cisi": "en", "vaswani": "en", "scifact": "en"}


@click.command(help=__doc__)
@click.option("--rank", "rankings", multiple=True, default=["bm25", "dense", "hybrid"], help="As in experiment.")
@click.option("--collection", "names", multiple=True, type=click.Choice(list(LANGUAGES)), default=list(LANGUAGES))
@click.option("--precision", default="auto", help="float32 for the reference.")
@click.option("--detect", is_flag=True, help="Name no language, and so use the multilingual model throughout.")
@click.option("--sample", type=int, help="Use only this many topics of each collection, drawn with seed 0.")
def main(rankings: tuple[str, ...], names: tuple[str, ...], precision: str, detect: bool, sample: int | None) -> None:
    for name in names:
        collection, lang = find_collection(DATA / name), None if detect else LANGUAGES[name]
        path = FOLDER / f"{name}-{lang or 'detected'}-{precision}"
        with progress(name) as advance:
            Index.build(path, collection.documents, lang=lang, precision=precision, advance=advance)
        index, chosen = Index.open(path), list(collection.topics)
        chosen = random.Random(0).sample(chosen, min(sample or len(chosen), len(chosen)))
        wordings = {name: collection.topics}
        if (english := DATA / name / "english" / "queries.jsonl").exists():
            wordings[f"{name}, asked in English"] = read_topics(english)
        for label, topics in wordings.items():
            for ranking, options in parse_rankings(rankings, {}).items():
                run = index.run({topic: topics[topic] for topic in chosen}, 10, **options)
                score = evaluate({topic: collection.qrels[topic] for topic in chosen}, run, "nDCG@10").mean["nDCG@10"]
                click.echo(f"{label}\t{len(chosen)} topics\t{ranking}\t{score:.4f}")


if __name__ == "__main__":
    main()
