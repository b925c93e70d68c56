from typing import Any

import click

from buscador.cli.options import device_option, index_path, threads_option
from buscador.cli.scores import keep_inputs, print_scores, score_options
from buscador.cli.studies import several_rankings, topic_field_option
from buscador.cli.terminal import notice, progress

_FINDING = ("documents", "topics", "qrels", "split", "topic_fields")
_BUILDING = ("lang", "model", "id_field", "text_fields", "chunking", "passage_size", "passage_overlap")


@click.command(short_help="Index a test collection, run rankings on it and compare them.")
@click.argument("folder", metavar="DIR")
@several_rankings
@click.option("-k", default=1000, show_default=True, help="Hits for each topic.")
@score_options
@click.option("-o", "--output", type=click.Path(file_okay=False), help="A folder for the runs, qrels and record.")
@click.option("--documents", multiple=True, type=click.Path(exists=True), help="Their file or folder, if not found.")
@click.option("--topics", metavar="FILE", help="The topics, if they aren't found.")
@click.option("--qrels", metavar="FILE", help="The judgments, if they aren't found.")
@click.option("--split", metavar="NAME", help="Which of several qrels to use.  [default: test]")
@topic_field_option
@click.option("--lang", metavar="CODE", help="The documents' language.  [default: found for each]")
@click.option("--model", metavar="NAME", help="The encoder, for dense and hybrid.")
@click.option("--id-field", metavar="F", help="The field that holds a document's id.")
@click.option("--text-field", "text_fields", metavar="F", multiple=True, help="A field of the documents to search.")
@click.option("--chunking", metavar="HOW", help="How passages are cut, as in `buscador index`.")
@click.option("--passage-size", type=int, help="As in `buscador index`.")
@click.option("--passage-overlap", type=int, help="As in `buscador index`.")
@click.option("-i", "--index", metavar="INDEX", help="Where to keep the index.  [default: in the cache folder]")
@threads_option
@device_option
def command(
    folder: str,
    index: str | None,
    per_query: bool,
    intervals: bool,
    style: str,
    as_json: bool,
    report: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """Find the documents, topics and judgments in DIR, and compare rankings on them: by default bm25, tfidf and ql.

    The first ranking is the baseline. Nothing is written in DIR.
    """
    from buscador.experiments import find_collection, run_experiment

    collection = find_collection(folder, **{name: options.pop(name) for name in _FINDING})
    keep_inputs(report, [collection.topics_path, collection.qrels_path, *collection.documents])
    building = {name: options.pop(name) for name in _BUILDING}
    path = None if index is None else index_path(index)
    experiment = run_experiment(collection, index=path, building=building, progress=progress, **options)
    # Files come first, since a reader such as `head` may close standard output.
    record = experiment.save(output) if output else experiment.save_record()
    if report:
        experiment.write_report(report)
    print_scores(
        experiment.comparison, "json" if as_json else style, per_query, intervals, {"record": experiment.record}
    )
    notice(f"What it takes to repeat this is in {record}.")
