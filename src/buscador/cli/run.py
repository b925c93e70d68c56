import sys
from pathlib import Path
from typing import Any

import click

from buscador.cli.options import (
    device_option,
    index_option,
    open_index,
    ranking_options,
    ray_option,
    shards_option,
    threads_option,
)
from buscador.cli.scores import keep_inputs
from buscador.cli.studies import topic_field_option
from buscador.cli.terminal import notice, progress


@click.command(short_help="Search for every topic of a file, and write a TREC run.")
@click.argument("topics")
@index_option
@click.option("-k", default=1000, show_default=True, help="Hits for each topic.")
@ranking_options
@click.option("--syntax", is_flag=True, help="Read the topics as query syntax, not as plain words.")
@topic_field_option
@click.option("--by-position", is_flag=True, help="Number the topics 1, 2, 3... whatever their own ids.")
@click.option("--name", help="The run's tag.  [default: the ranking]")
@click.option("-o", "--output", metavar="RUN", help="TREC text, or .gz, .json or .parquet.  [default: standard output]")
@threads_option
@device_option
@ray_option
@shards_option
def command(
    topics: str,
    path: Path,
    topic_fields: list[str],
    by_position: bool,
    name: str | None,
    output: str | None,
    device: str | None,
    ray: str | None,
    shards: int | None,
    **options: Any,
) -> None:
    """Search for each of TOPICS: TSV, CSV, JSON Lines, TREC SGML or XML, or SMART."""
    from buscador.evaluation import read_topics
    from buscador.evaluation.matching import examples
    from buscador.evaluation.run_writer import write_trec

    keep_inputs(output, [topics])
    texts, index = read_topics(topics, topic_fields), open_index(path, device, ray, shards)
    if by_position:
        texts = {str(number): text for number, text in enumerate(texts.values(), 1)}
    with progress("Searching", len(texts)) as advance:
        run = index.run(texts, advance=advance, **options)
    run = run.named(name or run.name + "".join(f"+{switch}" for switch in ("expand", "rerank") if options[switch]))
    if empty := [topic for topic, start, end in zip(run, run.offsets, run.offsets[1:], strict=False) if start == end]:
        notice(f"{len(empty)} of {len(run)} topics have no hits ({examples(empty)}).")
    if output in (None, "-"):
        write_trec(run, sys.stdout.buffer)
    else:
        run.write(str(output))
        notice(f"Wrote {len(run.scores):,} hits for {len(run):,} topics to {output}.")
