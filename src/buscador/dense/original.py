"""A model as sentence-transformers runs it: the reference for an export, the fallback, and the GPU path."""

import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from buscador.dense.models import Model
from buscador.errors import BuscadorError, InputError, require

BATCH_TOKENS = {"cpu": 2048, "gpu": 65_536}


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the libraries' bars and reports about loading and tracing, which a user can't act on."""
    bars = require("transformers.utils.logging", "dense")
    loggers = {logging.getLogger(name): 0 for name in ("", "transformers", "sentence_transformers")}
    shown = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()
    for logger in loggers:
        loggers[logger] = logger.level
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
        if shown:
            bars.enable_progress_bar()


def token_batches(lengths: Sequence[int], budget: int) -> Iterator[np.ndarray]:
    """Positions in batches of similar length, each of at most `budget` tokens with its padding."""
    order = np.argsort(lengths, kind="stable")[::-1]
    while len(order):
        count = max(budget // max(lengths[order[0]], 1), 1)
        yield order[:count]
        order = order[count:]


class Original:
    """Float32 on the CPU, half precision elsewhere."""

    def __init__(self, model: Model, device: str = "cpu") -> None:
        library, torch = require("sentence_transformers", "dense"), require("torch", "dense")
        self.cross, self.device, self._lock = model.cross, device, threading.Lock()
        revision = None if model.in_folder else model.revision
        options: dict[str, Any] = {"revision": revision, "device": device, "model_kwargs": {"dtype": torch.float32}}
        try:
            with quietly():
                if model.layer is not None:
                    options["config_kwargs"] = {"num_hidden_layers": _depth(model, revision)}
                self.module = (library.CrossEncoder if model.cross else library.SentenceTransformer)(
                    model.name, **options
                ).eval()
        except BuscadorError:
            raise
        except Exception as error:  # Each file format and architecture raises its own kind.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"can't load the model {model.name} on {device} ({cause}): choose another") from error
        if model.pooling:
            for part in self.module:
                if hasattr(part, "pooling_mode"):
                    part.pooling_mode = model.pooling
        if device != "cpu":
            self.module.half()

    def run(self, inputs: Sequence[Any], lengths: Sequence[int] | None = None, prefix: str = "") -> np.ndarray:
        """A row for each text, or for each pair of a cross-encoder. Without `lengths`, they run one at a time."""
        import torch

        budget = BATCH_TOKENS["cpu" if self.device == "cpu" else "gpu"]
        batches = list(token_batches(lengths or [budget] * len(inputs), budget))
        call = self.module.predict if self.cross else self.module.encode
        options = {"activation_fn": torch.nn.Identity()} if self.cross else {"prompt": prefix}
        with self._lock:
            outputs = [
                call([inputs[i] for i in batch], batch_size=len(batch), show_progress_bar=False, **options)
                for batch in batches
            ]
        rows = np.concatenate(outputs).astype(np.float32).reshape(len(inputs), -1)
        if not np.isfinite(rows).all():
            raise BuscadorError(f"the model gave numbers that are not finite on {self.device}: try --device cpu")
        return rows[np.argsort(np.concatenate(batches))]


def _depth(model: Model, revision: str | None) -> int:
    """How many layers to keep: `layer` counts from 0, the input, or back from -1."""
    from transformers import AutoConfig

    layers, layer = AutoConfig.from_pretrained(model.name, revision=revision).num_hidden_layers, model.layer or 0
    if abs(layer) > layers:
        raise InputError(
            f"{model.name} has no layer {layer}: choose from 0 (the input) to {layers}, or -1 for the last"
        )
    return layer if layer >= 0 else layers + 1 + layer
