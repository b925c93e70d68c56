from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from buscador.cli.options import device_option, index_option, json_option, ranking_options, threads_option
from buscador.cli.studies import topic_field_option
from buscador.cli.terminal import notice, print_json, print_table, progress


def _grid(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[Any]]:
    import json

    try:
        pairs = (each.split("=") for each in given)
        return {name.replace("-", "_"): json.loads(f"[{values.lower()}]") for name, values in pairs}
    except ValueError:
        raise click.BadParameter("write it like k1=0.9,1.2 or expand=false,true") from None


@click.command(short_help="Choose k1, b, expansion and fusion weights by cross-validation.")
@click.argument("topics")
@click.argument("qrels")
@index_option
@ranking_options
@click.option("-m", "--measure", default="nDCG@10", show_default=True, help="What to make highest.")
@click.option("--folds", default=5, show_default=True, help="Into how many parts to split the topics.")
@click.option("--grid", multiple=True, metavar="OPTION=A,B", callback=_grid, help="Try only these; repeat for more.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the split into folds.")
@click.option("--save", is_flag=True, help="Make the result the index's default.")
@topic_field_option
@json_option
@threads_option
@device_option
def command(
    topics: str,
    qrels: str,
    path: Path,
    save: bool,
    topic_fields: list[str],
    as_json: bool,
    device: str | None,
    **options: Any,
) -> None:
    """Tune a ranking on TOPICS and QRELS, and report its score on held-out topics. Options that you give stay fixed."""
    from buscador.evaluation import read_topics
    from buscador.experiments import tune
    from buscador.index import Index

    index = Index.open(path, device=device)
    result = tune(index, read_topics(topics, topic_fields), qrels, progress=progress, **options)
    for message in result.notices:
        notice(message)
    if save:
        # The ranking becomes the default only if it was named, so that vectors added later still make it hybrid.
        index.set_defaults(**{**result.options, "rank": options["rank"] or index.info()["defaults"].get("rank")})
        notice(f"Saved as the defaults of {path}.")
    if as_json:
        print_json(asdict(result))
    else:
        click.echo("Best options: " + ", ".join(f"{name}={value}" for name, value in result.options.items()) + "\n")
        rows = [
            ["untuned", f"{result.baseline:.4f}", ""],
            [f"tuned, held out ({len(result.folds)} folds)", f"{result.held_out:.4f}", f"{result.p_randomisation:.4f}"],
            ["tuned, on its own topics", f"{result.fitted:.4f}", ""],
        ]
        print_table([f"{result.topics} topics", result.measure, "p (randomisation)"], rows)
    if result.held_out <= result.baseline:
        notice("Tuning did not help on held-out topics: the untuned options are the safer choice.")
