"""The options that the `classify` commands share, and what they stand for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from buscador.errors import InputError

if TYPE_CHECKING:
    from buscador.classify import Classifier, Examples, Recipe

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_TUNING = ("learning_rate", "batch_size", "epochs")


def _together(*options: Decorator) -> Decorator:
    def add(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _grid(_: object, __: object, given: tuple[str, ...]) -> dict[str, list[float]]:
    try:
        pairs = (each.split("=") for each in given)
        return {name.replace("-", "_"): list(map(float, values.split(","))) for name, values in pairs}
    except ValueError:
        raise click.BadParameter("write it like C=1 or C=0.1,1,10") from None


reading_options = _together(
    click.option("--text-field", "text_fields", metavar="F", multiple=True, help="A column of text; may be repeated."),
    click.option("--format", metavar="F", help="Such as csv, tsv or jsonl.  [default: from the file]"),
    click.option("--encoding", help="For files that aren't UTF-8, UTF-16 or Windows-1252."),
)
example_options = _together(
    click.option("--label-field", metavar="F", help="The column of labels.  [default: label]"),
    reading_options,
    click.option("--group", metavar="F", help="Rows that share this column's value are never split."),
    click.option("--min-examples", type=click.IntRange(1), metavar="N", help="Leave out classes with fewer rows."),
)
other_options = _together(
    click.option("--other/--no-other", default=None, help='Label texts below the confidence threshold "other".'),
    click.option("--other-label", metavar="LABEL", help="Use this label for them. Implies --other."),
    click.option("--threshold", type=float, help="Implies --other.  [default: chosen on validation data]"),
)


def recipe_options(*encoder_aliases: str) -> Decorator:
    def several(*names: str, **details: Any) -> Decorator:
        return click.option(*names, multiple=True, **details)

    return _together(
        several("--features", metavar="KIND", help="tfidf, embeddings or both.  [default: both]"),
        several("--classifier", metavar="KIND", help="svm, logistic, rbf, bayes, forest or boosting.  [default: svm]"),
        several("--encoder", *encoder_aliases, metavar="NAME", help="Any BERT: a hub name or a folder."),
        several("--layer", metavar="L", help="The encoder's layer: input, last or a number.  [default: last]"),
        click.option("--pooling", metavar="HOW", help="cls, mean or max.  [default: the model's own, else mean]"),
        click.option("--lang", metavar="CODE", help="The texts' language.  [default: detect es or en]"),
        several("--fine-tune", metavar="NAME", help="Train this transformer whole, on a GPU if there is one."),
        several("--learning-rate", type=float, help="Of --fine-tune.  [default: 5e-5]"),
        several("--batch-size", type=int, help="Of --fine-tune.  [default: 16]"),
        several("--epochs", type=int, help="Of --fine-tune.  [default: 4]"),
        click.option("--search", is_flag=True, help="Choose the classifier's parameters on validation data."),
        several("--grid", metavar="NAME=A,B", callback=_grid, help="Set a parameter, or give values to search."),
        click.option("--balanced", is_flag=True, help="Give every class the same weight, whatever its size."),
        click.option("--seed", type=int, help="For splits and training.  [default: 0]"),
    )


def _other(options: dict[str, Any], usual: str | None = None) -> dict[str, Any]:
    """Takes the options on doubtful texts out, and gives what they ask for."""
    wanted, label, threshold = (options.pop(name, None) for name in ("other", "other_label", "threshold"))
    if wanted is False:
        return {"other": None}
    asked = {} if threshold is None else {"threshold": threshold}
    return asked | ({"other": label or usual or "other"} if wanted or label or asked else {})


def recipes_of(options: dict[str, Any]) -> list["Recipe"]:
    """Every combination that the options ask for; none if none is given."""
    from dataclasses import replace

    from buscador.classify.recipe import PARAMETERS, Recipe

    grid = options["grid"] | {name: options[name] for name in _TUNING if options[name]}
    common = _other(options) | {name: options[name] for name in ("search", "balanced", "seed", "lang") if options[name]}
    chosen = {name: options[name] for name in ("features", "classifier", "encoder", "layer") if options[name]}
    chosen |= {"pooling": [options["pooling"]]} if options["pooling"] else {}
    if not (grid or common or chosen or options["fine_tune"]):
        return []
    kinds = [dict(zip(chosen, values, strict=True)) for values in product(*chosen.values())]
    if set(chosen.get("features", ())) > {"tfidf"}:
        # In a comparison, the encoder's options are for the features that use one.
        unused = ("encoder", "layer", "pooling")
        kinds = [{n: v for n, v in kind.items() if kind["features"] != "tfidf" or n not in unused} for kind in kinds]
    kinds = [*(kinds if chosen or not options["fine_tune"] else []), *({"fine_tune": n} for n in options["fine_tune"])]
    recipes = [Recipe(**kind) for at, kind in enumerate(kinds) if kind not in kinds[:at]]
    known = {name for recipe in recipes for name in PARAMETERS[recipe.kind]}
    own = [{n: v for n, v in grid.items() if n in PARAMETERS[recipe.kind] or n not in known} for recipe in recipes]
    return [replace(recipe, **common, grid=values) for recipe, values in zip(recipes, own, strict=True)]


def examples_of(source: str, options: dict[str, Any], trained: Sequence[str] = ()) -> "Examples":
    """`trained` are the text columns of the training data, which are used if this file has them."""
    from buscador.classify import read_examples

    def read(text_fields: Sequence[str]) -> "Examples":
        reading = {name: options[name] for name in ("group", "format", "encoding")}
        examples = read_examples(source, options["label_field"], text_fields, **reading)
        return examples.without_rare(options["min_examples"]) if options["min_examples"] else examples

    if trained and not options["text_fields"] and Path(source).is_file():
        with suppress(InputError):
            return read(trained)
    return read(options["text_fields"])


def saved_model(path: str, options: dict[str, Any]) -> "Classifier":
    """Takes out the options that apply to a saved classifier."""
    from buscador.classify import load

    moved, options["encoder"] = options["encoder"], ()
    model = load(path, encoder=moved[-1] if moved else None)
    vars(model).update(_other(options, model.other))
    return model
