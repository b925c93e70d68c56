"""From examples to a classifier. Whatever is chosen (parameters, confidence, threshold) is chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from buscador.classify.classifier import Classifier
from buscador.classify.confidence import best_scale, best_threshold, confidences
from buscador.classify.embedding import Embedding
from buscador.classify.examples import Examples, label_key
from buscador.classify.features import Inputs
from buscador.classify.recipe import Means, Parameters, Recipe
from buscador.classify.splits import Split, stratified_splits
from buscador.classify.terms import Terms
from buscador.dense.encoder import plain
from buscador.errors import InputError, require
from buscador.text.analysis import language_codes

VALIDATION_FOLDS = 4
# Once this many rows have been held out, more folds would only cost time.
ENOUGH_VALIDATION = 1000


class Reader:
    """The inputs of some texts for any recipe. Recipes that share a kind of feature share the work."""

    def __init__(self, texts: Sequence[str], means: Means) -> None:
        self.texts, self.means = texts, means
        self._done: dict[object, tuple[Any, Any, float]] = {}

    def read(self, recipe: Recipe) -> tuple[Any, float]:
        """The inputs, and the seconds that they take for each text."""
        _fitter(recipe)
        if recipe.fine_tune:
            return np.array(list(map(plain, self.texts)), object), 0.0
        nothing, codes = (None, None, 0.0), language_codes(recipe.lang)
        terms, counts, counting = nothing if recipe.features == "embeddings" else self._counts(codes)
        embedding, vectors, encoding = nothing if recipe.features == "tfidf" else self._vectors(recipe)
        return Inputs.of(len(self.texts), terms, counts, embedding, vectors), (counting + encoding) / len(self.texts)

    def _counts(self, codes: tuple[str, ...]) -> tuple[Any, Any, float]:
        if codes not in self._done:
            terms, started = Terms.of(self.texts, codes), perf_counter()
            self._done[codes] = terms, terms.count(self.texts), perf_counter() - started
        return self._done[codes]

    def _vectors(self, recipe: Recipe) -> tuple[Any, Any, float]:
        embedding = Embedding.of(recipe, self.means.device)
        if embedding not in self._done:
            embedding.encode([""], ["Loads the model"], replace(self.means, progress=None))
            started = perf_counter()
            vectors = embedding.encode([""] * len(self.texts), self.texts, self.means)
            self._done[embedding] = embedding, vectors, perf_counter() - started
        return self._done[embedding]


@dataclass(frozen=True)
class Task:
    """Rows to learn from. `truth` holds places among `classes`, and `other` is the place of the "other" label."""

    recipe: Recipe
    inputs: Any
    truth: np.ndarray
    groups: np.ndarray
    classes: int
    other: int
    means: Means

    def rows(self, rows: np.ndarray) -> "Task":
        return replace(self, inputs=self.inputs[rows], truth=self.truth[rows], groups=self.groups[rows])


@dataclass(frozen=True)
class Fitted:
    """`model` scores the classes in `known`: a split may leave one out."""

    model: Any
    known: np.ndarray
    parameters: Parameters
    scale: float = 1.0
    threshold: float = 0.0
    validation: dict[str, Any] | None = None

    def scores(self, task: Task) -> np.ndarray:
        return widened(self.model.scores(task.inputs, task.means), self.known, task.classes)


def widened(scores: np.ndarray, known: np.ndarray, classes: int) -> np.ndarray:
    """With a column for every class. Those not `known` are far below the rest."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 10, classes, axis=1)
    wide[:, known] = scores
    return wide


def _fitter(recipe: Recipe) -> Any:
    return require(f"buscador.classify.{'transformer' if recipe.fine_tune else 'fitting'}", "classify").fit


def _fit(task: Task, parameters: Parameters) -> Fitted:
    known, truth, sizes = np.unique(task.truth, return_inverse=True, return_counts=True)
    if len(known) < 2:
        raise InputError("too few examples: a split leaves only one class to train on. Add examples, or more groups")
    weights = (sizes.mean() / sizes)[truth] if task.recipe.balanced else np.ones(len(truth))
    model = _fitter(task.recipe)(task.recipe, task.inputs, truth, weights, parameters, task.means)
    return Fitted(model, known, parameters)


def _validation_splits(task: Task) -> list[Split]:
    """A transformer is costly, so it has one split, and keeps more of the rows to learn from."""
    rng, folds = (
        np.random.default_rng(task.recipe.seed),
        2 * VALIDATION_FOLDS if task.recipe.fine_tune else VALIDATION_FOLDS,
    )
    splits: list[Split] = []
    for split in stratified_splits(task.truth, task.groups, folds, rng):
        if len(np.unique(task.truth[split[0]])) > 1:
            splits.append(split)
            if task.recipe.fine_tune or sum(len(held) for _, held in splits) >= ENOUGH_VALIDATION:
                break
    if not splits:
        raise InputError("too few examples to hold any out for validation: add some, or use more --folds")
    return splits


def learn(task: Task, calibrate: bool) -> Fitted:
    """Choose parameters, and with `calibrate` the scale and threshold, on validation rows; then fit on all the rows.

    A transformer is not fitted again: no two runs of it are alike, so its threshold would not carry over.
    """
    recipe, candidates = task.recipe, task.recipe.candidates()
    if len(candidates) == 1 and not calibrate and not recipe.fine_tune:
        return _fit(task, candidates[0])
    splits = _validation_splits(task)
    truth = np.concatenate([task.truth[held] for _, held in splits])
    best: tuple[tuple[float, float], Fitted, np.ndarray] | None = None
    for parameters in candidates:
        parts = []
        for kept, held in splits:
            fitted = _fit(task.rows(kept), parameters)
            parts.append(fitted.scores(task.rows(held)))
        scores = np.concatenate(parts)
        accuracy = float(np.average(scores.argmax(axis=1) == truth, weights=_worth(truth, recipe.balanced)))
        # A transformer's one small split ties often, and its scores are comparable, so its likelihood decides.
        chances = scores[np.arange(len(truth)), truth] - np.logaddexp.reduce(scores, axis=1)
        likelihood = float(chances.mean()) if recipe.fine_tune else 0.0
        if best is None or (accuracy, likelihood) > best[0]:
            best = (accuracy, likelihood), fitted, scores
    assert best  # A recipe has at least one candidate.
    _, fitted, scores = best
    scale, right = best_scale(scores, truth), scores.argmax(axis=1) == truth
    confidence, threshold = confidences(scores, scale), recipe.threshold
    if threshold is None:
        threshold = best_threshold(confidence, right, truth == task.other)
    validation = {"texts": len(truth), "accuracy": float(right.mean()), "below": float((confidence < threshold).mean())}
    validation["majority"] = float(np.mean(truth == np.bincount(task.truth).argmax()))
    validation["predicted"] = len(np.unique(scores.argmax(axis=1)))
    fitted = fitted if recipe.fine_tune else _fit(task, fitted.parameters)
    return replace(fitted, scale=scale, threshold=threshold, validation=validation)


def _worth(truth: np.ndarray, balanced: bool) -> np.ndarray | None:
    return 1 / np.bincount(truth)[truth] if balanced else None


def place_of(label: str | None, classes: Sequence[str]) -> int:
    """-1 if it is not among them."""
    return next((at for at, each in enumerate(classes) if label and label_key(each) == label_key(label)), -1)


def train(
    examples: Examples, *, device: str | None = None, threads: int | None = None, progress: Any = None, **recipe: Any
) -> Classifier:
    """The other keywords are the fields of `Recipe`."""
    chosen, means, classes = Recipe(**recipe), Means(device, threads, progress), examples.classes
    examples.check(2, "training")
    inputs, _ = Reader(examples.texts, means).read(chosen)
    truth, other = examples.numbered(classes), place_of(chosen.other or "other", classes)
    fitted = learn(Task(chosen, inputs, truth, examples.clusters, len(classes), other, means), calibrate=True)
    record = {
        "recipe": asdict(chosen),
        "parameters": fitted.parameters,
        "validation": fitted.validation,
        "text_fields": list(examples.text_fields),
        "sizes": dict(zip(classes, np.bincount(truth).tolist(), strict=True)),
    }
    labels = [classes[at] for at in fitted.known]
    return Classifier(
        labels, fitted.model, fitted.scale, fitted.threshold, chosen.other, record, np.unique(examples.marks)
    )
