"""A BERT-style network, written straight as an ONNX graph with int8 weights.

The graph reads one text at a time. It therefore needs no mask and wastes nothing on padding, and activations,
which are quantised as it runs, never share a scale with another text.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

FAMILY = {"bert", "roberta", "xlm-roberta", "camembert"}
Weights = Mapping[str, np.ndarray]
# AVX2 adds two products of a byte and a weight in 16 bits, which is safe for weights up to 64.
_LARGEST_WEIGHT = 64
_FUSED = "com.microsoft"


def is_bert(config: Any) -> bool:
    plain = getattr(config, "position_embedding_type", None) in (None, "absolute")
    return config.model_type in FAMILY and plain and config.hidden_act == "gelu"


def _quantize(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
    return np.rint(matrix / scale).astype(np.int8), scale


class _Graph:
    def __init__(self, weights: Weights, samples: Weights, epsilon: float) -> None:
        self.weights, self.samples, self.epsilon = weights, samples, epsilon
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, value: str, *names: str) -> list[str]:
        """Linear layers over one input, whose channels are first centred and evened out (SmoothQuant)."""
        sample = self.samples[names[0]]
        matrices = [self.weights[f"{name}.weight"].T for name in names]
        centre = sample.mean(axis=0)
        spread = np.maximum(np.abs(sample - centre).max(axis=0), 1e-3)
        smooth = np.sqrt(spread / np.maximum(np.abs(np.hstack(matrices)).max(axis=1), 1e-6))
        value = self.add("Mul", self.add("Sub", value, centre), 1 / smooth)
        return [
            self.product(
                value, *_quantize(matrix * smooth[:, None]), "", self.weights[f"{name}.bias"] + centre @ matrix
            )
            for name, matrix in zip(names, matrices, strict=True)
        ]

    def linear_by_token(self, value: str, name: str) -> str:
        """A linear layer after GELU, where a few tokens dwarf the rest: each token gets a scale of its own."""
        matrix = self.weights[f"{name}.weight"].T
        codes, scale = _quantize(matrix)
        bias = self.weights[f"{name}.bias"] + self.samples[name].mean(axis=0) @ (matrix - codes * scale)
        peak = self.add("Max", self.add("ReduceMax", value, axes=[-1]), np.array(0.125, np.float32))
        product = self.product(self.add("Mul", value, self.add("Reciprocal", peak)), codes, scale)
        return self.add("Add", self.add("Mul", product, peak), bias)

    def product(self, *inputs: str | np.ndarray) -> str:
        return self.add("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def norm(self, value: str, skipped: str, name: str) -> str:
        """Two nodes, since onnxruntime's fused SkipLayerNormalization is four times as slow."""
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add("LayerNormalization", self.add("Add", value, skipped), gain, bias, epsilon=self.epsilon)

    def first_token(self, value: str) -> str:
        return self.add("Gather", value, np.array([0]), axis=1)


def bert_graph(
    config: Any, weights: Weights, samples: Weights, pooling: str, head: Sequence[tuple[np.ndarray, np.ndarray]] = ()
) -> ModelProto:
    """From `input_ids` and `token_type_ids` to one row, pooled by `cls` or `mean`.

    `samples` has typical input rows of each linear layer. `head` is a classifier: the weight and
    bias of each of its layers, with tanh between them.
    """
    graph = _Graph(weights, samples, config.layer_norm_eps)
    add = graph.add
    words = add("Gather", weights["embeddings.word_embeddings.weight"].astype(np.float16), "input_ids")
    positions = weights["embeddings.position_embeddings.weight"]
    positions = positions[None, 0 if config.model_type == "bert" else config.pad_token_id + 1 :]
    places = add("Slice", positions, np.array([0]), add("Shape", "input_ids", start=1), np.array([1]))
    if config.type_vocab_size > 1:
        places = add("Add", places, add("Gather", weights["embeddings.token_type_embeddings.weight"], "token_type_ids"))
    else:
        places = add("Add", places, weights["embeddings.token_type_embeddings.weight"])
    state = graph.norm(add("Cast", words, to=TensorProto.FLOAT), places, "embeddings.LayerNorm")
    for number in range(config.num_hidden_layers):
        layer = f"encoder.layer.{number}"
        query, key, value = (f"{layer}.attention.self.{name}" for name in ("query", "key", "value"))
        if pooling == "cls" and number == config.num_hidden_layers - 1:
            # Only the first token is read, so the last layer computes no other.
            keys_and_values = graph.linear(state, key, value)
            state = graph.first_token(state)
            projected = graph.linear(state, query) + keys_and_values
        else:
            projected = graph.linear(state, query, key, value)
        attended = add("MultiHeadAttention", *projected, num_heads=config.num_attention_heads, domain=_FUSED)
        [attended] = graph.linear(attended, f"{layer}.attention.output.dense")
        state = graph.norm(attended, state, f"{layer}.attention.output.LayerNorm")
        [wide] = graph.linear(state, f"{layer}.intermediate.dense")
        narrow = graph.linear_by_token(add("Gelu", wide, domain=_FUSED), f"{layer}.output.dense")
        state = graph.norm(narrow, state, f"{layer}.output.LayerNorm")
    state = add("ReduceMean", state, axes=[1], keepdims=0)
    for number, (weight, bias) in enumerate(head):
        state = add("Gemm", add("Tanh", state) if number else state, weight, bias, transB=1)
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, [1, "tokens"]) for n in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(state, TensorProto.FLOAT, None)
    return helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
