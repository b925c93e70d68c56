import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from buscador import BuscadorError, Index, InputError
from buscador.dense.devices import has_driver
from buscador.dense.encoder import load_encoder, unit_rows
from buscador.dense.models import ENGLISH, MULTILINGUAL, find_model, prefixes
from buscador.dense.network import exported
from buscador.dense.original import Original, token_batches
from buscador.dense.reranker import load_reranker

TEXTS = ["copper", "Los aranceles subieron en marzo.", "The harbour was dredged so that larger ships could dock. " * 9]


def cosines(left, right):
    return (unit_rows(left) * unit_rows(right)).sum(axis=1)


@pytest.mark.parametrize("name", [MULTILINGUAL, ENGLISH])
def test_the_export_agrees_with_the_original_and_ignores_batch_mates(name):
    encoder = load_encoder(name, device="cpu")
    together = encoder.encode(TEXTS)
    assert encoder.runtime == "int8"
    assert cosines(together, load_encoder(name, device="cpu", precision="float32").encode(TEXTS)).min() > 0.995
    assert (together == np.vstack([encoder.encode([text]) for text in TEXTS])).all()


def test_the_reranker_agrees_with_the_original():
    reranker, query = load_reranker(device="cpu"), "¿Cuándo subieron los aranceles?"
    expected = Original(reranker.model).run([(query, text.strip()) for text in TEXTS])[:, 0]
    assert reranker.runtime == "int8"
    assert reranker.scores(query, TEXTS) == pytest.approx(expected, abs=0.7)
    assert reranker.scores(query, [TEXTS[2] * 12 + TEXTS[1]])[0] > reranker.scores(query, [TEXTS[2] * 12])[0] + 1


@pytest.mark.gpu
@pytest.mark.skipif(not has_driver(), reason="no NVIDIA driver")
def test_half_precision_on_a_gpu_agrees_with_the_cpu():
    encoder = load_encoder(device="gpu")
    together = encoder.encode(TEXTS)
    assert cosines(together, load_encoder(device="cpu").encode(TEXTS)).min() > 0.995
    assert cosines(together, np.vstack([encoder.encode([text]) for text in TEXTS])).min() > 0.999


def test_a_long_text_is_read_to_its_end():
    encoder, head = load_encoder(ENGLISH), "The harbour was dredged. " * 120
    plain, longer, topic = encoder.encode([head, head + "Vaccines prevent measles. " * 120, "measles vaccine"])
    assert longer @ topic > plain @ topic + 0.1


def test_spellings_of_one_text_have_one_vector():
    first, second = load_encoder(ENGLISH).encode(["café machine", "\ufeffcafe\u0301\r\n  ma\xadchine "])
    assert (first == second).all()


def test_batches_are_cut_by_tokens():
    lengths = [5, 300, 7, 100, 90, 6]
    assert [[lengths[at] for at in batch] for batch in token_batches(lengths, 200)] == [[300], [100, 90], [7, 6, 5]]


def test_prefixes():
    assert prefixes("intfloat/multilingual-e5-base", {"query": ""}) == ("query: ", "passage: ")
    assert prefixes("x/e5-small", {"query": "Q: "}) == ("Q: ", "")
    assert prefixes("x/pie5", {}) == ("", "")


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Saves a small untrained network of some architecture to a folder. Exports go to an empty cache."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("intfloat/e5-small-v2")
    monkeypatch.setattr("buscador.dense.network.cache_folder", lambda: tmp_path / "cache")

    def save(kind="bert", seed=0):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), initializer_range=0.1, **sizes)
        network = transformers.AutoModel.from_config(config).eval()
        for part in (network, tokenizer):
            part.save_pretrained(tmp_path / "model")
        with torch.no_grad():
            states = network(
                tokenizer(TEXTS[1], return_tensors="pt").input_ids, output_hidden_states=True
            ).hidden_states
        return tmp_path / "model", [state[0].numpy() for state in states]

    return save


@pytest.mark.parametrize(
    ("kind", "layer", "pooling", "pool"),
    [
        ("bert", None, None, lambda states: states[3].mean(axis=0)),
        ("bert", 0, None, lambda states: states[0].mean(axis=0)),
        ("bert", -2, "cls", lambda states: states[2][0]),
        ("bert", 1, "max", lambda states: states[1].max(axis=0)),
        ("mpnet", None, None, lambda states: states[3].mean(axis=0)),
    ],
)
def test_a_plain_network_with_a_layer_and_a_pooling(saved, kind, layer, pooling, pool):
    folder, states = saved(kind)
    encoder = load_encoder(folder, layer=layer, pooling=pooling)
    assert encoder.runtime == "int8", encoder.card
    assert encoder.encode(TEXTS)[1] == pytest.approx(pool(states), abs=0.1)


def test_a_model_that_fails_the_check_runs_as_the_original(saved, monkeypatch):
    monkeypatch.setattr("buscador.dense.export.LEAST_COSINE", 1.1)
    folder, states = saved(seed=1)
    encoder = load_encoder(folder)
    assert (encoder.runtime, len(encoder.card["failures"])) == ("torch", 2)
    assert encoder.encode(TEXTS)[1] == pytest.approx(states[3].mean(axis=0), abs=1e-4)


def test_an_export_is_made_once_and_damage_is_named(saved):
    model = find_model(saved(seed=2)[0])
    with ThreadPoolExecutor(3) as pool:
        [folder] = set(pool.map(exported, [model] * 3))
    assert json.loads((folder / "card.json").read_text())["runtime"] == "int8"
    os.truncate(folder / "model.onnx", 100)
    with pytest.raises(BuscadorError, match=f"{folder.name} can't be read: delete"):
        load_encoder(model.name).encode(["a"])


def test_a_model_folder_may_move_but_not_change(saved, tmp_path):
    folder, _ = saved(seed=3)
    Index.create(tmp_path / "index", model=str(folder)).add([{"id": "a", "text": "copper"}])
    moved = shutil.copytree(folder, tmp_path / "moved")
    saved(seed=4)
    with pytest.raises(InputError, match="put that model back"):
        Index.open(tmp_path / "index").search("copper")
    assert Index.open(tmp_path / "index", encoder=str(moved)).search("metal").ids == ["a"]


def test_bad_models(saved, tmp_path):
    with pytest.raises(InputError, match=r"no layer 9: choose from 0 .* to 3"):
        load_encoder(saved()[0], layer=9)
    with pytest.raises(InputError, match="no model folder"):
        load_encoder(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no config\.json"):
        load_encoder(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="can't load the model"):
        load_encoder(tmp_path)


def test_a_query_imports_neither_torch_nor_the_hub(make_index):
    index = make_index("copper mine", "wheat farm", lang="en", dense=True)
    code = f"""import sys, buscador
assert buscador.Index.open({str(index.path)!r}).search("metal").ids[0] == "1"
assert not {{"torch", "transformers", "huggingface_hub", "pandas"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_forked_process_encodes_and_exits():
    program = """
import os, sys
from buscador.dense.encoder import load_encoder
first = load_encoder().encode(["sal"])
if not os.fork():
    sys.exit(int((load_encoder().encode(["sal"]) != first).any()))
sys.exit(os.wait()[1])
"""
    load_encoder()
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
