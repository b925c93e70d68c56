"""A transformer that is trained whole. A long text goes in windows, which are each trained on, and then averaged."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from buscador.classify.recipe import Means, Parameters, Recipe
from buscador.dense.devices import encoding_device
from buscador.dense.encoder import passage_text
from buscador.dense.models import find_model
from buscador.dense.original import BATCH_TOKENS, quietly, token_batches
from buscador.errors import InputError

WINDOW_TOKENS = 256
_FILE = re.compile(r"\w[\w.-]*\.(json|txt|safetensors|model)")
_POOL = 8  # batches whose texts are sorted by length together, to spare padding


@dataclass(frozen=True)
class Transformer:
    network: Any
    tokenizer: Any
    embedding = None

    def read(self, titles: Sequence[str], texts: Sequence[str], means: Means, vectors: None = None) -> np.ndarray:
        return np.array(list(map(passage_text, titles, texts)), object)

    def windows(self, texts: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
        """The tokens of each window, and the text that it is from."""
        size = min(WINDOW_TOKENS, self.tokenizer.model_max_length)
        found = self.tokenizer(texts.tolist(), truncation=True, max_length=size, return_overflowing_tokens=True)
        return found["input_ids"], np.array(found["overflow_to_sample_mapping"])

    def logits(self, windows: Sequence[list[int]], chosen: np.ndarray) -> Any:
        with quietly():
            batch = self.tokenizer.pad({"input_ids": [windows[at] for at in chosen]}, return_tensors="pt")
        return self.network(**batch.to(self.network.device)).logits

    def place(self, means: Means) -> str:
        if means.threads:
            torch.set_num_threads(means.threads)
        self.network.to(device := encoding_device(means.device)[0])
        return device

    def scores(self, texts: np.ndarray, means: Means) -> np.ndarray:
        budget = BATCH_TOKENS["cpu" if self.place(means) == "cpu" else "gpu"]
        windows, owners = self.windows(texts)
        lengths = np.array(list(map(len, windows)), np.float32)
        totals = np.zeros((len(texts), self.network.config.num_labels), np.float32)
        with torch.inference_mode():
            for batch in token_batches(list(map(len, windows)), budget):
                np.add.at(totals, owners[batch], self.logits(windows, batch).cpu().numpy() * lengths[batch, None])
        return totals / np.bincount(owners, lengths)[:, None]

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The files that transformers writes (safetensors and JSON), as arrays of bytes."""
        with tempfile.TemporaryDirectory() as folder, quietly():
            self.network.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
            files = [path for path in Path(folder).iterdir() if _FILE.fullmatch(path.name)]
            return {"head": "transformer"}, {path.name: np.fromfile(path, np.uint8) for path in files}

    @classmethod
    def restored(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Transformer":
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name in filter(_FILE.fullmatch, arrays):
                arrays[name].tofile(Path(folder, name))
            return _load(folder, "in the classifier", None, use_safetensors=True)


def _load(source: str, name: str, revision: str | None, **options: Any) -> Transformer:
    common = {"revision": revision, "trust_remote_code": False}
    try:
        with quietly():
            network = AutoModelForSequenceClassification.from_pretrained(
                source, dtype=torch.float32, **common, **options
            )
            tokenizer = AutoTokenizer.from_pretrained(source, **common)
    except Exception as error:  # Each file format and architecture raises its own kind.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"can't load the transformer {name} ({cause}): train with another") from error
    if tokenizer.pad_token is None or not tokenizer.is_fast:
        raise InputError(f"the transformer {name} has no padding token or no tokenizer.json: choose a BERT-like model")
    return Transformer(network.eval(), tokenizer)


def fit(
    recipe: Recipe, texts: np.ndarray, truth: np.ndarray, weights: np.ndarray, parameters: Parameters, means: Means
) -> Transformer:
    """AdamW, with a rate that rises for a tenth of the steps and then falls to 0."""
    base, rng = find_model(str(recipe.fine_tune)), np.random.default_rng(recipe.seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        revision = None if base.in_folder else base.revision
        model = _load(base.name, base.name, revision, num_labels=int(truth.max()) + 1, ignore_mismatched_sizes=True)
        device, network = model.place(means), model.network.train()
        windows, owners = model.windows(texts)
        targets = torch.tensor(truth[owners], device=device)
        shares = torch.tensor(weights[owners], dtype=torch.float32, device=device)
        lengths = np.array(list(map(len, windows)))
        steps = [batch for _ in range(parameters["epochs"]) for batch in _epoch(lengths, parameters["batch_size"], rng)]
        optimizer = torch.optim.AdamW(network.parameters(), parameters["learning_rate"], fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, len(steps) // 10, len(steps))
        with means.stage("Fine-tuning", len(steps)) as advance:
            for batch in steps:
                losses = torch.nn.functional.cross_entropy(
                    model.logits(windows, batch), targets[batch], reduction="none"
                )
                if not (loss := (losses * shares[batch]).mean()).isfinite():
                    raise InputError(f"fine-tuning diverged: lower the learning rate, {parameters['learning_rate']}")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
                advance(1)
    network.eval()
    return model


def _epoch(lengths: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    order = rng.permutation(len(lengths))
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // (_POOL * size)))]
    return (order[start : start + size] for start in rng.permutation(range(0, len(order), size)))
