from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from buscador.cli.options import device_option, index_option, json_option, ranking_options
from buscador.cli.terminal import notice, print_json, print_table, printable

if TYPE_CHECKING:
    from buscador.search.hits import Hit


class _Query(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A query may start with a minus, as "-borrador contrato" does, and is then no option."""
        texts = [at for at, arg in enumerate(args) if arg[:1] == "-" != arg[1:2] and " " in arg]
        if texts and "--" not in args and not (texts[0] and args[texts[0] - 1] == "--filter"):
            args = [*args[: texts[0]], *args[texts[0] + 1 :], "--", args[texts[0]]]
        return super().parse_args(ctx, args)


@click.command(cls=_Query)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@index_option
@click.option("-k", type=int, default=10, show_default=True, help="How many hits.")
@click.option("--offset", type=int, help="Pass over this many hits first.")
@ranking_options
@device_option
@click.option("--explain", is_flag=True, help="Show what each word, or side, adds to a score.")
@click.option("--count", is_flag=True, help="Say exactly how many documents match.")
@click.option("--count-by", metavar="FIELD", multiple=True, help="Count the matches by a field's values.")
@json_option
def command(
    words: tuple[str, ...],
    path: Path,
    device: str | None,
    count: bool,
    count_by: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Search an index.

    TEXT may use AND, OR, NOT, parentheses, "phrases", +must, -must_not, prefix*, fuzzy~ and field:value.
    """
    from buscador.index import Index

    hits = Index.open(path, device=device).search(" ".join(words), syntax="auto", **options)
    extras: dict[str, Any] = {"total": hits.total} if count or options["rank"] == "boolean" else {}
    if count_by:
        extras["counts"] = {field: hits.counts(field) for field in count_by}
    if hits.suggestion:
        extras["suggestion"] = hits.suggestion
    if as_json:
        print_json({"hits": [hit.to_dict() for hit in hits], **extras})
    else:
        for hit in hits:
            _print_hit(hit, options["explain"])
        for field, counts in extras.get("counts", {}).items():
            click.echo()
            print_table([field, "documents"], [[str(value), f"{number:,}"] for value, number in counts.items()])
        if "total" in extras:
            click.echo(f"{hits.total:,} matching", err=not count)
    if hits.reason:
        notice(f"No hits: {hits.reason}.")
    if hits.suggestion:
        notice(f"Did you mean: {hits.suggestion}")


def _print_hit(hit: "Hit", explain: bool) -> None:
    page = f"  p. {hit.passage.page}" if hit.passage.page else ""
    title = f"  {printable(hit.title)[:80]}" if hit.title else ""
    click.echo(f"{hit.rank:>3}. {hit.score:.3f}  {click.style(printable(hit.id), bold=True)}{page}{title}")
    text, pieces, at = printable(hit.snippet), [], 0
    for start, end in hit.highlights:
        pieces += [text[at:start], click.style(text[start:end], fg="yellow", bold=True)]
        at = end
    click.echo("".join(["     ", *pieces, text[at:]]))
    if explain:
        click.secho(
            "     " + printable(" + ".join(f"{n} {share:.3f}" for n, share in hit.explanation.items())), dim=True
        )
