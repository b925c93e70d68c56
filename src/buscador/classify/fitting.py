"""Fits each classifier with scikit-learn, and keeps only the arrays that `heads` scores with."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import SVC, LinearSVC

from buscador import limits
from buscador.classify.features import FeatureModel, Inputs, Weighting
from buscador.classify.heads import Features, radial, sparse_arrays
from buscador.classify.recipe import Means, Parameters, Recipe
from buscador.cores import usable_threads
from buscador.errors import InputError, LimitError

# Trees read only the terms that say most about the class.
TREE_TERMS = 1000
Head = tuple[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Problem:
    """`truth` holds every number from 0 to `classes` - 1."""

    features: Features
    truth: np.ndarray
    classes: int
    weights: np.ndarray
    seed: int
    threads: int

    def sparse(self) -> csr_array:
        return hstack([self.features.words, csr_array(self.features.vectors)], "csr")

    def tree_columns(self) -> np.ndarray:
        words = self.features.words
        if words.shape[1] <= TREE_TERMS:
            return np.arange(words.shape[1])
        return np.sort(np.argsort(-chi2(words, self.truth)[0], kind="stable")[:TREE_TERMS])


def fit(
    recipe: Recipe, inputs: Inputs, truth: np.ndarray, weights: np.ndarray, parameters: Parameters, means: Means
) -> FeatureModel:
    classes = int(truth.max()) + 1
    weighting = Weighting.of(inputs, classes)
    if not len(weighting.idf) + len(weighting.centre):
        raise InputError("the texts have no words to learn from: name another --text-field, or use embeddings")
    problem = Problem(weighting.features(inputs), truth, classes, weights, recipe.seed, usable_threads(means.threads))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return FeatureModel(weighting, inputs.embedding, *FITTERS[recipe.classifier](problem, **parameters))


def _linear(weights: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """From a row for each class, or from one row that is positive for the second of two."""
    if len(bias) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {"weights": np.ascontiguousarray(weights.T, np.float32), "bias": bias.astype(np.float32)}


def _svm(problem: Problem, C: float) -> Head:
    # The dual's tolerance is in units of the margin. This is liblinear's own default.
    model = LinearSVC(C=C, dual=True, tol=0.1, random_state=problem.seed)
    model.fit(problem.sparse(), problem.truth, problem.weights)
    return "linear", _linear(model.coef_, model.intercept_)


def _logistic(problem: Problem, C: float) -> Head:
    model = LogisticRegression(C=C, solver="newton-cg").fit(problem.sparse(), problem.truth, problem.weights)
    return "linear", _linear(model.coef_, model.intercept_)


def _bayes(problem: Problem, alpha: float) -> Head:
    """Multinomial over the terms, and Gaussian over the dimensions, which can be negative."""
    (words, vectors), data = problem.features, (problem.truth, problem.weights)
    bias = np.log(np.bincount(*data) / problem.weights.sum())
    rows, squares = [], {}
    if words.shape[1]:
        rows.append(MultinomialNB(alpha=alpha).fit(words, *data).feature_log_prob_)
    if vectors.shape[1]:
        model = GaussianNB(var_smoothing=alpha).fit(vectors.astype(np.float64), *data)
        variance = np.maximum(model.var_, 1e-9)
        rows.append(model.theta_ / variance)
        squares["squares"] = np.ascontiguousarray(-0.5 / variance.T, np.float32)
        bias -= (np.log(2 * np.pi * variance) + model.theta_**2 / variance).sum(axis=1) / 2
    return "linear", _linear(np.hstack(rows), bias) | squares


def _rbf(problem: Problem, C: float, gamma: float) -> Head:
    """One class against the rest, all over one kernel matrix. Gamma is shared out among the kinds of feature."""
    features, size = problem.features, len(problem.truth)
    if size > limits.RBF_TEXTS:
        raise LimitError(f"rbf trains on at most {limits.RBF_TEXTS:,} texts, not {size:,}: use svm, or fewer texts")
    gamma /= sum(side.shape[1] > 0 for side in features)
    kernel = np.empty((size, size))
    for at in range(0, size, 1024):
        kernel[at : at + 1024] = radial(features.rows(slice(at, at + 1024)), features, gamma)
    wanted = [1] if problem.classes == 2 else range(problem.classes)
    weights, bias = np.zeros((len(wanted), size)), np.zeros(len(wanted))
    for row, number in enumerate(wanted):
        model = SVC(C=C, kernel="precomputed").fit(kernel, problem.truth == number, problem.weights)
        weights[row, model.support_], bias[row] = model.dual_coef_[0], model.intercept_[0]
    kept = np.flatnonzero(weights.any(axis=0))
    words, vectors = features.rows(kept)
    support = sparse_arrays("support", words) | {"support_vectors": vectors, "gamma": np.array([gamma])}
    return "kernel", _linear(weights[:, kept], bias) | support


def _forest(problem: Problem, trees: int, leaf: int) -> Head:
    columns = problem.tree_columns()
    model = RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=problem.seed, n_jobs=problem.threads)
    model.fit(problem.features.dense(columns), problem.truth, problem.weights)
    grown = [each.tree_ for each in model.estimators_]
    return _trees(columns, grown, (tree.value[:, 0] / trees for tree in grown))


def _boosting(problem: Problem, rounds: int, depth: int, learning_rate: float) -> Head:
    columns = problem.tree_columns()
    model = GradientBoostingClassifier(
        n_estimators=rounds,
        max_depth=depth,
        learning_rate=learning_rate,
        init="zero",
        max_features="sqrt",
        random_state=problem.seed,
    )
    model.fit(problem.features.dense(columns), problem.truth, problem.weights)
    # Each round has a tree for each class; of two classes, only for the second.
    units = np.eye(problem.classes)[-model.estimators_.shape[1] :]
    grown = [each.tree_ for each in model.estimators_.flat]
    shares = (learning_rate * tree.value[:, 0] * units[at % len(units)] for at, tree in enumerate(grown))
    return _trees(columns, grown, shares)


def _trees(columns: np.ndarray, grown: Sequence[Any], shares: Any) -> Head:
    """`shares` has, for each tree, what each of its nodes would add to each class."""
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in grown]
    leaves = vstack(
        [csr_array((share * (own[:, :1] < 0)).astype(np.float32)) for share, own in zip(shares, children, strict=True)],
        "csr",
    )
    placed = [np.where(own < 0, 0, own + root) for own, root in zip(children, roots, strict=True)]
    return "trees", sparse_arrays("leaves", leaves) | {
        "columns": columns,
        "roots": roots.astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in grown]).clip(0).astype(np.int32),
        "limit": np.concatenate([tree.threshold for tree in grown]),
        "children": np.concatenate(placed).astype(np.int32),
        "bias": np.zeros(leaves.shape[1], np.float32),
    }


FITTERS: dict[str, Any] = {
    "svm": _svm,
    "logistic": _logistic,
    "rbf": _rbf,
    "bayes": _bayes,
    "forest": _forest,
    "boosting": _boosting,
}
