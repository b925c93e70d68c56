"""An assessment as tables, and as an HTML page."""

import numpy as np

from buscador.classify.measures import MEASURES, PER_CLASS
from buscador.classify.results import Assessment, Result
from buscador.evaluation.charts import bar_chart
from buscador.evaluation.page import Html, html_table, section, side_by_side, tag, write_page
from buscador.evaluation.tables import Cell, Table
from buscador.formats.files import FilePath

HEADINGS = {"macro_f1": "F1", "f1": "F1", "roc_auc": "ROC AUC", "pr_auc": "PR AUC"}
BASELINE = "majority class"


def summary(assessment: Assessment) -> Table:
    """A row for each recipe, and one for the baseline."""
    results = assessment.results
    extras = {"ms a text": [float(result.milliseconds) for result in results]}
    if any(result.other_share for result in results):
        extras["other"] = [result.other_share for result in results]
    if results[0].permutation:
        extras["p"] = [result.permutation["p_value"] for result in results if result.permutation]
    rows: list[list[Cell]] = [
        [
            result.name,
            *(_figure(result.mean[name], result.deviation[name]) for name in MEASURES),
            *(values[at] for values in extras.values()),
        ]
        for at, result in enumerate(results)
    ]
    rows.append([BASELINE, *map(_figure, results[0].baseline.values()), *[None] * len(extras)])
    return Table(["model", *(HEADINGS.get(name, name) for name in MEASURES), *extras], rows)


def _figure(mean: float | None, deviation: float | None = None) -> str:
    return "" if mean is None else f"{mean:.3f}" + ("" if deviation is None else f" ±{deviation:.3f}")


def classes(result: Result) -> Table:
    rows: list[list[Cell]] = [[label, *values.values()] for label, values in result.per_class.items()]
    return Table(["class", "texts", *(HEADINGS.get(name, name) for name in PER_CLASS)], rows)


def confusion(result: Result, labels: list[str]) -> Table:
    rows: list[list[Cell]] = [
        [label, *(f"{round(count, 1):.10g}" for count in row)]
        for label, row in zip(labels, result.confusion, strict=True)
        if any(row)
    ]
    return Table(["true \\ predicted", *labels], rows)


def mistakes(result: Result, labels: list[str], most: int = 10) -> Table:
    """The largest cells of the confusion matrix, off its diagonal."""
    counts = np.array(result.confusion) * (1 - np.eye(len(labels)))
    places = [divmod(int(at), len(labels)) for at in np.argsort(-counts, axis=None, kind="stable")[:most]]
    rows = [[labels[true], labels[given], f"{round(counts[true, given], 1):.10g}"] for true, given in places]
    return Table(["true", "predicted", "texts"], [row for row in rows if row[2] != "0"])


def remarks(result: Result) -> list[str]:
    lines = ["Parameters: " + ", ".join(f"{name}={value:g}" for name, value in result.parameters.items())]
    if found := result.permutation:
        verdict = "better than chance" if found["p_value"] <= 0.05 else "not significantly better than chance"
        lines.append(
            f"Permutation test: p = {found['p_value']:.4f}, {verdict}. "
            f"{found['permutations']} shuffles of the labels gave a mean accuracy of {found['chance_accuracy']:.3f}"
            + (", but it takes at least 19 to reach p = 0.05" * (found["permutations"] < 19))
        )
    return lines


def write_report(assessment: Assessment, path: FilePath) -> None:
    results, labels = assessment.results, assessment.labels
    notices = [*assessment.notices, *(notice for result in results for notice in result.notices)]
    note = "Mean ± standard deviation. All but accuracy are means over the classes, each set against the rest."
    write_page(
        path,
        "Evaluation of " + (results[0].name if len(results) == 1 else f"{len(results)} classifiers"),
        *(tag("p", line, class_="note") for line in (f"By {assessment.method}.", *notices)),
        section("Measures", html_table(summary(assessment)), note=note),
        *(_details(result, labels) for result in results),
    )


def _details(result: Result, labels: list[str]) -> Html:
    scores = sorted(((values["f1"] or 0.0, label) for label, values in result.per_class.items()), reverse=True)
    chart = bar_chart("F1 by class", "classes", "F1", {label: value for value, label in scores})
    header, rows = confusion(result, labels)
    marked = [[label, *map(_cell, row, (label == other for other in labels))] for label, *row in rows]
    return section(
        result.name,
        side_by_side(chart, tag("div", tag("h3", "Commonest mistakes"), html_table(mistakes(result, labels)))),
        tag("h3", "Classes"),
        html_table(classes(result)),
        tag("h3", "Confusion matrix"),
        html_table(Table(header, marked)),
        note=". ".join(remarks(result)) + ".",
    )


def _cell(count: Cell, right: bool) -> Html:
    return tag("span", str(count), class_="note" if count == "0" else "good" if right else "bad")
