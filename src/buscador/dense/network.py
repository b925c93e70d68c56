"""A model ready to run: its cached export on the CPU, or the original on a GPU."""

import json
import math
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import xxhash

from buscador.cache import cache_folder
from buscador.cores import usable_threads
from buscador.dense.devices import chosen_device, encoding_device, encoding_threads
from buscador.dense.models import Model
from buscador.dense.session import Session
from buscador.errors import BuscadorError, InputError, require

if TYPE_CHECKING:
    from buscador.dense.original import Original

EXPORT_FORMAT = 1
PRECISIONS = ("auto", "float32")
_WORTH_A_GPU = 64  # texts: fewer are done on the CPU before torch would have loaded
_THREADS_FOR_ONE = 4


def exported(model: Model) -> Path:
    """The folder of a model's export, made on first use. It appears whole or not at all."""
    home = cache_folder() / "models"
    identity = [EXPORT_FORMAT, "" if model.in_folder else model.name, model.revision, model.layer, model.pooling]
    folder = home / f"{Path(model.name).name}-{xxhash.xxh3_64_hexdigest(json.dumps([*identity, model.cross]).encode())}"
    if not (folder / "card.json").exists():
        from filelock import FileLock

        home.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not (folder / "card.json").exists():
                draft = Path(f"{folder}.draft")
                for stale in (draft, folder):
                    shutil.rmtree(stale, ignore_errors=True)
                draft.mkdir()
                require("buscador.dense.export", "dense").export(model, draft)
                for path in draft.iterdir():
                    with path.open("r+b") as file:
                        os.fsync(file.fileno())
                draft.rename(folder)
    return folder


class Network:
    """What an encoder and a reranker share. Safe to use from many threads."""

    def __init__(self, model: Model, device: str | None = None, precision: str = "auto") -> None:
        if precision not in PRECISIONS:
            raise InputError(f"unknown precision {precision!r}: choose one of {', '.join(PRECISIONS)}")
        self.model, self.device = model, chosen_device(device)
        if self.device != "auto":
            encoding_device(self.device)
        self.folder = exported(model)
        self.card = self._load(lambda: json.loads((self.folder / "card.json").read_text()))
        self.runtime: str = self.card["runtime"] if precision == "auto" else "torch"
        self.max_tokens: int = self.card["max_tokens"]
        self._lock, self._wide = threading.Lock(), threading.Lock()
        self._loaded: dict[str, Original] = {}

    @cached_property
    def tokenizer(self) -> Any:
        library = require("tokenizers", "dense")
        return self._load(lambda: library.Tokenizer.from_file(str(self.folder / "tokenizer.json")))

    @cached_property
    def _session(self) -> Session:
        return self._load(lambda: Session(self.folder))

    @cached_property
    def _wide_session(self) -> Session:
        return self._load(lambda: Session(self.folder, usable_threads(most=_THREADS_FOR_ONE)))

    def _run_alone(self, encoding: Any) -> np.ndarray:
        """A lone text, such as a query, gets several cores unless another has them."""
        if not self._wide.acquire(blocking=False):
            return self._session.run(encoding)
        try:
            return (self._wide_session if self._wide_session.process == os.getpid() else self._session).run(encoding)
        finally:
            self._wide.release()

    def token_starts(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The character offset of each token of each text. Long texts go in pieces, to bound the memory."""
        pieces = []
        for number, text in enumerate(texts):
            start = 0
            while start < len(text):
                end = start + 32_768
                end = text.rfind(" ", start + 1, end) if end < len(text) and " " in text[start + 1 : end] else end
                pieces.append((number, start, text[start:end]))
                start = end
        found: list[list[np.ndarray]] = [[np.zeros(0, np.int64)] for _ in texts]
        for at in range(0, len(pieces), 64):
            batch = pieces[at : at + 64]
            encodings = self.tokenizer.encode_batch([text for _, _, text in batch], add_special_tokens=False)
            for (number, start, _), encoding in zip(batch, encodings, strict=True):
                found[number].append(np.array([offset for offset, _ in encoding.offsets], np.int64) + start)
        return [np.concatenate(starts) for starts in found]

    def windows(
        self, texts: Sequence[str], prefix: str = "", query: str | None = None
    ) -> Iterator[tuple[int, str, Any]]:
        """The owner, text and tokens of each piece that the model can read whole, after a prefix or a query."""

        def framed(text: str) -> Any:
            return prefix + text if query is None else (query, text)

        longest = 64 * self.max_tokens  # characters: enough of a text to show that it doesn't fit
        heads = [framed(text[:longest]) for text in texts]
        for owner, (text, encoding) in enumerate(zip(texts, self.tokenizer.encode_batch_fast(heads), strict=True)):
            if len(encoding) <= self.max_tokens and len(text) <= longest:
                yield owner, text, encoding
                continue
            # A word that is cut in two may take a few more tokens.
            room = self.max_tokens - len(self.tokenizer.encode_batch_fast([framed("")])[0]) - 8
            if room < 8:
                raise InputError(f"the prefix {prefix[:40]!r} leaves {self.model.name} no room for text: shorten it")
            [starts] = self.token_starts([text])
            size = math.ceil(len(starts) / math.ceil(len(starts) / room)) if len(starts) else 1
            for start, end in pairwise([0, *starts[size::size].tolist(), len(text)]):
                [encoding] = self.tokenizer.encode_batch_fast([framed(piece := text[start:end].strip())])
                encoding.truncate(self.max_tokens)
                yield owner, piece, encoding

    def run(
        self, inputs: Sequence[Any], encodings: Sequence[Any], prefix: str = "", threads: int | None = None
    ) -> np.ndarray:
        """A row for each input: a text without its prefix, or a pair. `encodings` are their tokens, prefix included."""
        small = self.device == "auto" and len(inputs) < _WORTH_A_GPU and not self._loaded and self.runtime != "torch"
        device = "cpu" if small else encoding_device(self.device)[0]
        if device != "cpu" or self.runtime == "torch":
            return self._original(device).run(inputs, [len(encoding) for encoding in encodings], prefix)
        if len(inputs) == 1 and threads is None:
            return self._run_alone(encodings[0])[None]
        threads = min(encoding_threads(threads), len(inputs))
        if threads == 1:
            return np.array([self._session.run(encoding) for encoding in encodings])
        rows: list[Any] = [None] * len(encodings)
        # The longest go first, so that the threads finish together. Each takes its next text without waking another.
        left, session = iter(sorted(range(len(rows)), key=lambda at: -len(encodings[at]))), self._session

        def work(_: int) -> None:
            for at in left:
                rows[at] = session.run(encodings[at])

        with ThreadPoolExecutor(threads - 1) as pool:
            others = pool.map(work, range(threads - 1))
            work(0)
            list(others)
        return np.array(rows)

    def _original(self, device: str) -> "Original":
        from buscador.dense.original import Original

        with self._lock:
            if device not in self._loaded:
                self._loaded[device] = Original(self.model, device)
            return self._loaded[device]

    def _load(self, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except BuscadorError:
            raise
        except Exception as error:  # tokenizers and onnxruntime raise plain exceptions.
            raise BuscadorError(f"the exported model in {self.folder} can't be read: delete that folder") from error


Kind = TypeVar("Kind", bound=Network)
_loading = threading.Lock()
_kept: Callable[..., Any] = lru_cache(maxsize=6)(lambda kind, *arguments: kind(*arguments))


def shared(kind: type[Kind], model: Model, device: str | None = None, precision: str = "auto") -> Kind:
    """One copy of a model serves all the indexes and threads of a process."""
    with _loading:
        return _kept(kind, model, chosen_device(device), precision)
