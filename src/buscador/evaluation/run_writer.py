"""Runs as TREC text, JSON or Parquet. Scores keep every digit, so a run has the same order when read back."""

import gzip
import json
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from buscador.evaluation.ids import SPACES, escape, escape_topic
from buscador.evaluation.output import replacing
from buscador.evaluation.run import Run
from buscador.formats.columns import number_array, string_array
from buscador.formats.files import FilePath, extension

_BATCH_ROWS = 1 << 17


def write_run(run: Run, path: FilePath) -> None:
    write = {"json": _write_json, "parquet": _write_parquet}.get(extension(path), write_trec)
    with replacing(path) as file:
        if str(path).lower().endswith(".gz") and write is not _write_parquet:
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write(run, packed)  # type: ignore[arg-type]
        else:
            write(run, file)


def _batches(run: Run, topics: list[str]) -> Iterator[list[pa.Array]]:
    """The topic, id, rank and score of each row."""
    names = string_array(topics)
    for start in range(0, len(run.scores), _BATCH_ROWS):
        rows = np.arange(start, min(start + _BATCH_ROWS, len(run.scores)))
        owner = np.searchsorted(run.offsets, rows, "right") - 1
        ids = run.ids[start : start + _BATCH_ROWS]
        ids = string_array(ids) if isinstance(ids, list) else ids.cast(pa.string())
        yield [
            names.take(number_array(owner)),
            ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids,
            number_array(rows - run.offsets[owner] + 1),
            number_array(run.scores[start : start + _BATCH_ROWS]),
        ]


def write_trec(run: Run, file: IO[bytes]) -> None:
    fixed, tag, space = string_array(["Q0", escape(run.name or "run") + "\n", " "])
    for topics, ids, ranks, scores in _batches(run, [escape_topic(topic) for topic in run.topics]):
        if pc.any(pc.match_substring_regex(ids, f"[%{SPACES}]")).as_py():
            ids = string_array([escape(document) for document in ids.to_pylist()])
        lines = pc.binary_join_element_wise(
            topics, fixed, ids, ranks.cast(pa.string()), scores.cast(pa.string()), tag, space
        )
        _, offsets, text = lines.buffers()
        file.write(text[: np.frombuffer(offsets, np.int32)[len(lines)]])


def _write_json(run: Run, file: IO[bytes]) -> None:
    file.write(b"{")
    for number, topic in enumerate(run):
        file.write((",\n" * bool(number) + json.dumps({topic: run[topic]}, ensure_ascii=False)[1:-1]).encode())
    file.write(b"}\n")


def _write_parquet(run: Run, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema({"query_id": pa.string(), "doc_id": pa.string(), "rank": pa.int64(), "score": pa.float64()})
    with ParquetWriter(file, schema, compression="zstd") as writer:
        for columns in _batches(run, run.topics):
            writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
