import json

import numpy as np
import pytest

from buscador import InputError, classify
from buscador.classify import Examples, Recipe, training
from buscador.classify.splits import permuted, stratified_splits

QUICK = {"features": "tfidf", "threads": 1}


@pytest.mark.parametrize("seed", range(5))
def test_folds_cover_every_row_once_and_part_no_group(seed):
    rng = np.random.default_rng(seed)
    truth, groups = rng.integers(3, size=200), rng.integers(60, size=200)
    splits = list(stratified_splits(truth, groups, 4, rng))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(200))
    assert all(len(kept) + len(held) == 200 and not set(groups[kept]) & set(groups[held]) for kept, held in splits)


def test_folds_are_stratified_and_differ_between_repeats():
    truth, rng = np.repeat([0, 1, 2], [80, 16, 4]), np.random.default_rng(0)
    first, second = ([held for _, held in stratified_splits(truth, np.arange(100), 4, rng)] for _ in range(2))
    assert [np.bincount(truth[held]).tolist() for held in first] == [[20, 4, 1]] * 4
    assert not {tuple(held) for held in first} & {tuple(held) for held in second}


def test_a_permutation_moves_labels_with_their_groups():
    truth, groups = np.array([0, 0, 1, 1, 1, 2, 0, 1, 2]), np.array([5, 5, 3, 3, 3, 8, 1, 1, 1])
    found = {tuple(permuted(truth, groups, np.random.default_rng(seed))) for seed in range(400)}
    assert len(found) == 36
    assert all(a == b and c == d == e and {a, c, f} == set(mixed) == {0, 1, 2} for a, b, c, d, e, f, *mixed in found)


def test_shuffled_labels_give_chance_accuracy_and_no_significance(invented):
    real = invented(160, classes=2)
    shuffled = Examples(real.texts, np.random.default_rng(0).permutation(real.labels))
    [noise] = classify.evaluate(shuffled, permutations=39, **QUICK).results
    assert noise.mean["accuracy"] == pytest.approx(0.5, abs=0.08) and noise.permutation["p_value"] > 0.1
    assert noise.mean["roc_auc"] == pytest.approx(0.5, abs=0.1)
    [signal] = classify.evaluate(real, repeats=1, permutations=39, **QUICK).results
    assert signal.mean["accuracy"] > 0.9 and signal.permutation["p_value"] == 1 / 40
    assert signal.permutation["chance_accuracy"] == pytest.approx(0.5, abs=0.04)


def test_duplicates_cannot_be_remembered(invented):
    noise = invented(100, classes=2, signal=0)
    copies = [*noise.texts, *(f"¡{text.upper()}!" for text in noise.texts), *noise.texts]
    found = classify.evaluate(Examples(copies, noise.labels * 3), repeats=2, **QUICK)
    assert found.mean["accuracy"] < 0.62 and "200 duplicate texts" in found.notices[0]


def test_a_group_cannot_be_remembered(invented):
    authors = invented(200, classes=40, signal=0.9)
    labels = [int(author[1:]) % 2 for author in authors.labels]
    assert classify.evaluate(Examples(authors.texts, labels), repeats=1, **QUICK).mean["accuracy"] > 0.9
    assert classify.evaluate(Examples(authors.texts, labels, authors.labels), **QUICK).mean["accuracy"] < 0.62


def test_duplicates_join_their_groups():
    found = Examples(["a", "b", "B.", "c", "d", "🙂", "🙁"], [1] * 7, ["x", "x", "y", "y", "", "", ""]).clusters
    assert len(set(found[:4])) == 1 and len(set(found)) == 4


def test_the_search_and_the_threshold_never_see_the_tested_fold(invented, monkeypatch):
    examples, seen, fit = invented(48), [], training._fit
    monkeypatch.setattr(training, "_fit", lambda task, values: seen.append(set(task.groups)) or fit(task, values))
    classify.evaluate(examples, repeats=1, search=True, other="other", **QUICK)
    assert len(seen) == 4 * (3 * 4 + 1)
    for *inner, outer in (seen[at : at + 13] for at in range(0, 52, 13)):
        assert len(outer) == 36 and all(rows < outer for rows in inner)


def test_a_search_takes_the_parameter_that_validates_best(invented):
    skewed = invented(120, classes=4, signal=0.8)
    skewed = Examples(skewed.texts, [label == "c0" for label in skewed.labels])
    assert classify.train(skewed, grid={"C": [1e-5, 2]}, **QUICK).record["parameters"] == {"C": 2}


def test_it_says_when_only_the_majority_class_is_predicted(invented):
    examples = Examples(invented(60, signal=0).texts, ["yes"] * 52 + ["no"] * 8)
    [result] = classify.evaluate(examples, repeats=1, grid={"C": 0.01}, **QUICK).results
    assert "only predicts the majority class, 'yes'" in result.notices[0]
    assert result.mean["accuracy"] == result.baseline["accuracy"] == pytest.approx(52 / 60)
    assert (result.baseline["roc_auc"], result.baseline["recall"], result.confusion) == (0.5, 0.5, [[0, 8], [0, 52]])


def test_test_rows_that_were_trained_on_are_left_out(invented):
    trained, fresh = invented(60), invented(30, seed=1)
    test = Examples([*fresh.texts, *trained.texts[:5]], [*fresh.labels, *trained.labels[:5]])
    by_model = classify.evaluate(test, model=classify.train(trained, **QUICK), permutations=99)
    by_file = classify.evaluate(trained, test=test, **QUICK)
    for found in (by_model, by_file):
        assert found.texts == 30 and "Left out 5 test rows" in found.notices[0]
    assert by_model.mean == pytest.approx(by_file.mean) and by_model.results[0].permutation["p_value"] == 0.01
    accuracy = by_model.mean["accuracy"]
    assert by_model.results[0].deviation["accuracy"] == pytest.approx((accuracy * (1 - accuracy) / 30) ** 0.5, rel=0.2)


def test_a_model_is_never_scored_on_its_own_training_file(invented):
    noise = invented(90, signal=0)
    found = classify.evaluate(noise, model=classify.train(noise, **QUICK), repeats=1)
    assert "cross-validation" in found.method and found.mean["accuracy"] < 0.5


def test_labels_that_the_model_lacks(saved):
    model, texts = classify.load(saved), ["el juez y el fiscal", "los bonos del banco", "un gol de penalti"]
    found = classify.evaluate(Examples(texts, ["leg", "FIN", "DEP"]), model=model)
    assert found.mean["accuracy"] == 2 / 3 and "'DEP'" in found.notices[0]
    with pytest.raises(InputError, match=r"no test label \(0; 1\)"):
        classify.evaluate(Examples(texts, [0, 1, 1]), model=model)
    lone = classify.evaluate(Examples(texts[:1], ["LEG"]), model=model).to_dict()
    assert json.loads(json.dumps(lone, allow_nan=False))["roc_auc"] is None


def test_other_costs_little_on_new_texts(invented):
    model, test = classify.train(invented(1200, signal=0.2), **QUICK), invented(3000, signal=0.2, seed=1)
    plain = classify.evaluate(test, model=model).results[0]
    model.other = "other"
    doubting = classify.evaluate(test, model=model).results[0]
    assert 0 < plain.mean["accuracy"] - doubting.mean["accuracy"] < 0.012 and plain.other_share == 0
    assert doubting.other_share == sum(row[-1] for row in doubting.confusion) / 3000 > 0.005


def test_processes_give_the_same_figures(invented, monkeypatch):
    monkeypatch.setattr("buscador.classify.evaluation._WORTH_PROCESSES", 0)
    examples, recipes = invented(60, signal=0.2), [Recipe("tfidf")]
    one, two = (classify.evaluate(examples, recipes, repeats=2, permutations=3, threads=n).results[0] for n in (1, 2))
    assert (one.mean, one.confusion, one.permutation) == (two.mean, two.confusion, two.permutation)
