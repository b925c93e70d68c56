"""What an evaluation found."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from buscador.classify.measures import MEASURES, PER_CLASS, Scored, mean_of_known, measure
from buscador.classify.recipe import Parameters

Values = dict[str, float | None]
"""By measure; None where it isn't defined, as ROC AUC on texts of one class."""


class Trial(NamedTuple):
    """One split's test rows. `majority` is the commonest class of its training rows; `seconds` is for each text."""

    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    majority: int
    doubted: int
    seconds: float
    parameters: Parameters

    def scored(self, weights: np.ndarray | None = None) -> Scored:
        return measure(self.truth, self.predicted, self.scores, weights)

    def baseline(self) -> np.ndarray:
        return measure(self.truth, np.full_like(self.truth, self.majority), np.zeros_like(self.scores)).overall


@dataclass(frozen=True)
class Result:
    name: str
    mean: Values
    deviation: Values
    baseline: Values
    per_class: dict[str, Values]
    confusion: list[list[float]]
    """A row for each true class and a column for each predicted one; the mean of the repeats."""
    milliseconds: float
    """To label one text, from the text."""
    other_share: float
    parameters: Parameters
    """Those chosen most often."""
    permutation: dict[str, float] | None
    notices: list[str]


@dataclass(frozen=True)
class Assessment:
    method: str
    labels: list[str]
    texts: int
    results: list[Result]
    notices: list[str]

    @property
    def mean(self) -> Values:
        """Of the first recipe."""
        return self.results[0].mean

    def to_dict(self) -> dict[str, Any]:
        """The first recipe's figures are at the top, and every recipe's under `results`."""
        whole = asdict(self)
        notices = [*self.notices, *(notice for result in self.results for notice in result.notices)]
        return {**self.mean, **whole["results"][0], **whole, "notices": notices}


def summarise(
    name: str,
    labels: Sequence[str],
    trials: Sequence[Trial],
    repeats: int,
    resamples: np.ndarray | None,
    permutation: dict[str, float] | None,
) -> Result:
    """The deviation is among the trials or, for a single one, among `resamples` of its rows."""
    overall, per_class = map(np.concatenate, zip(*(trial.scored() for trial in trials), strict=True))
    spread = overall if resamples is None else trials[0].scored(resamples).overall
    deviation = np.sqrt(mean_of_known((spread - mean_of_known(spread)) ** 2) * len(spread) / (len(spread) - 1))
    mean, baseline = mean_of_known(overall), mean_of_known(np.concatenate([trial.baseline() for trial in trials]))
    cells = sum(np.bincount(t.truth * len(labels) + t.predicted, minlength=len(labels) ** 2) for t in trials)
    confusion: np.ndarray = np.reshape(cells, (len(labels), -1))
    texts, sizes = int(confusion.sum()), (confusion.sum(axis=1) // repeats).tolist()
    classes = zip(labels, sizes, mean_of_known(per_class).T, strict=True)
    return Result(
        name,
        _named(MEASURES, mean),
        _named(MEASURES, deviation),
        _named(MEASURES, baseline),
        {label: {"texts": size, **_named(PER_CLASS, values)} for label, size, values in classes if size},
        (confusion / repeats if repeats > 1 else confusion).tolist(),
        1000 * float(np.mean([trial.seconds for trial in trials])),
        sum(trial.doubted for trial in trials) / texts,
        dict(Counter(tuple(trial.parameters.items()) for trial in trials).most_common(1)[0][0]),
        permutation,
        list(_warnings(name, labels, trials, mean[0] <= baseline[0])),
    )


def _named(names: Sequence[str], values: np.ndarray) -> Values:
    return {name: None if math.isnan(value) else value for name, value in zip(names, values.tolist(), strict=True)}


def _warnings(name: str, labels: Sequence[str], trials: Sequence[Trial], no_better: bool) -> Iterable[str]:
    stuck = [trial for trial in trials if np.all(trial.predicted == trial.majority) and np.ptp(trial.truth)]
    if stuck:
        often = f" in {len(stuck)} of {len(trials)} splits" * (len(stuck) < len(trials))
        yield (
            f"{name} only predicts the majority class, {labels[stuck[0].majority]!r}{often}: "
            "try --balanced, other features or more examples"
        )
    elif no_better:
        yield f"{name} is no more accurate than always answering the majority class"
