"""The HTML report of a comparison."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from buscador.evaluation import tables
from buscador.evaluation.charts import bar_chart, line_chart
from buscador.evaluation.comparison import Comparison
from buscador.evaluation.formulas import RECALL_LEVELS
from buscador.evaluation.page import Html, html_table, section, side_by_side, tag, write_page
from buscador.evaluation.scoring import Evaluation
from buscador.formats.files import FilePath

_SHOWN_RANKS = 10
_GAIN_RANKS = range(1, 21)


def write_report(
    comparison: Comparison,
    path: FilePath,
    topics: Mapping[str, str] | None = None,
    describe: Callable[[str], str] | None = None,
    record: Mapping[str, Any] | None = None,
) -> None:
    """`topics` gives each topic's text, `describe` a few words for a document's id, and `record` how it was made."""
    runs, measure = comparison.runs, next(iter(comparison.measures))
    baseline = runs[0]
    against = f" Differences and tests are against {baseline.name}, with Holm's correction." * (len(runs) > 1)
    sections = [
        tag("p", f"{len(baseline.topics)} judged topics, {len(baseline.ideal.grade)} judgments.", class_="note"),
        *(tag("p", notice, class_="note") for notice in comparison.notices),
        section("Means", html_table(tables.means(comparison))),
        section("Statistics", html_table(tables.statistics(comparison)), note="Intervals are Student's." + against),
        section("Curves", side_by_side(*_curves(runs))),
        section(f"{measure} by topic", side_by_side(*_bars(runs, measure))),
        section(
            "Rankings",
            *(_topic(runs, topic, measure, (topics or {}).get(topic, ""), describe) for topic in baseline.topics),
            note=f"Each topic with its {measure}. Open one for its first {_SHOWN_RANKS} documents and their grades.",
        ),
    ]
    if record:
        sections.append(section("How to repeat this", tag("pre", json.dumps(record, indent=2, ensure_ascii=False))))
    write_page(path, "Evaluation of " + ", ".join(run.name for run in runs), *sections)


def _curves(runs: list[Evaluation]) -> list[Html]:
    precision = {run.name: [run.score(f"IPrec@{level}").mean() for level in RECALL_LEVELS] for run in runs}
    gain = {run.name: [run.score(f"DCG@{rank}").mean() for rank in _GAIN_RANKS] for run in runs}
    gain["ideal DCG"] = [runs[0].score(f"IDCG@{rank}").mean() for rank in _GAIN_RANKS]
    return [
        line_chart("Precision and recall", "recall", "interpolated precision", RECALL_LEVELS, precision),
        line_chart("DCG against ideal DCG", "rank", "mean DCG", _GAIN_RANKS, gain),
    ]


def _bars(runs: list[Evaluation], measure: str) -> list[Html]:
    """Each run's differences from the baseline, or a lone run's values."""
    baseline, *others = runs
    series = {f"{run.name} minus {baseline.name}": run.values[measure] - baseline.values[measure] for run in others}
    return [
        bar_chart(
            title, "topics", measure, {baseline.topics[at]: values[at] for at in np.argsort(-values, kind="stable")}
        )
        for title, values in (series or {baseline.name: baseline.values[measure]}).items()
    ]


def _topic(runs: list[Evaluation], topic: str, measure: str, text: str, describe: Callable[[str], str] | None) -> Html:
    grades = runs[0].qrels[topic]

    def graded(grade: float | None) -> Html:
        if grade is None:
            return tag("span", "unjudged", class_="soft")
        return tag("span", f"{grade:g}", class_="good" if grade > 0 else "bad")

    def named(document: str) -> str:
        return tag("div", document, tag("small", describe(document))) if describe else document

    def ranking(run: Evaluation) -> Html:
        top = run.run.top(topic, _SHOWN_RANKS) if topic in run.run else {}
        rows: list[list[tables.Cell]] = [
            [rank, named(document), graded(run.qrels.grade(topic, document)), score]
            for rank, (document, score) in enumerate(top.items(), 1)
        ]
        table = tables.Table(["rank", "document", "grade", "score"], rows)
        missed = [f"{document} ({grades[document]:g})" for document in best if document not in top]
        more = f" and {len(missed) - _SHOWN_RANKS} more" * (len(missed) > _SHOWN_RANKS)
        below = [tag("p", f"Relevant, not shown: {', '.join(missed[:_SHOWN_RANKS])}{more}", class_="note")] * bool(
            missed
        )
        return tag("div", tag("h3", run.name), html_table(table), *below)

    best = sorted((document for document, grade in grades.items() if grade > 0), key=lambda name: -grades[name])
    values = " · ".join(f"{run.name} {run.per_query[topic][measure]:.4f}" for run in runs)
    summary = tag(
        "summary", tag("span", values, class_="note"), tag("b", topic), " " + text[:160] + "…" * (len(text) > 160)
    )
    return tag("details", summary, side_by_side(*map(ranking, runs)))
