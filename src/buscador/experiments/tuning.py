"""Choosing search options by cross-validation over topics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from buscador.errors import InputError
from buscador.evaluation import Evaluation, parse_measure, read_qrels, read_topics
from buscador.evaluation.matching import examples, judged_topics
from buscador.evaluation.qrels import Qrels
from buscador.experiments.experiment import Progress, no_progress
from buscador.index import Index
from buscador.search.options import SearchOptions, checked

Grid = Mapping[str, Sequence[Any]]
_BM25: Grid = {"k1": (0.6, 0.9, 1.2, 1.6, 2.0, 3.0), "b": (0.2, 0.4, 0.6, 0.75, 0.9, 1.0)}
_EXPANSION: Grid = {
    "expand": (True,),
    "expand_documents": (3, 10),
    "expand_terms": (10, 30),
    "expand_weight": (0.2, 0.5),
}
_FUSION: Grid = {"fusion": ("zscore", "minmax", "rrf"), "dense_weight": (0.1, 0.2, 0.4, 0.6, 0.9, 1.6, 3.6)}
# Each stage's grid is searched whole, starting from the best options of the stage before.
STAGES: dict[str, list[Grid]] = {
    "bm25": [_BM25, _EXPANSION],
    "tfidf": [{"sublinear": (False, True)}, _EXPANSION],
    "ql": [{"mu": (50, 100, 250, 500, 1000, 2000, 4000)}, _EXPANSION],
    "dense": [_EXPANSION],
    "hybrid": [_FUSION, _BM25, _EXPANSION],
}
_DEPTH = 1000


@dataclass(frozen=True)
class Tuning:
    """`held_out` is the figure to report: each topic scored with options that were chosen without it."""

    measure: str
    options: dict[str, Any]
    """The best on all topics; `Index.set_defaults` takes them."""
    baseline: float
    held_out: float
    p_randomisation: float
    fitted: float
    """The score of `options` on the very topics that chose them, which flatters them."""
    folds: list[dict[str, Any]]
    """The options that each fold chose."""
    topics: int
    notices: list[str]


def tune(
    index: Index,
    topics: Any,
    qrels: Any,
    measure: Any = "nDCG@10",
    *,
    folds: int = 5,
    grid: Grid | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
    **fixed: Any,
) -> Tuning:
    """Tune the ranking's usual options, or those in `grid`. Search options in `fixed` stay as they are given."""
    from buscador.evaluation.significance import randomisation_test

    parsed, judgments = parse_measure(measure), read_qrels(qrels)
    texts, notices = judged_topics(judgments, read_topics(topics))
    if textless := [topic for topic in judgments if topic not in texts]:
        notices.append(f"{len(textless)} judged topics have no text and are left out ({examples(textless)}).")
    if not 2 <= folds <= len(texts):
        raise InputError(
            f"can't make {folds} folds of {len(texts)} judged topics: judge more, "
            "or choose from 2 folds up to one a topic"
        )
    if parsed.is_count:
        raise InputError(f"{parsed} is a count: tune a measure such as nDCG@10 or AP")
    kept = Qrels({topic: judgments[topic] for topic in sorted(texts)})
    kept.smart = judgments.smart
    fixed = {"rank": index.engine.defaults["rank"], **checked(fixed)}
    stages = _stages(fixed, grid)
    # Saved defaults may have been tuned on these topics, so the search starts from buscador's own.
    start = {name: SearchOptions._field_defaults[name] for stage in stages for name in stage} | fixed
    depth = _DEPTH if "judged_only" in parsed.parameters else parsed.parameters.get("cutoff", _DEPTH)
    known: dict[str, np.ndarray] = {}

    def scores(options: dict[str, Any]) -> np.ndarray:
        if (key := repr(sorted(options.items()))) not in known:
            run = index.run(texts, threads=threads, **{"k": depth, **options})
            known[key] = Evaluation(kept, run, [parsed]).values[str(parsed)]
            advance(1)
        return known[key]

    def best(training: np.ndarray) -> dict[str, Any]:
        options = start
        for stage in stages:
            # On a tie `max` keeps the first, so an option changes only for a gain.
            options = max(
                _candidates(options, stage), key=lambda each: round(parsed.summary(scores(each)[training]), 12)
            )
        return options

    fold_of = np.random.default_rng(seed).permutation(len(kept)) % folds
    with progress("Trying options", None) as advance:
        chosen, overall = [best(fold_of != fold) for fold in range(folds)], best(fold_of >= 0)
    if not any(values.any() for values in known.values()):
        raise InputError(
            f"{parsed} is 0 with every option: check that these judgments are about this index's documents"
        )
    held_out = np.array([scores(options) for options in chosen])[fold_of, np.arange(len(kept))]
    return Tuning(
        measure=str(parsed),
        options={name: value for name, value in overall.items() if name not in ("k", "filter", "syntax")},
        baseline=parsed.summary(scores(start)),
        held_out=parsed.summary(held_out),
        p_randomisation=randomisation_test(held_out - scores(start)),
        fitted=parsed.summary(scores(overall)),
        folds=[{name: value for name, value in options.items() if name not in fixed} for options in chosen],
        topics=len(kept),
        notices=[*judgments.notices, *notices],
    )


def _stages(fixed: dict[str, Any], grid: Grid | None) -> list[Grid]:
    if grid:
        if both := grid.keys() & fixed.keys() - {"rank"}:
            raise InputError(f"{', '.join(sorted(both))} is both given and in the grid: leave out one of the two")
        if "rank" in grid or "k" in grid:
            raise InputError("rank and k can't be tuned: compare rankings with `buscador experiment`")
        return [{name: [checked({name: value}).get(name) for value in values] for name, values in grid.items()}]
    usual = [stage for stage in STAGES.get(fixed["rank"], []) if stage is not _EXPANSION or fixed.get("expand", True)]
    stages: list[Grid] = [
        free for stage in usual if (free := {name: stage[name] for name in stage if name not in fixed})
    ]
    if not stages:
        raise InputError(f"nothing is left to tune for {fixed['rank']}: name an option with --grid, such as k1=0.9,1.2")
    return stages


def _candidates(options: dict[str, Any], grid: Grid) -> Iterator[dict[str, Any]]:
    yield options
    yield from (options | dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
