"""Several runs on the same judgments, each set against the first."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from buscador.errors import InputError
from buscador.evaluation.measures import GEOMETRIC_FLOOR, Measure
from buscador.evaluation.qrels import read_qrels
from buscador.evaluation.run_reader import read_run
from buscador.evaluation.scoring import Evaluation, parse_measures


class Contrast(NamedTuple):
    """A run against the baseline on one measure. Both p-values have Holm's correction for the number of runs."""

    difference: float
    wins: int
    ties: int
    losses: int
    p_t_test: float
    p_randomisation: float


class Comparison:
    """The first of `runs` is the baseline. Statistics are computed on first use, since scipy is slow to import."""

    def __init__(self, runs: Sequence[Evaluation]) -> None:
        self.runs = list(runs)
        self.measures = {str(measure): measure for measure in runs[0].measures}
        self.notices = list(dict.fromkeys(notice for run in runs for notice in run.notices))

    def __getitem__(self, name: str) -> Evaluation:
        return {run.name: run for run in self.runs}[name]

    @cached_property
    def intervals(self) -> dict[str, dict[str, tuple[float, float]]]:
        """Run to measure to the 95% interval of its mean."""
        from buscador.evaluation.significance import interval

        found: dict[str, dict[str, tuple[float, float]]] = {run.name: {} for run in self.runs}
        for run in self.runs:
            for name, measure in self.measures.items():
                if not measure.is_count and (ends := interval(_averaged(measure, run))):
                    low, high = np.exp(ends).tolist() if measure.is_geometric else ends
                    found[run.name][name] = low, high
        return found

    @cached_property
    def contrasts(self) -> dict[str, dict[str, Contrast]]:
        """Run to measure to its contrast with the baseline."""
        from buscador.evaluation.significance import TIE, holm, randomisation_test, t_test

        baseline, *others = self.runs
        found: dict[str, dict[str, Contrast]] = {run.name: {} for run in self.runs}
        for name, measure in self.measures.items():
            gaps = [_averaged(measure, run) - _averaged(measure, baseline) for run in others]
            tests = holm([t_test(gap) for gap in gaps]), holm([randomisation_test(gap) for gap in gaps])
            for run, gap, by_t, by_signs in zip(others, gaps, *tests, strict=True):
                wins, losses = int((gap > TIE).sum()), int((gap < -TIE).sum())
                difference = run.mean[name] - baseline.mean[name]
                found[run.name][name] = Contrast(difference, wins, len(gap) - wins - losses, losses, by_t, by_signs)
        return found

    def to_dict(self, per_query: bool = False, statistics: bool = True) -> dict[str, Any]:
        """What `--json` prints."""
        runs: list[dict[str, Any]] = [{"name": run.name, "mean": run.mean} for run in self.runs]
        for entry, run in zip(runs, self.runs, strict=True):
            if statistics:
                entry["interval"] = self.intervals[run.name]
            if statistics and run is not self.runs[0]:
                entry["baseline"] = self.runs[0].name
                entry["contrast"] = {name: value._asdict() for name, value in self.contrasts[run.name].items()}
            if per_query:
                entry["per_query"] = run.per_query
        return {"runs": runs, "topics": len(self.runs[0].topics), "notices": self.notices}


def _averaged(measure: Measure, run: Evaluation) -> np.ndarray:
    """The values whose arithmetic mean the measure reports."""
    values = run.values[str(measure)]
    return np.log(np.maximum(values, GEOMETRIC_FLOOR)) if measure.is_geometric else values


def compare(qrels: Any, runs: Iterable[Any] | Mapping[str, Any], measures: Any = None) -> Comparison:
    """Evaluate a list of runs, or a mapping of name to run. Runs that share a name go by their paths or places."""
    parsed, judgments = parse_measures(measures), read_qrels(qrels)
    sources = list(runs.values() if isinstance(runs, Mapping) else runs)
    if not sources:
        raise InputError("there are no runs to compare: give at least one")
    read = [read_run(source) for source in sources]
    choices = (
        list(map(str, runs)) if isinstance(runs, Mapping) else [run.name for run in read],
        [
            os.fspath(source) if isinstance(source, str | os.PathLike) else run.name
            for source, run in zip(sources, read, strict=True)
        ],
        [f"{run.name} ({number})" for number, run in enumerate(read, 1)],
    )
    names = next(names for names in choices if len(set(names)) == len(names))
    return Comparison([Evaluation(judgments, run.named(name), parsed) for run, name in zip(read, names, strict=True)])
