"""A trained classifier, and its file.

The file is a NumPy `.npz` archive with no pickled object. `header` is UTF-8 JSON: `format`, `labels`, `scale`,
`threshold`, `other`, `record` (how it was trained), `model` (its `head`, and that head's settings) and `arrays`, the
names under `model/`, which `features`, `heads` and `transformer` describe. `seen` has the hashes of the training
texts and groups. A change to what any of them means needs a new `FORMAT`, and a reader for the old one.
"""

import json
import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from buscador.classify.confidence import confidences
from buscador.classify.features import FeatureModel
from buscador.classify.recipe import Means, check_other
from buscador.dense.encoder import plain
from buscador.dense.models import find_model
from buscador.errors import BuscadorError, InputError, require

FORMAT = 1
_KIND = "buscador classifier"
_IN_HEADER = ("labels", "scale", "threshold", "other", "record")
_BLOCK = 16_384
FilePath = str | os.PathLike[str]


class Predictions(NamedTuple):
    """A blank text has the label None and the confidence NaN."""

    labels: list[str | None]
    confidences: np.ndarray


@dataclass(eq=False)
class Classifier:
    """Set `other` to a label, or to None, and `threshold` to a confidence, to change what doubtful texts get."""

    labels: list[str]
    model: Any = field(repr=False)
    scale: float = field(repr=False)
    threshold: float
    other: str | None
    record: dict[str, Any] = field(repr=False)
    seen: np.ndarray = field(repr=False)

    def predict(self, texts: Iterable[str], *, device: str | None = None, threads: int | None = None) -> Predictions:
        listed = [] if isinstance(texts, str) else list(texts)
        if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
            raise InputError('predict takes a list of strings, such as ["one text", "another"]')
        return self.label([""] * len(listed), listed, Means(device, threads))

    def label(
        self, titles: Sequence[str], texts: Sequence[str], means: Means, vectors: np.ndarray | None = None
    ) -> Predictions:
        """`vectors` are the documents' own, if they are at hand."""
        check_other(self.other, self.threshold)
        chosen, confidence = np.empty(len(texts), np.intp), np.empty(len(texts))
        for at in range(0, len(texts), _BLOCK):
            own = slice(at, at + _BLOCK)
            inputs = self.model.read(titles[own], texts[own], means, None if vectors is None else vectors[own])
            scores = self.model.scores(inputs, means)
            chosen[own], confidence[own] = scores.argmax(axis=1), confidences(scores, self.scale)
        if self.other:
            chosen[confidence < self.threshold] = len(self.labels)
        blank = [at for at, text in enumerate(texts) if not (text[:1].isalnum() or plain(titles[at] + text))]
        chosen[blank], confidence[blank] = -1, np.nan
        return Predictions(np.array([*self.labels, self.other, None], object)[chosen].tolist(), confidence)

    def save(self, path: FilePath) -> None:
        """Replaces an earlier classifier, and no other file."""
        from buscador.evaluation.output import replacing

        check_target(path)
        settings, arrays = self.model.stored()
        header = {"kind": _KIND, "format": FORMAT, "model": settings, "arrays": list(arrays)}
        header |= {name: getattr(self, name) for name in _IN_HEADER}
        members = {f"model/{name}": array for name, array in arrays.items()}
        members |= {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), "seen": self.seen}
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **members)


def check_target(path: FilePath) -> None:
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder: name a file for the classifier")
    if target.is_file() and target.stat().st_size:
        try:
            with _archive(path) as archive:
                _header(archive)
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise InputError(f"{path} is not a classifier, so it stays as it is: name another file") from error


def _archive(path: FilePath) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    # Nothing is compressed, so opening a file never takes more memory than its size.
    if sum(member.file_size for member in archive.infolist()) > Path(path).stat().st_size:
        archive.close()
        raise zipfile.BadZipFile
    return archive


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    header = json.loads(_array(archive, "header.npy").tobytes())
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise KeyError("kind")
    return header


def load(path: FilePath, *, encoder: FilePath | None = None) -> Classifier:
    """`encoder` says where the model that it was trained with is now, if that was a folder and has moved."""
    if not Path(path).is_file():
        raise InputError(f"there is no classifier at {path}: make one with `buscador classify train`")
    try:
        with _archive(path) as archive:
            header = _header(archive)
            if header["format"] > FORMAT:
                raise InputError(f"{path} has format {header['format']}, from a later buscador: upgrade to open it")
            arrays = {name: _array(archive, f"model/{name}.npy") for name in header["arrays"]}
            seen = _array(archive, "seen.npy")
        if header["model"]["head"] == "transformer":
            model = require("buscador.classify.transformer", "classify").Transformer.restored(header["model"], arrays)
        else:
            model = FeatureModel.restored(header["model"], arrays)
            # Arrays that don't fit together fail here, and not in the middle of a job.
            blank = model.read([""], [""], Means(), model.weighting.centre[None])
            model.scores(blank, Means()).reshape(len(header["labels"]))
        classifier = Classifier(model=model, seen=seen, **{name: header[name] for name in _IN_HEADER})
    except (BuscadorError, PermissionError):
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds for a changed byte.
        raise InputError(f"{path} is not a classifier, or is damaged: give a file from `classify train`") from error
    if encoder is not None:
        found = find_model(Path(encoder))
        if not model.embedding or found.revision != model.embedding.revision:
            raise InputError(f"{path} was not trained with the model in {encoder}: give the same one, or train again")
        classifier.model = replace(model, embedding=replace(model.embedding, model=found.name))
    return classifier
