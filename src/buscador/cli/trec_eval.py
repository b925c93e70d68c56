import click

from buscador.cli.scores import start_quickly
from buscador.cli.terminal import notice


@click.command(short_help="Score a run with trec_eval's options and output.")
@click.argument("qrels")
@click.argument("run")
@click.option("-q", "--query_eval_wanted", "per_topic", is_flag=True, help="Print each topic's values too.")
@click.option("-c", "--complete_rel_info_wanted", "complete", is_flag=True, help="Count a missing topic as 0.")
@click.option("-m", "--measure", "measures", multiple=True, help="Such as map, P.5,10, official or all_trec.")
@click.option("-l", "--level_for_rel", "level", type=click.IntRange(0), default=1, help="The lowest relevant grade.")
@click.option(
    "-M", "--Max_retrieved_per_topic", "depth", type=click.IntRange(1, 1 << 62), help="Cut each ranking here."
)
@click.option("-J", "--Judged_docs_only", "judged_only", is_flag=True, help="Drop unjudged documents first.")
@click.option("-n", "--nosummary", is_flag=True, help="Leave out the summary over all topics.")
def command(
    qrels: str,
    run: str,
    per_topic: bool,
    complete: bool,
    measures: tuple[str, ...],
    level: int,
    depth: int | None,
    judged_only: bool,
    nosummary: bool,
) -> None:
    """A drop-in for trec_eval 10.0. It leaves out G, binG, Rndcg, ndcg_rel and relstring."""
    start_quickly()
    from buscador.evaluation import read_qrels, read_run
    from buscador.evaluation.trec_eval import Selection, trec_eval

    selection = Selection(measures, level)
    lines, notices = trec_eval(
        read_qrels(qrels),
        read_run(run),
        selection,
        per_topic=per_topic,
        summary=not nosummary,
        complete=complete,
        depth=depth,
        judged_only=judged_only,
    )
    for message in notices:
        notice(message)
    click.echo("".join(f"{line}\n" for line in lines), nl=False)
