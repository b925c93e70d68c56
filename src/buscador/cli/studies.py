"""The options that `run`, `experiment`, `tune` and `judge` share."""

import click

from buscador.cli.options import Command, ranking_options

topic_field_option = click.option(
    "--topic-field",
    "topic_fields",
    metavar="F",
    multiple=True,
    callback=lambda _, __, given: [name for listed in given for name in listed.split(",")],
    help="A field of the topics to search with, such as title or desc; repeat to join.  [default: the title or query]",
)


def several_rankings(command: Command) -> Command:
    """The usual ranking options, but `--rank` can repeat and carry options of its own. It fills `rankings`."""
    command = ranking_options(command)
    parameters = vars(command)["__click_params__"]
    parameters[:] = [parameter for parameter in parameters if parameter.name != "rank"]
    advice = 'Such as bm25, hybrid+rerank or "bm25(k1=0.9,b=0.4)"; repeat for more.'
    return click.option("--rank", "rankings", metavar="R", multiple=True, help=advice)(command)
