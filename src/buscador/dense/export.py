"""Turn a model into a folder that runs without torch, after checking it against the original.

The folder holds `card.json`, `tokenizer.json` and, unless every conversion fails the check, `model.onnx`
with its weights in `model.data`.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer

from buscador.dense.bert import bert_graph, is_bert
from buscador.dense.models import Model
from buscador.dense.original import Original, quietly
from buscador.dense.session import Session
from buscador.errors import InputError

LEAST_COSINE = 0.99  # for each text
LARGEST_SCORE_ERROR = 0.1  # for each pair, as a share of the range of the scores

_CALIBRATION = [
    "what is the boiling point of ethanol",
    "precio del cobre en 2024",
    "The council approved the budget on Tuesday, after three hours of debate about schools, roads and taxes.",
    "La fábrica exportó 1.250 toneladas de acero a Brasil; sus ventas crecieron un 12 % respecto al año anterior.",
    "We measured protein expression in mouse liver cells (n = 48) and found no effect of the drug at low doses.",
    "El museo abre de martes a domingo. ¿Dónde se compran las entradas? En la taquilla o por teléfono.",
    "def parse(path): return json.load(open(path))  # raises OSError if the file is missing",
    "She walked home through the rain, thinking about her brother and the song they used to sing as children.",
    "Der Zug fährt um acht Uhr ab. Le contrat prend fin en décembre. 東京は日本の首都です。",
    "A transistor amplifier with negative feedback has lower gain, wider bandwidth and less distortion.",
]
_CHECK = [
    "compra de máquinas",
    "Who designed the bridge?",
    "The bridge was designed by a Scottish engineer and opened in 1890, after seven years of work.",
    "La empresa compró dos máquinas industriales usadas y pagó los aranceles en la aduana de Valparaíso.",
    "Vaccines train the immune system to recognise a virus. Side effects are usually mild and pass in days. " * 4,
]


def export(model: Model, folder: Path) -> None:
    original = Original(model)
    module = original.module
    backend = getattr(module.tokenizer, "backend_tokenizer", module.tokenizer)
    if not isinstance(backend, Tokenizer):
        raise InputError(f"{model.name} has no tokenizer.json, so its tokens can't be counted: choose another model")
    if model.cross and module.num_labels != 1:
        raise InputError(f"{model.name} gives {module.num_labels} scores for a pair: choose a reranker that gives one")
    tokenizer = Tokenizer.from_str(backend.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    inputs: list[Any] = [(query, text) for query in _CHECK[:2] for text in _CHECK[2:]] if model.cross else _CHECK
    expected = original.run(inputs)
    card = {
        "dimension": expected.shape[1],
        "max_tokens": int(min(module.max_seq_length or 512, 8192)),
        "normalized": not model.cross and type(module[-1]).__name__ == "Normalize",
        "prompts": dict(module.prompts),
        "similarity": "cosine" if model.cross else module.similarity_fn_name,
        "runtime": "torch",
        "failures": [],
    }
    for runtime, write in _conversions(original, tokenizer):
        try:
            with quietly():
                _save(write(folder), folder)
            session = Session(folder)
            found = np.array([session.run(encoding) for encoding in tokenizer.encode_batch(inputs)])
            del session
            failure = _disagreement(found, expected, model.cross)
        except Exception as error:  # Tracing and onnxruntime each raise many kinds, and all mean the same here.
            failure = str(error).strip().partition("\n")[0]
        if not failure:
            card["runtime"] = runtime
            break
        card["failures"].append(f"{runtime}: {failure}")
    kept = ["tokenizer.json", *(["model.onnx", "model.data"] if card["runtime"] != "torch" else [])]
    for path in folder.iterdir():
        if path.name not in kept:
            path.unlink()
    (folder / "card.json").write_text(json.dumps(card))


def _disagreement(found: np.ndarray, expected: np.ndarray, cross: bool) -> str | None:
    if cross:
        error = np.abs(found - expected).max() / max(np.ptp(expected), 1e-6)
        return None if error <= LARGEST_SCORE_ERROR else f"scores differ from the original's by {error:.0%}"
    cosine = ((found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)).min()
    return None if cosine >= LEAST_COSINE else f"cosine with the original is {cosine:.3f}"


def _conversions(original: Original, tokenizer: Tokenizer) -> Iterator[tuple[str, Callable[[Path], Any]]]:
    """Ways to make a graph, fastest first."""
    parts = list(original.module)
    if any(not getattr(part, "include_prompt", True) for part in parts):
        return  # Its pooling skips the prefix, which a graph of tokens can't see.
    network = getattr(parts[0], "auto_model", None)
    names = [type(part).__name__ for part in parts[1:]]
    pooled = names in (["Pooling"], ["Pooling", "Normalize"]) and parts[1].pooling_mode in ("cls", "mean")
    if network is not None and is_bert(network.config) and (original.cross or pooled):
        yield "int8", lambda _: _written(original, network)
    else:
        yield "int8", lambda folder: _quantized(_trace(original, tokenizer, folder))
    yield "float32", lambda folder: onnx.load(_trace(original, tokenizer, folder))


def _written(original: Original, network: Any) -> Any:
    body = network.base_model
    seen: dict[Any, list[np.ndarray]] = {
        layer: [] for layer in body.encoder.modules() if type(layer) is torch.nn.Linear
    }
    hooks = [layer.register_forward_pre_hook(lambda at, x: seen[at].append(x[0][0].numpy().copy())) for layer in seen]
    original.run(
        [(_CALIBRATION[n % 2], text) for n, text in enumerate(_CALIBRATION)] if original.cross else _CALIBRATION
    )
    for hook in hooks:
        hook.remove()
    samples = {name: np.vstack(seen[layer]) for name, layer in body.named_modules() if layer in seen}
    weights = {name: value.numpy() for name, value in body.state_dict().items()}
    if not original.cross:
        return bert_graph(network.config, weights, samples, original.module[1].pooling_mode)
    layers = (
        [body.pooler.dense, network.classifier]
        if body.pooler
        else [network.classifier.dense, network.classifier.out_proj]
    )
    head = [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in layers]
    return bert_graph(network.config, weights, samples, "cls", head)


def _trace(original: Original, tokenizer: Tokenizer, folder: Path) -> Path:
    """Record any architecture's operations on one text."""
    module, path = original.module, folder / "traced.onnx"
    typed = "token_type_ids" in getattr(module.tokenizer, "model_input_names", ())

    class OneText(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, ids: Any, types: Any) -> Any:
            features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            outputs = self.module(features | ({"token_type_ids": types} if typed else {}))
            return outputs["scores" if original.cross else "sentence_embedding"]

    if not path.exists():
        module[0].auto_model.set_attn_implementation("eager")
        ids, names = torch.tensor([tokenizer.encode(_CALIBRATION[2]).ids]), ["input_ids", "token_type_ids"]
        axes = {name: {1: "tokens"} for name in names}
        example = (ids, torch.zeros_like(ids))
        torch.onnx.export(OneText().eval(), example, path, input_names=names, dynamic_axes=axes, dynamo=False)
    return path


def _quantized(path: Path) -> Any:
    from onnxruntime.quantization import quantize_dynamic

    target = path.with_name("quantized.onnx")
    quantize_dynamic(path, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    return onnx.load(target)


def _save(graph: Any, folder: Path) -> None:
    """Weights go in a file of their own, which onnxruntime maps instead of reading."""
    (folder / "model.data").unlink(missing_ok=True)
    onnx.save(graph, folder / "model.onnx", save_as_external_data=True, location="model.data")
