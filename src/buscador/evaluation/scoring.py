"""`evaluate`: judgments and a run in, each measure's value for each topic out."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from buscador.errors import InputError
from buscador.evaluation.hits import Hits
from buscador.evaluation.matching import examples, join, judged_names
from buscador.evaluation.measures import Measure, parse_measure
from buscador.evaluation.qrels import Qrels, read_qrels
from buscador.evaluation.run import Run
from buscador.evaluation.run_reader import read_run

DEFAULT_MEASURES = ("nDCG@10", "AP", "RR", "P@10", "R@100")
_Value = TypeVar("_Value")


class ByMeasure(dict[str, _Value]):
    """Values by each measure's usual name. Any other spelling, such as `MAP` for `AP`, finds them too."""

    def __missing__(self, measure: object) -> _Value:
        try:
            name = str(parse_measure(measure))
        except InputError:
            raise KeyError(measure) from None
        if name not in self:
            raise KeyError(measure)
        return self[name]


class Evaluation:
    """One run's scores on every judged topic. A topic that the run lacks scores 0."""

    def __init__(self, qrels: Qrels, run: Run, measures: Sequence[Measure]) -> None:
        names, notices = judged_names(qrels, run.topics)
        self.name, self.qrels, self.measures = run.name, qrels, measures
        self.run = Run.from_columns(names, run.offsets, run.ids, run.scores, run.name)
        self.topics = list(qrels)
        self.hits, self.ideal, about_ids = join(qrels, self.run, self.topics)
        self.notices = [*qrels.notices, *notices, *self._coverage(), *about_ids]
        self.values = ByMeasure({str(measure): self.score(measure) for measure in measures})
        """For each measure, an array in the order of `topics`."""
        self.mean = ByMeasure({str(measure): measure.summary(self.values[str(measure)]) for measure in measures})

    @cached_property
    def per_query(self) -> dict[str, ByMeasure[float]]:
        """Topic to measure to value."""
        rows = zip(*(values.tolist() for values in self.values.values()), strict=True)
        return {
            topic: ByMeasure(zip(self.values, row, strict=True)) for topic, row in zip(self.topics, rows, strict=True)
        }

    def score(self, measure: object) -> np.ndarray:
        """Any measure's value for each of `topics`."""
        parsed = parse_measure(measure)
        return (
            parsed.per_topic(self.hits, self.ideal)
            if parsed.is_ours
            else _by_ir_measures(parsed, self.hits, self.ideal)
        )

    def _coverage(self) -> Iterable[str]:
        if missing := [topic for topic, length in zip(self.topics, self.hits.retrieved, strict=True) if not length]:
            yield (
                f"{self.name}: {len(missing)} of {len(self.topics)} judged topics are missing from the run and count "
                f"as 0 ({examples(missing)})."
            )
        if extra := [topic for topic in self.run if topic not in self.qrels]:
            yield (
                f"{self.name}: {len(extra)} of {len(self.run)} topics have no judgments and are left out "
                f"({examples(extra)})."
            )
        if ((self.ideal.grade > 0) & (self.ideal.grade < 1)).any():
            yield "Grades between 0 and 1 count as gains, but not as relevant. To count them, write AP(rel=0.5)."

    def __repr__(self) -> str:
        return f"<Evaluation of {self.name!r} on {len(self.topics)} topics: {dict(self.mean)}>"


def parse_measures(measures: Any = None) -> list[Measure]:
    """Without repeats. One measure needs no list around it, and none means the default ones."""
    if measures is not None and (isinstance(measures, str | Measure) or not isinstance(measures, Iterable)):
        measures = [measures]
    parsed = [parse_measure(each) for listed in measures or DEFAULT_MEASURES for each in _each_measure(listed)]
    return list({str(measure): measure for measure in parsed}.values())


def _each_measure(listed: object) -> list[Any]:
    """One string may hold several, as in `AP nDCG@10` or trec_eval's `P.5,10`."""
    names: list[Any] = re.findall(r"(?:[^\s,(]|\([^)]*+\)?)++", listed) if isinstance(listed, str) else []
    for at in range(1, len(names)):
        if names[at].isdigit():
            names[at] = names[at - 1].rstrip("0123456789") + names[at]
    return names or [listed]


def evaluate(qrels: Any, run: Any, measures: Any = None) -> Evaluation:
    """Score a run. Each of `qrels` and `run` is a file, a mapping, a data frame, or ir-measures' records."""
    parsed = parse_measures(measures)
    return Evaluation(read_qrels(qrels), read_run(run), parsed)


def _by_ir_measures(measure: Measure, hits: Hits, ideal: Hits) -> np.ndarray:
    """A measure that we lack. Its run is rebuilt from the ranks, so that ties fall as they do for ours."""
    import ir_measures

    if (ideal.grade % 1).any():
        raise InputError(f"{measure} comes from ir-measures, which takes whole grades only: choose another measure")
    qrels: dict[str, dict[str, int]] = {str(topic): {} for topic in range(len(hits.retrieved))}
    unused: dict[tuple[int, float], list[str]] = {}
    for topic, rank, grade in zip(ideal.topic.tolist(), ideal.rank.tolist(), ideal.grade.tolist(), strict=True):
        qrels[str(topic)][f"j{rank}"] = int(grade)
        unused.setdefault((topic, grade), []).append(f"j{rank}")
    rankings = [[f"u{rank}" for rank in range(length)] for length in hits.retrieved.tolist()]
    for topic, rank, grade in zip(hits.topic.tolist(), hits.rank.tolist(), hits.grade.tolist(), strict=True):
        rankings[topic][rank - 1] = unused[topic, grade].pop()
    run = {
        str(topic): {name: float(len(names) - rank) for rank, name in enumerate(names)}
        for topic, names in enumerate(rankings)
        if names
    }
    values = np.zeros(len(rankings))
    try:
        theirs = ir_measures.measures.registry[measure.family](**measure.parameters)
        for metric in ir_measures.iter_calc([theirs], qrels, run):
            values[int(metric.query_id)] = metric.value
    except Exception as error:  # Its providers fail with many types, assertions among them.
        raise InputError(f"ir-measures can't compute {measure}: {' '.join(str(error).split())}") from error
    return values
