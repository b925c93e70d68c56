"""With real encoders."""

import json

import numpy as np
import pytest

from buscador import classify
from buscador.classify.embedding import Embedding
from buscador.classify.recipe import Means, Recipe
from buscador.dense.encoder import Encoder

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
FILLER = "The meeting was moved to the afternoon and the minutes were read aloud. " * 40


@pytest.fixture(scope="module")
def pets():
    things = ["toy", "bowl", "bed", "collar", "name", "photo", "walk", "dinner", "coat", "friend", "home", "vet"]
    kinds = {"dog": "barking puppy", "cat": "purring kitten"}
    rows = [(f"The {words} has a new {thing}", kind) for kind, words in kinds.items() for thing in things]
    return classify.Examples(*zip(*rows, strict=True))


def test_the_default_model_on_banking77(data, cli, tmp_path):
    cli("classify", "train", data / "banking77/train.csv.gz", "-o", tmp_path / "m", "--label-field", "category")
    test = [data / "banking77/test.csv", "--label-field", "category", "--json"]
    found = json.loads(cli("classify", "evaluate", *test, "--model", tmp_path / "m").stdout)
    assert found["accuracy"] >= 0.93 and found["macro_f1"] >= 0.93


def test_embeddings_know_words_that_training_never_had(pets):
    model = classify.train(pets, encoder=SMALL)
    assert model.predict(["feline", "canine hound"]).labels == ["cat", "dog"]


def test_the_input_layer_knows_the_words_but_not_their_order():
    texts = ["the dog bit the man", "the man bit the dog", "rates rose again"]
    first, last = (
        Embedding.of(Recipe(encoder=SMALL, layer=layer), None).encode([""] * 3, texts, Means())
        for layer in ("input", "last")
    )
    assert first[0] @ first[1] > 0.995 > last[0] @ last[1] and first[0] @ first[2] < 0.9


def test_the_end_of_a_long_text_counts(pets):
    model = classify.train(pets, features="embeddings", encoder=SMALL)
    endings = ["The kitten purred. " * 40, "The puppy barked. " * 40]
    assert model.predict([FILLER + ending for ending in endings]).labels == ["cat", "dog"]


def test_an_indexs_vectors_give_the_same_answers_without_encoding(pets, make_index, monkeypatch):
    documents = [{"id": "t", "title": "Kittens", "text": FILLER}, "a hound", FILLER + "The puppy barked. " * 9, "", "x"]
    same, other, bare = (
        make_index(*documents, model=SMALL),
        make_index("a", model=SMALL, pooling="cls"),
        make_index(*documents),
    )
    model = classify.train(pets, encoder=SMALL)
    assert not classify.label_index(model, bare).reused and not classify.label_index(model, other).reused
    same.delete(["5"])
    monkeypatch.delattr(Encoder, "encode")
    assert classify.label_index(model, same) == (3, 0, True)
    assert all(same.get(id).fields == pytest.approx(bare.get(id).fields, abs=2e-4) for id in "t234")


def test_fine_tuning(pets, tmp_path):
    grid = {"epochs": 4, "batch_size": 8, "learning_rate": [1e-9, 2e-4]}
    model = classify.train(pets, fine_tune=SMALL, grid=grid, threads=1)
    assert model.record["parameters"]["learning_rate"] == 2e-4
    texts = ["My kitten is purring", "A puppy was barking", FILLER + "The barking puppy. " * 200]
    found = model.predict(texts)
    assert found.labels == ["cat", "dog", "dog"]
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        assert {name.rpartition(".")[2] for name in archive if name.startswith("model/")} <= {"json", "safetensors"}
    loaded = classify.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(texts).confidences, found.confidences, atol=1e-5)
    assert classify.evaluate(classify.Examples(texts, found.labels), model=loaded).mean["accuracy"] == 1
