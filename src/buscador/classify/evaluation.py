"""Scores classifiers on texts that they have not seen: a test set, or the folds of a cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from buscador.classify.classifier import Classifier
from buscador.classify.confidence import confidences
from buscador.classify.examples import Examples, counted, label_key, listed
from buscador.classify.measures import mean_recall
from buscador.classify.recipe import Means, Recipe
from buscador.classify.results import Assessment, Trial, summarise
from buscador.classify.splits import Split, permuted, stratified_splits
from buscador.classify.training import Fitted, Reader, Task, learn, place_of
from buscador.cores import usable_threads
from buscador.errors import InputError

RESAMPLES = 200
_RESAMPLED_CELLS = 20_000_000
_WORTH_PROCESSES = 10  # seconds


def evaluate(
    examples: Examples,
    recipes: Sequence[Recipe] = (),
    *,
    model: Classifier | None = None,
    test: Examples | None = None,
    folds: int = 4,
    repeats: int = 10,
    permutations: int = 0,
    device: str | None = None,
    threads: int | None = None,
    progress: Any = None,
    **recipe: Any,
) -> Assessment:
    """Score a `model` on the examples. Or train on them and score on `test`; with neither, cross-validate.

    Give several `recipes` to compare on the same splits, or one's fields as keywords.
    """
    if folds < 2 or repeats < 1 or permutations < 0:
        raise InputError("give at least 2 folds, 1 repeat and 0 permutations")
    if model and (test or recipes or recipe):
        raise InputError("a saved model is scored as it is: leave out --test and the options that train one")
    if recipes and recipe:
        raise InputError("give a list of recipes or the keywords of one, not both")
    means = Means(device, threads, progress)
    if model and np.isin(examples.marks, model.seen).any(axis=1).all() and not model.record["recipe"]["fine_tune"]:
        notice = "The model was trained on all of these texts, so its recipe is cross-validated on them instead"
        examples = replace(examples, notices=[*examples.notices, notice])
        recipes = [Recipe(**model.record["recipe"] | {"other": model.other})]
    elif model:
        return _of_model(model, _unseen(examples, model.seen), permutations, means)
    recipes = recipes or [Recipe(**recipe)]
    if test:
        return _on_test(examples, _unseen(test, examples.marks), recipes, permutations, means)
    return _cross_validated(examples, recipes, folds, repeats, permutations, means)


def _unseen(test: Examples, seen: np.ndarray) -> Examples:
    known = np.isin(test.marks, seen).any(axis=1)
    if known.all():
        raise InputError("every test text, or its group, was trained on: give other texts, or cross-validate")
    notice = f"Left out {counted(int(known.sum()), 'test row')} whose text or group is in the training data"
    return test.where(np.ravel(~known), notice) if known.any() else test


def _labels(trained: Sequence[str], test: Examples, others: Sequence[str | None]) -> tuple[list[str], list[str]]:
    """The trained classes, then any "other" labels and new classes; and a notice if there are new ones."""
    spelled: dict[str, str] = {}
    for label in filter(None, [*trained, *others]):
        spelled.setdefault(label_key(label), label)
    new = [label for label in test.classes if label_key(label) not in spelled]
    if len(new) == len(test.classes):
        raise InputError(
            f"no test label ({listed(new)}) is among the trained ones ({listed(trained)}): check --label-field"
        )
    notice = f"No training text has the label {listed(list(map(repr, new)))}, so those rows count as errors"
    return [*spelled.values(), *new], [notice] * bool(new)


def _trial(fitted: Fitted, tested: Task, majority: int, reading: float) -> Trial:
    started = perf_counter()
    scores = fitted.scores(tested)
    predicted, doubted = scores.argmax(axis=1), np.zeros(len(scores), bool)
    if tested.recipe.other:
        doubted = confidences(scores[:, fitted.known], fitted.scale) < fitted.threshold
        predicted[doubted] = tested.other
    seconds = reading + (perf_counter() - started) / len(scores)
    return Trial(tested.truth, predicted, scores, majority, int(doubted.sum()), seconds, fitted.parameters)


def _tried(task: Task, reading: float, split: Split) -> Trial:
    trained, tested = map(task.rows, split)
    fitted = learn(trained, calibrate=bool(task.recipe.other))
    return _trial(fitted, tested, int(np.bincount(trained.truth).argmax()), reading)


def _of_model(model: Classifier, test: Examples, permutations: int, means: Means) -> Assessment:
    labels, notices = _labels(model.labels, test, [model.other])
    recipe = Recipe(**model.record["recipe"] | {"other": model.other, "threshold": model.threshold})
    model.label([""], ["Loads the model"], replace(means, progress=None))
    started = perf_counter()
    inputs = model.model.read([""] * len(test), test.texts, means)
    reading = (perf_counter() - started) / len(test)
    task = Task(recipe, inputs, test.numbered(labels), test.clusters, len(labels), place_of(model.other, labels), means)
    known, sizes = np.arange(len(model.labels)), model.record["sizes"]
    fitted = Fitted(model.model, known, model.record["parameters"], model.scale, model.threshold)
    trial = _trial(fitted, task, labels.index(max(model.labels, key=sizes.get)), reading)
    return _tested(test, labels, [(recipe, trial)], permutations, [*test.notices, *notices])


def _on_test(
    examples: Examples, test: Examples, recipes: Sequence[Recipe], permutations: int, means: Means
) -> Assessment:
    examples.check(2, "training")
    labels, notices = _labels(examples.classes, test, [recipe.other for recipe in recipes])
    reader = Reader([*examples.texts, *test.texts], means)
    truth = np.append(examples.numbered(labels), test.numbered(labels))
    groups, rows = np.append(examples.clusters, len(examples) + test.clusters), np.arange(len(truth))
    trials = []
    for recipe in recipes:
        inputs, reading = reader.read(recipe)
        task = Task(recipe, inputs, truth, groups, len(labels), place_of(recipe.other, labels), means)
        trials.append((recipe, _tried(task, reading, (rows[: len(examples)], rows[len(examples) :]))))
    return _tested(test, labels, trials, permutations, [*examples.notices, *test.notices, *notices])


def _tested(
    test: Examples, labels: list[str], trials: Sequence[tuple[Recipe, Trial]], permutations: int, notices: list[str]
) -> Assessment:
    """The deviation is a bootstrap's, over groups. Permutations shuffle the test labels under the same predictions."""
    rng, groups = np.random.default_rng(trials[0][0].seed), test.clusters
    size, count = int(groups.max()) + 1, min(RESAMPLES, max(_RESAMPLED_CELLS // len(test), 20))
    draws = np.array([np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(count)], float)
    results = []
    for recipe, trial in trials:
        shuffles = (permuted(trial.truth, groups, rng) for _ in range(permutations))
        chance = [_figures([trial._replace(truth=truth)]) for truth in shuffles]
        results.append(summarise(recipe.name, labels, [trial], 1, draws[:, groups], _significance([trial], chance)))
    return Assessment(f"a test set of {counted(len(test), 'text')}", labels, len(test), results, notices)


def _cross_validated(
    examples: Examples, recipes: Sequence[Recipe], folds: int, repeats: int, permutations: int, means: Means
) -> Assessment:
    examples.check(folds, f"cross-validation in {folds} folds", "use fewer --folds, " * (folds > 2))
    labels, _ = _labels(examples.classes, examples, [recipe.other for recipe in recipes])
    truth, groups, seed = examples.numbered(labels), examples.clusters, recipes[0].seed
    rng, reader = np.random.default_rng(seed), Reader(examples.texts, means)
    splits = [split for _ in range(repeats) for split in stratified_splits(truth, groups, folds, rng)]
    results = []
    for recipe in recipes:
        inputs, reading = reader.read(recipe)
        quiet = replace(means, progress=None)
        task = Task(recipe, inputs, truth, groups, len(labels), place_of(recipe.other, labels), quiet)
        with means.stage(recipe.name, len(splits) + permutations * folds) as advance:
            trials = list(_each(_tried, task, reading, splits, partial(advance, 1)))
            seeds = [(seed, number) for number in range(1, permutations + 1)]
            chance = list(_each(_shuffled, task, folds, seeds, partial(advance, folds)))
        # Each permutation is one cross-validation, so it is compared with one.
        results.append(summarise(recipe.name, labels, trials, repeats, None, _significance(trials[:folds], chance)))
    notices, distinct = list(examples.notices), len(np.unique(examples.marks[:, 0]))
    if distinct < len(examples):
        notices.append(f"Kept {counted(len(examples) - distinct, 'duplicate text')} in the same fold as the original")
    method = f"{folds}-fold cross-validation, {counted(repeats, 'time')}, of {counted(len(examples), 'text')}"
    return Assessment(method, labels, len(examples), results, notices)


def _shuffled(task: Task, folds: int, seed: tuple[int, int]) -> tuple[float, float]:
    rng = np.random.default_rng(seed)
    task = replace(task, truth=permuted(task.truth, task.groups, rng))
    return _figures([_tried(task, 0, split) for split in stratified_splits(task.truth, task.groups, folds, rng)])


def _figures(trials: Sequence[Trial]) -> tuple[float, float]:
    """Mean recall, which a shift in the sizes of the classes can't raise by chance, and accuracy."""
    truth, predicted = (np.concatenate([getattr(trial, name) for trial in trials]) for name in ("truth", "predicted"))
    return mean_recall(truth, predicted), float(np.mean(truth == predicted))


def _significance(trials: Sequence[Trial], chance: Sequence[tuple[float, float]]) -> dict[str, float] | None:
    if not chance:
        return None
    (recalls, accuracies), recall = np.array(chance).T, _figures(trials)[0]
    return {
        "permutations": len(chance),
        "p_value": (1 + int(np.sum(recalls >= recall - 1e-12))) / (1 + len(chance)),
        "chance_recall": float(recalls.mean()),
        "chance_accuracy": float(accuracies.mean()),
    }


def _each(work: Callable[..., Any], task: Task, fixed: Any, jobs: Sequence[Any], done: Callable[[], Any]) -> Iterator:
    """The jobs' results in order: from other processes, if the first shows that they are worth starting.

    Threads would share liblinear's random numbers, and a run could not be repeated.
    """
    workers = 1 if task.recipe.fine_tune else usable_threads(task.means.threads)
    for number, job in enumerate(jobs, 1):
        started = perf_counter()
        yield work(task, fixed, job)
        done()
        if workers > 1 and (perf_counter() - started) * (len(jobs) - number) > _WORTH_PROCESSES:
            from joblib import Parallel, delayed

            alone = replace(task, means=Means(threads=1))
            calls = (delayed(work)(alone, fixed, later) for later in jobs[number:])
            for result in Parallel(workers, return_as="generator", max_nbytes=None)(calls):
                yield result
                done()
            return
