"""Labels for the documents of a file or an index, whole or sentence by sentence."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from buscador.classify.classifier import Classifier, FilePath
from buscador.classify.embedding import stored_vectors
from buscador.classify.recipe import Means
from buscador.errors import InputError
from buscador.sources.options import ReadOptions, Report
from buscador.text.boundaries import SENTENCE_END

if TYPE_CHECKING:
    import pyarrow as pa

    from buscador.index import Index
    from buscador.storage.segment import Segment

# The stop after one of these is inside a street address. A URL or an e-mail address has no space to cut at.
_ADDRESS_WORD = re.compile(
    r"(?:\b(?:Av|Ave|Avd|Avda|Blvd|Calz|Carr|Cl|Cll|Col|Cra|Ctra|Diag|Dpto|Depto|Apdo|Apt|Apto|Edif|Esq|Fracc|Gral|Jr"
    r"|Mt|No|Nro|Núm|Of|Pje|Pl|Pso|Pza|Rd|Sta|Ste|Sto|Urb)|\b[Cc]/|\bP\.º)\Z"
)


class Labelled(NamedTuple):
    """A document, or the sentence of it from character `start` to `end`. A blank one has no label or confidence."""

    id: str
    label: str | None
    confidence: float | None
    start: int
    end: int
    text: str


class Written(NamedTuple):
    """How many documents were labelled, how many `kept` a value of their own, and whether vectors were `reused`."""

    labelled: int
    kept: int
    reused: bool


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends, without the space around it."""
    ends = (
        found.end()
        for found in SENTENCE_END.finditer(text)
        if "\n" in found[0]
        or not (found[0][0] == "." and _ADDRESS_WORD.search(text, max(found.start() - 8, 0), found.start()))
    )
    pieces = ((start, text[start:end]) for start, end in pairwise([0, *ends, len(text)]))
    return [(at + len(each) - len(each.lstrip()), at + len(each.rstrip())) for at, each in pieces if each.strip()]


def label_sentences(model: Classifier, ids: Sequence[Any], texts: Sequence[str], means: Means) -> list[Labelled]:
    """A text with no sentence gives one blank row."""
    owners, starts, ends, sentences = [], [], [], []
    for id, text in zip(ids, texts, strict=True):
        for start, end in sentence_spans(text) or [(0, 0)]:
            owners.append(id)
            starts.append(start)
            ends.append(end)
            sentences.append(text[start:end])
    labels, confidences = model.label([""] * len(sentences), sentences, means)
    return list(map(Labelled, owners, labels, _rounded(confidences), starts, ends, sentences))


def _rounded(confidences: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in confidences.round(4).tolist()]


def label_file(
    model: Classifier,
    path: FilePath,
    *,
    sentences: bool = False,
    report: Report | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: Any = None,
    **reading: Any,
) -> Iterator[Labelled]:
    """Each document of a file or a folder, in order. The other keywords are the fields of `ReadOptions`.

    By default the text comes from the columns that the model was trained on, if the file has them.
    """
    means = Means(device, threads, progress)
    for batch, titled in _batches(Path(path), ReadOptions(**reading), model.record["text_fields"], report or Report()):
        ids, texts = batch["id"].to_pylist(), batch["text"].to_pylist()
        if sentences:
            yield from label_sentences(model, ids, texts, means)
            continue
        labels, confidences = model.label(batch["title"].to_pylist() if titled else [""] * len(ids), texts, means)
        yield from map(Labelled, ids, labels, _rounded(confidences), [0] * len(ids), map(len, texts), texts)


def _batches(
    source: Path, options: ReadOptions, trained: Sequence[str], report: Report
) -> Iterator[tuple["pa.Table", bool]]:
    """With each, whether its titles count: not when the text's columns are named, as in training."""
    from buscador.sources.listing import list_files
    from buscador.sources.reading import read_files

    listing = list_files(source, format=options.format)
    report.failed |= listing.failed
    report.skipped |= listing.skipped
    if trained and not options.text_fields and source.is_file():
        named = replace(options, text_fields=tuple(trained))
        try:
            first = next(read_files(source, listing.files, named, Report()), None)
        except InputError:
            first = None
        # A file that is one document has no columns, and a record may lack any.
        if first and first["row"][0].as_py() and any(first["text"].to_pylist()):
            options = named
    for batch in read_files(source, listing.files, options, report):
        yield batch, not options.text_fields or bool(options.title_field)


def label_index(
    model: Classifier,
    index: "Index",
    field: str = "label",
    *,
    sentences: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    threads: int | None = None,
    progress: Any = None,
) -> Written:
    """Write each document's label in `field`, and its confidence in `field` + "_confidence".

    A value with no confidence beside it is the document's own, and stays unless `overwrite` is set. With `sentences`,
    the field lists the labels of a document's sentences, and the confidence is that of the surest.
    """
    if not re.fullmatch(r"[^\W\d]\w*", field) or field.lower() in ("id", "title", "text"):
        raise InputError(f"a filter could not name the field {field!r}: choose one word, other than id, title or text")
    index.refresh()
    manifest, marker = index.snapshot.manifest, f"{field}_confidence"
    kind = manifest.fields.get(field, "string")
    if not overwrite and kind.removesuffix("-list") not in ("string", "empty"):
        raise InputError(
            f"the index has a field {field!r} of type {kind}: name another, or replace it with --overwrite"
        )
    embedding = model.model.embedding
    reused = bool(embedding and embedding.fits(manifest.settings["dense"]) and not sentences)
    means = Means(device, threads, progress)
    done: dict[str, tuple[list[Any], list[Any], int]] = {}

    def columns(segment: "Segment") -> tuple[list[Any], list[Any], int]:
        if (key := segment.entry.parts["ids"]) not in done:
            done[key] = _label_segment(model, segment, field, marker, sentences, overwrite, reused, means)
        return done[key]

    # The work is done before the writer's lock is taken. The confidences go first, since they mark what is ours.
    for segment in index.snapshot.segments:
        columns(segment)
    index.set_field(marker, lambda segment: columns(segment)[1], "float")
    lists = sentences or (kind.endswith("-list") and not overwrite)
    index.set_field(field, lambda segment: columns(segment)[0], "string-list" if lists else "string")
    labelled = sum(len(values) - values.count(None) for _, values, _ in done.values())
    return Written(labelled, sum(kept for *_, kept in done.values()), reused)


def _label_segment(
    model: Classifier,
    segment: "Segment",
    field: str,
    marker: str,
    sentences: bool,
    overwrite: bool,
    reused: bool,
    means: Means,
) -> tuple[list[Any], list[Any], int]:
    """Each document's value and confidence, and how many values are the documents' own."""
    from buscador.sources.raw import PREFIX, from_raw

    values, confidences = np.full(segment.documents, None, object), np.full(segment.documents, None, object)
    wanted, stored = segment.live.copy(), segment.fields.columns()
    if not overwrite and PREFIX + field in stored:
        marks = stored[PREFIX + marker].to_pylist() if PREFIX + marker in stored else [None] * segment.documents
        for at, (raw, mark) in enumerate(zip(stored[PREFIX + field].to_pylist(), marks, strict=True)):
            if raw and not mark and wanted[at]:
                values[at], wanted[at] = from_raw(raw), False
    titles, texts = (list(compress(part.strings().to_list(), wanted)) for part in (segment.titles, segment.texts))
    rows = np.flatnonzero(wanted)
    if sentences:
        whole = [
            text if text.startswith(title) else f"{title}\n\n{text}" for title, text in zip(titles, texts, strict=True)
        ]
        for found in label_sentences(model, rows.tolist(), whole, means):
            if found.label:
                values[found.id] = list(dict.fromkeys([*(values[found.id] or ()), found.label]))
                confidences[found.id] = max(confidences[found.id] or 0.0, found.confidence or 0.0)
    else:
        labels, sure = model.label(titles, texts, means, stored_vectors(segment)[rows] if reused else None)
        values[rows], confidences[rows] = labels, _rounded(sure)
    return values.tolist(), confidences.tolist(), int(segment.live.sum()) - len(rows)
