from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from buscador.cli.classify_options import (
    example_options,
    examples_of,
    other_options,
    reading_options,
    recipe_options,
    recipes_of,
    saved_model,
)
from buscador.cli.options import device_option, index_option, json_option, threads_option
from buscador.cli.scores import keep_inputs
from buscador.cli.terminal import notice, print_json, print_table, progress
from buscador.errors import InputError

if TYPE_CHECKING:
    from buscador.classify import Assessment, Classifier

_MATRIX_CLASSES = 12  # more don't fit a terminal


def _means(options: dict[str, Any]) -> dict[str, Any]:
    return {"device": options.pop("device"), "threads": options.pop("threads"), "progress": progress}


def _machine_options(command: Callable[..., None]) -> Callable[..., None]:
    return device_option(threads_option(command))


@click.group()
def command() -> None:
    """Train a text classifier, evaluate it, and label files or an index."""


@command.command()
@click.argument("source", metavar="FILE")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The file to save the classifier in.")
@example_options
@recipe_options("--model")
@other_options
@_machine_options
def train(source: str, output: str, **options: Any) -> None:
    """Train a classifier on a table, or on a folder with a subfolder for each class."""
    from dataclasses import asdict

    from buscador import classify
    from buscador.classify.classifier import check_target

    means, (recipe, *others) = _means(options), recipes_of(options) or [classify.Recipe()]
    if others:
        raise InputError("train makes one classifier: give each option once, or compare with `classify evaluate`")
    check_target(output)
    examples = examples_of(source, options)
    for line in examples.notices:
        notice(line)
    model = classify.train(examples, **means, **asdict(recipe))
    model.save(output)
    found = model.record["validation"]
    chosen = ", ".join(f"{name}={value:g}" for name, value in model.record["parameters"].items())
    click.echo(f"{output}: {recipe.name} ({chosen}), from {len(examples):,} texts of {len(model.labels)} classes")
    click.echo(
        f"On {found['texts']:,} validation texts: accuracy {found['accuracy']:.3f} "
        f"(majority class {found['majority']:.3f}); {found['below']:.1%} are below the threshold, "
        f"{model.threshold:.3f}, and " + (f"are labelled {model.other!r}" if model.other else "--other would mark them")
    )
    if found["predicted"] == 1:
        notice("It only predicts the majority class: try --balanced, other features or more examples")


@command.command()
@click.argument("source", metavar="FILE")
@click.option("--model", metavar="MODEL", help="Score this saved classifier on FILE.")
@click.option("--test", metavar="FILE", help="Train on the first FILE, and score on this one.")
@example_options
@recipe_options()
@other_options
@click.option("--folds", type=click.IntRange(2), default=4, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=10, show_default=True)
@click.option("--permutations", type=click.IntRange(0), default=0, metavar="N", help="Test against N label shuffles.")
@json_option
@click.option("--report", type=click.Path(dir_okay=False), metavar="FILE.html", help="Also write an HTML report.")
@_machine_options
def evaluate(
    source: str, model: str | None, test: str | None, as_json: bool, report: str | None, **options: Any
) -> None:
    """Score a saved classifier on FILE, or cross-validate on it.

    Repeat --features, --classifier, --encoder, --layer or --fine-tune to compare every combination.
    """
    from buscador import classify

    keep_inputs(report, [source, model, test])
    plan = _means(options) | {name: options.pop(name) for name in ("folds", "repeats", "permutations")}
    saved = saved_model(model, options) if model else None
    recipes = recipes_of(options)
    examples = examples_of(source, options, saved.record["text_fields"] if saved else ())
    tested = examples_of(test, options | {"min_examples": None}, examples.text_fields) if test else None
    assessment = classify.evaluate(examples, recipes, model=saved, test=tested, **plan)
    for line in assessment.to_dict()["notices"]:
        notice(line)
    if as_json:
        print_json(assessment.to_dict())
    else:
        _print_assessment(assessment)
    if report:
        classify.write_report(assessment, report)


def _print_assessment(assessment: "Assessment") -> None:
    from buscador.classify import report

    click.echo(f"By {assessment.method}; mean ± standard deviation.")
    tables, (result, *others) = [report.summary(assessment)], assessment.results
    if not others:
        errors = report.confusion if len(assessment.labels) <= _MATRIX_CLASSES else report.mistakes
        tables += [report.classes(result), errors(result, assessment.labels)]
    for table in tables:
        click.echo()
        print_table(table.header, table.texts())
    if not others:
        click.echo("\n" + "\n".join(report.remarks(result)))


@command.command()
@click.argument("source", metavar="[FILE]", required=False)
@click.option("--model", metavar="MODEL", required=True, help="A classifier from `classify train`.")
@index_option
@click.option("--field", metavar="NAME", help="The field to write in the index.  [default: label]")
@click.option("--overwrite", is_flag=True, help="Also replace values of that field that came with the documents.")
@click.option("--sentences", is_flag=True, help="Label each sentence.")
@click.option("-o", "--output", metavar="OUT", help="Write the labels here, as CSV or, for OUT.jsonl, JSON lines.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON lines.")
@click.option("--id-field", metavar="F", help="The column that holds ids.")
@reading_options
@click.option("--encoder", metavar="FOLDER", multiple=True, help="Where the encoder's folder is, if it has moved.")
@other_options
@_machine_options
@click.pass_context
def apply(context: click.Context, /, source: str | None, model: str, **options: Any) -> None:
    """Label a file or a folder or, without FILE, the documents of an index."""
    given = {name for name in options if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if source and given & {"path", "field", "overwrite"}:
        raise InputError("-i, --field and --overwrite are for labelling an index: give those or a FILE, not both")
    if not source and given & {"output", "as_json", "id_field", "text_fields", "format", "encoding"}:
        raise InputError("options that read or write a file need a FILE: give one, or leave them out to label an index")
    keep_inputs(options["output"], [source, model])
    classifier = saved_model(model, options)
    if source:
        _label_file(classifier, source, options)
        return
    from buscador import classify
    from buscador.index import Index

    field, how = options["field"] or "label", {name: options[name] for name in ("sentences", "overwrite")}
    written = classify.label_index(classifier, Index.open(options["path"]), field, **how, **_means(options))
    if written.kept:
        notice(f"{written.kept:,} documents keep the {field!r} that they came with: --overwrite replaces it")
    reused = ", from the index's vectors" * written.reused
    click.echo(f"{options['path']}: wrote {field!r} for {written.labelled:,} documents{reused}")


def _label_file(classifier: "Classifier", source: str, options: dict[str, Any]) -> None:
    import json
    import re
    import sys
    from contextlib import nullcontext

    from buscador.classify import label_file
    from buscador.evaluation.output import replacing
    from buscador.evaluation.tables import Table, as_csv
    from buscador.sources.options import Report

    report, output = Report(), options["output"]
    if output and output.lower().endswith((".xlsx", ".parquet", ".gz", ".tsv", ".json")):
        raise InputError(f"labels are written as CSV or JSON lines: end {output} with .csv or .jsonl")
    as_json = options["as_json"] or (output or "").lower().endswith(".jsonl")
    names = ["id", "label", "confidence", *["start", "end"] * options["sentences"], "text"]
    reading = {name: options[name] for name in ("sentences", "id_field", "text_fields", "format", "encoding")}
    found, blank = label_file(classifier, source, report=report, **reading, **_means(options)), 0
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        header = True
        while (block := list(islice(found, 4096))) or header:
            rows = [[getattr(each, name) for name in names] for each in block]
            if as_json:
                text = "".join(
                    json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n" for row in rows
                )
            else:
                # A label such as -1 is a number, and needs no guard against being read as a formula.
                for row in rows:
                    row[1] = int(row[1]) if re.fullmatch("-[1-9][0-9]{0,8}", row[1] or "") else row[1]
                text = as_csv(Table(names, rows))
            file.write((text if header or as_json else text.partition("\n")[2]).encode(errors="replace"))
            blank, header = blank + sum(each.label is None for each in block), False
    for name, why in report.skipped.items():
        notice(f"Skipped {name}: {why}")
    for why in report.failed.values():
        notice(f"Not read: {why}")
    if blank:
        notice(f"Blank texts get no label: there {'is 1' if blank == 1 else f'are {blank:,}'}")
