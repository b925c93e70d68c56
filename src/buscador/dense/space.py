"""An index's vector space: the settings in its manifest, and the encoder that they stand for.

The settings are `model` (a hub name, a folder, the name of the caller's function, or None when the user brings every
vector), `revision` (None unless buscador runs the model), `layer`, `pooling`, `precision`, `query_prefix`,
`passage_prefix`, `metric`, `dimension` and `max_tokens`.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from buscador.dense.encoder import Encoder, plain, unit_rows
from buscador.dense.models import Model, find_model
from buscador.dense.network import shared
from buscador.errors import InputError

# Squares of longer vectors overflow float32 when summed.
LONGEST_VECTOR = 1e15


def encoder_name(encoder: Any) -> str:
    """What an index remembers of the caller's own encoder."""
    loaded_from = getattr(getattr(encoder, "tokenizer", None), "name_or_path", None)
    return str(getattr(encoder, "name", None) or loaded_from or getattr(encoder, "__name__", type(encoder).__name__))


class Space:
    """`encoder` is the caller's: a function from a list of texts to their vectors, an object with such an `encode`
    method, or a model's name or folder. It has to be the one that the index was built with."""

    def __init__(self, settings: Mapping[str, Any], encoder: Any = None, device: str | None = None) -> None:
        self.settings, self._given, self._device = settings, encoder, device

    @cached_property
    def key(self) -> int:
        """Equal for two indexes whose passages' vectors can be swapped."""
        names = ("layer", "pooling", "precision", "passage_prefix", "metric", "dimension")
        identity = [self.settings["revision"] or self.settings["model"], *(self.settings[name] for name in names)]
        return xxhash.xxh3_64_intdigest(json.dumps(identity).encode())

    def check(self) -> Model | None:
        """Refuse an encoder other than the index's. Returns the model to run, if buscador runs it."""
        given, (name, revision, layer, pooling) = (
            self._given,
            (self.settings[key] for key in ("model", "revision", "layer", "pooling")),
        )
        if given is None:
            if revision and Path(name).is_absolute():
                return find_model(name, revision, layer, pooling)
            return Model(name, revision, layer, pooling) if revision else None
        if isinstance(given, str | Path | Encoder):
            pinned = revision if given == name else None
            model = given.model if isinstance(given, Encoder) else find_model(given, pinned, layer, pooling)
            if (model.revision, model.layer, model.pooling) == (revision, layer, pooling):
                return model
            other = f"{model.name} ({model.revision[:8]})"
        elif (other := encoder_name(given)) == name and not revision:
            return None
        built = f"{name} ({revision[:8]})" if revision else name or "vectors of your own"
        raise InputError(
            f"the index was built with {built}, not {other}, and vectors of two models can't be compared: "
            "use the first, or index again with --rebuild"
        )

    @cached_property
    def model(self) -> Encoder | None:
        model = self.check()
        return shared(Encoder, model, self._device, self.settings["precision"]) if model else None

    def passages(self, texts: Sequence[str], threads: int | None = None) -> np.ndarray:
        return self._encode(texts, self.settings["passage_prefix"], threads)

    def queries(self, texts: Sequence[str]) -> np.ndarray:
        # Models that tell capitals apart misread a query in capitals throughout. A word or two may be acronyms.
        calm = [text.lower() if text.isupper() and len(text.split()) > 2 else text for text in texts]
        return self._encode(calm if self.model else texts, self.settings["query_prefix"], None)

    def _encode(self, texts: Sequence[str], prefix: str, threads: int | None) -> np.ndarray:
        if self.model:
            vectors = self.model.encode(texts, prefix, threads=threads)
            return unit_rows(vectors) if self.settings["metric"] == "cosine" else vectors
        if self._given is None:
            name = self.settings["model"]
            raise InputError(
                f"the index was built with your encoder {name}: pass it as Index.open(path, encoder=...)"
                if name
                else "the index has no model: give each document a `vector`, and each search a `vector` or rank bm25"
            )
        encode = getattr(self._given, "encode", self._given)
        vectors = encode([prefix + plain(text).removeprefix(prefix) for text in texts])
        return self.admitted(vectors, len(texts), f"what the encoder {self.settings['model']} returns")

    def admitted(self, vectors: Any, count: int, what: str) -> np.ndarray:
        """Vectors from outside, checked and made ready to store or to search with."""
        try:
            with np.errstate(over="ignore"):
                rows = np.ascontiguousarray(vectors, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be {count} list(s) of numbers of one length") from error
        dimension = self.settings["dimension"] or rows.shape[-1]
        if rows.shape != (count, dimension) or not dimension:
            raise InputError(f"{what} has shape {rows.shape}, but the index needs {(count, dimension)}: fix its size")
        if not (rows.min() > -LONGEST_VECTOR and rows.max() < LONGEST_VECTOR):
            raise InputError(f"{what} holds NaN, or a number beyond {LONGEST_VECTOR:g}: give finite numbers")
        return unit_rows(rows) if self.settings["metric"] == "cosine" else rows
