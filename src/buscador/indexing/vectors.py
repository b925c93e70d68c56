"""Gives a new segment its passages and their vectors. Only text that the index has never seen is encoded."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from buscador.dense.devices import encoding_device
from buscador.dense.encoder import passage_text
from buscador.dense.space import Space
from buscador.dense.vectors import build_vectors
from buscador.errors import InputError
from buscador.formats.columns import number_array
from buscador.indexing.spool import Spool, remove_spool
from buscador.storage.part import Arrays
from buscador.storage.segment import Segment
from buscador.text.passages import Chunking, Passages, cut_passages


class Vectorizer:
    """`segments` are where earlier vectors are looked for. The list may grow."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        folder: Path,
        segments: Sequence[Segment],
        encoder: Any = None,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        # Every passage goes to one device, however few there are, since a GPU's vectors differ a little.
        self.space = Space(settings, encoder, encoding_device(device)[0] if settings["revision"] else device)
        self.settings, self._folder, self._segments, self._threads = settings, folder, segments, threads

    @cached_property
    def _spool(self) -> Spool:
        return Spool(self._folder, self.space.key, self.settings["dimension"])

    def parts(self, table: pa.Table, advance: Callable[[int], object]) -> dict[str, Arrays]:
        """`advance` hears of finished documents."""
        own, brought = self._brought(table)
        model = None if own.all() else self.space.model
        tokenize = model.token_starts if model else None
        embed = self.space.passages if self.settings["model"] else None
        cut = cut_passages(table, Chunking(**self.settings["chunking"]), tokenize, embed, own)
        passages, blank = Passages(cut), np.zeros(len(table), bool)
        vectors = np.zeros((len(passages), self.settings["dimension"]), np.float32)
        keys = np.zeros(len(passages), np.uint64)
        vectors[passages.first[:-1][own]] = brought
        texts: dict[int, str] = {}
        for document in np.flatnonzero(~own).tolist():
            title, text = (table[name][document].as_py() for name in ("title", "text"))
            blank[document] = not passage_text(title, text)
            for row in () if blank[document] else range(*passages.first[document : document + 2]):
                encoded = passage_text(title, text[passages.start[row] : passages.end[row]])
                keys[row] = key = xxhash.xxh3_64_intdigest(encoded.encode()) | 1
                texts[key] = encoded
        reported = 0

        def report(share: float) -> None:
            nonlocal reported
            done = int(share * len(table)) if "row" in table.column_names else 0
            advance(done - reported)
            reported = done

        self._fill(vectors, keys, texts, report)
        report(1.0)
        part = build_vectors(vectors, keys, own, blank, self.settings["metric"], self.space.key)
        return {"passages": cut, "vectors": part}

    def _brought(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Which documents come with a vector, and those vectors."""
        dimension, column = self.settings["dimension"], table["vector"] if "vector" in table.column_names else None
        if column is None or column.null_count == len(table):
            return np.zeros(len(table), bool), np.zeros((0, dimension), np.float32)
        if self.settings["default"]:
            raise InputError(
                "the documents bring vectors, but nothing says which model made them: "
                "create the index with that model, or with dimension=N and no model"
            )
        lists = column.combine_chunks()
        sizes = np.diff(np.from_dlpack(lists.offsets))
        for at in np.flatnonzero((sizes > 0) & (sizes != dimension))[:1].tolist():
            raise InputError(
                f"the vector of {table['id'][at].as_py()!r} has {sizes[at]} numbers, but the index's have {dimension}: "
                "give it a vector from the same model"
            )
        rows = np.from_dlpack(lists.flatten()).reshape(-1, dimension)
        fresh = "row" in table.column_names
        return sizes > 0, self.space.admitted(rows, len(rows), "a document's vector") if fresh else rows

    def _fill(
        self, vectors: np.ndarray, keys: np.ndarray, texts: dict[int, str], report: Callable[[float], None]
    ) -> None:
        """Set each row that has a key: from a segment, else from the spool, else from the encoder."""
        missing = np.flatnonzero(keys)
        for segment in self._segments:
            if len(missing) and (part := self._part(segment)):
                places = np.minimum(part["keys"].searchsorted(keys[missing]), len(part["keys"]) - 1)
                known = part["keys"][places] == keys[missing]
                vectors[missing[known]] = part["vectors"][part["key_rows"][places[known]]]
                missing = missing[~known]
        rows: dict[int, list[int]] = {}
        for row, key in zip(missing.tolist(), keys[missing].tolist(), strict=True):
            if (vector := self._spool.get(key)) is None:
                rows.setdefault(key, []).append(row)
            else:
                vectors[row] = vector
        new = list(rows)
        step = self.space.model.batch_size(self._threads) if new and self.space.model else 256
        for start in range(0, len(new), step):
            batch = new[start : start + step]
            encoded = self.space.passages([texts[key] for key in batch], self._threads)
            self._spool.append(batch, encoded)
            for key, vector in zip(batch, encoded, strict=True):
                vectors[rows[key]] = vector
            report((start + len(batch)) / len(new))

    def _part(self, segment: Segment) -> Arrays | None:
        part = segment.part("vectors")
        return part if part and part["space"][0] == self.space.key else None

    def stored_table(self, segment: Segment) -> pa.Table:
        """A segment's documents, with the vectors that only their user could make again."""
        table, part = segment.table(), segment.part("vectors")
        if not part or not (own := part["own"] & segment.live).any():
            return table
        if not self._part(segment):
            raise InputError("the documents' own vectors don't fit the new settings: add them to a new index instead")
        values = part["vectors"][segment.passages.first[:-1][own]]
        offsets = np.append(0, own.cumsum() * values.shape[1]).astype(np.int32)
        column = pa.ListArray.from_arrays(number_array(offsets), number_array(values.reshape(-1)))
        return table.append_column("vector", column)

    def finish(self) -> None:
        """After the commit."""
        vars(self).pop("_spool", None)
        remove_spool(self._folder)
