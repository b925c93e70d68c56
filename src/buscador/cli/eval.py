import click

from buscador.cli.scores import keep_inputs, print_scores, score_options, start_quickly


@click.command(short_help="Score runs against relevance judgments.")
@click.argument("qrels")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@score_options
@click.option("--topics", metavar="FILE", help="The topics, to show their text in the report.")
def command(
    qrels: str,
    runs: tuple[str, ...],
    measures: tuple[str, ...],
    per_query: bool,
    intervals: bool,
    style: str,
    as_json: bool,
    report: str | None,
    topics: str | None,
) -> None:
    """Score each RUN against the judgments in QRELS. Further runs are tested against the first."""
    start_quickly()
    from buscador.evaluation import compare, read_topics
    from buscador.evaluation.matching import judged_topics

    keep_inputs(report, [qrels, topics, *runs])
    comparison = compare(qrels, runs, measures)
    if report:
        from buscador.evaluation.report import write_report

        write_report(
            comparison, report, judged_topics(comparison.runs[0].qrels, read_topics(topics))[0] if topics else None
        )
    print_scores(comparison, "json" if as_json else style, per_query, intervals)
