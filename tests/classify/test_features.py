from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import SVC, LinearSVC

from buscador import classify
from buscador.classify import fitting
from buscador.classify.features import Inputs, Weighting
from buscador.classify.recipe import CLASSIFIERS, Means, Recipe
from buscador.classify.terms import Terms
from buscador.errors import LimitError
from buscador.text.analysis import fold, language
from buscador.text.tokenizer import split_words

WORDS = ["Máquinas", "maquina", "no", "sin", "año", "ano", "café,", "¿", "東京都", "x1"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join), min_size=1, max_size=6)


def slow_terms(text):
    forms = [fold(word) for word in split_words(text)]
    stems = [language("es").term(form)[3:] for form in forms]
    return forms + [f"stem {stem}" for stem in stems] + [f"pair {one} {two}" for one, two in pairwise(stems)]


def inputs_of(texts, vectors=None):
    terms = Terms.of(texts, ["es"])
    return Inputs.of(len(texts), terms, terms.count(texts), None, vectors)


@given(TEXTS, TEXTS)
def test_tfidf_is_scikit_learns_and_learns_nothing_from_held_out_rows(trained, held):
    trained = [*trained, "café"]
    inputs = inputs_of(trained + held)
    weighting = Weighting.of(inputs[: len(trained)], 2)
    expected = TfidfVectorizer(analyzer=slow_terms, sublinear_tf=True).fit(trained).transform(trained + held)
    again = Inputs.of(len(inputs), weighting.terms, weighting.terms.count(trained + held), None, None)
    for found in (weighting.features(inputs).words, weighting.features(again).words):
        assert found.shape == expected.shape
        np.testing.assert_allclose((found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5)


def test_counts_do_not_depend_on_blocks(invented, monkeypatch):
    texts = invented(40).texts
    whole = inputs_of(texts).counts
    monkeypatch.setattr("buscador.classify.terms._BLOCK_BYTES", 200)
    assert (inputs_of(texts).counts != whole).nnz == 0


def test_the_language_is_the_one_most_texts_are_in():
    assert Terms.of(["the price of the steel", "el acero"], ["es", "en"]).lang == "en"
    assert Terms.of(["acero"], ["es", "en"]).lang == "es"


def reference_scores(name, train, truth, held, terms):
    if name == "bayes":
        words = MultinomialNB(alpha=0.03, fit_prior=False).fit(train[:, :terms], truth)
        vectors = GaussianNB(var_smoothing=0.03).fit(train[:, terms:], truth)
        return words.predict_joint_log_proba(held[:, :terms]) + vectors.predict_joint_log_proba(held[:, terms:])
    if name == "forest":
        return RandomForestClassifier(20, random_state=0).fit(train, truth, np.ones(len(truth))).predict_proba(held)
    model = {
        "svm": LinearSVC(C=0.5, tol=1e-6),
        "logistic": LogisticRegression(C=30, tol=1e-8, max_iter=1000),
        "rbf": OneVsRestClassifier(SVC(C=3, gamma=0.25)),
        "boosting": GradientBoostingClassifier(n_estimators=10, init="zero", max_features="sqrt", random_state=0),
    }[name]
    scores = model.fit(train, truth).decision_function(held)
    return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(held)), scores])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_plain_arrays_score_as_scikit_learn_does(name, classes, invented):
    examples = invented(90, classes)
    truth = examples.numbered(examples.classes)
    vectors = (np.random.default_rng(0).normal(size=(90, 8)) + np.eye(8)[truth]).astype(np.float32)
    inputs = inputs_of(examples.texts, vectors)
    recipe = Recipe(classifier=name, grid={"forest": {"trees": 20}, "boosting": {"rounds": 10}}.get(name, {}))
    model = fitting.fit(recipe, inputs[:60], truth[:60], np.ones(60), recipe.candidates()[0], Means(threads=1))
    terms = len(model.weighting.idf)
    dense = model.weighting.features(inputs).dense(np.arange(terms))
    expected = reference_scores(name, dense[:60], truth[:60], dense[60:], terms)
    found = model.scores(inputs[60:], Means())
    tolerance = 0.05 if name in ("svm", "logistic") else 0.005  # Those two stop early.
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=tolerance)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_classifier_learns_and_is_the_same_once_saved(name, invented, tmp_path):
    grid = {"forest": {"trees": 30}, "boosting": {"rounds": 30, "learning_rate": 0.3}}.get(name, {})
    model, held = (
        classify.train(invented(90, signal=0.8), features="tfidf", classifier=name, grid=grid),
        invented(60, signal=0.8, seed=1),
    )
    model.save(tmp_path / "model")
    found, again = model.predict(held.texts), classify.load(tmp_path / "model").predict(held.texts)
    assert np.mean(np.array(found.labels) == held.labels) > 0.8
    assert again.labels == found.labels and np.array_equal(again.confidences, found.confidences)


def test_too_many_texts_for_a_kernel(examples, monkeypatch):
    monkeypatch.setattr("buscador.limits.RBF_TEXTS", 20)
    with pytest.raises(LimitError, match="at most 20 texts, not 24"):
        classify.train(examples, features="tfidf", classifier="rbf")
