"""Large runs as Arrow columns: parsing, ordering and searching them, a batch at a time and on several threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from buscador.evaluation.ids import unescape
from buscador.evaluation.run import Run, listed_twice
from buscador.formats.columns import number_array, string_array

# Small enough for a batch's hash table to stay in the processor's cache.
BATCH_ROWS = 1 << 14
_THREADS = min(os.cpu_count() or 1, 8)
_TYPES = {
    "topic": pa.string(),
    "Q0": pa.binary(),
    "id": pa.string(),
    "rank": pa.binary(),
    "score": pa.float64(),
    "tag": pa.binary(),
}
_Item, _Result = TypeVar("_Item"), TypeVar("_Result")


class Block(NamedTuple):
    """Some rows of a run, in any order. Consecutive rows of one topic share an entry of `topics` and `lengths`."""

    topics: list[str]
    lengths: np.ndarray
    ids: pa.Array
    scores: np.ndarray

    @classmethod
    def of(cls, topics: pa.Array, ids: pa.Array, scores: np.ndarray) -> "Block":
        stretches = pc.run_end_encode(topics)
        return cls(stretches.values.to_pylist(), np.diff(_numbers(stretches.run_ends), prepend=0), ids, scores)


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, reading only a few items ahead."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _numbers(array: pa.Array) -> np.ndarray:
    return np.from_dlpack(array)


def _whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def parse_regular(text: bytes) -> Block | None:
    """TREC lines of exactly six columns, or None if any line needs a closer look."""
    if b"\t" in text:
        text = text.replace(b"\t", b" ")
    table = _six_columns(text)
    if table is None:
        table = _six_columns(_squeezed(text))
    if table is None:
        return None
    block = Block.of(_whole(table["topic"]), _whole(table["id"]), _numbers(_whole(table["score"])))
    if np.isnan(block.scores).any() or (b"#" in text and any(topic.startswith("#") for topic in block.topics)):
        return None
    if b"%" in text:
        ids = string_array([unescape(document) for document in block.ids.to_pylist()])
        return block._replace(topics=[unescape(topic) for topic in block.topics], ids=ids)
    return block


def _six_columns(text: bytes) -> pa.Table | None:
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=list(_TYPES), use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=" ", quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=_TYPES, null_values=[""], strings_can_be_null=True, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return None if any(column.null_count for column in table.columns) else table


def _squeezed(text: bytes) -> bytes:
    """With one space between columns and none at a line's ends."""
    data = np.frombuffer(text, np.uint8)
    data = data[(data != ord(" ")) | (np.append(data[1:], np.uint8(0)) > ord(" "))]
    return data.tobytes().replace(b"\n ", b"\n").lstrip(b" ")


def ordered_run(blocks: Iterable[Block], name: str, place: Callable[[int], str]) -> Run:
    """Group rows by topic, order each topic's, and refuse repeats. `place` names a row in an error."""
    numbers: dict[str, int] = {}
    stretches, lengths, chunks, pieces = [], [], [], []
    for block in blocks:
        stretches.append(np.array([numbers.setdefault(topic, len(numbers)) for topic in block.topics], np.int32))
        lengths.append(block.lengths)
        chunks.append(block.ids)
        pieces.append(block.scores)
    topic, length, scores = np.concatenate(stretches), np.concatenate(lengths), np.concatenate(pieces)
    ids, topics, source = pa.chunked_array(chunks), list(numbers), None
    del chunks, pieces
    pa.default_memory_pool().release_unused()
    offsets = np.concatenate(([0], np.cumsum(np.bincount(topic, length)))).astype(np.int64)
    if (topic[1:] < topic[:-1]).any():
        source = np.argsort(np.repeat(topic, length), kind="stable")
        ids, scores = ids.cast(pa.large_string()).take(number_array(source)), scores[source]

    def order(span: tuple[int, int]) -> pa.Array:
        bounds = offsets[span[0] : span[1] + 1]
        rows = slice(int(bounds[0]), int(bounds[-1]))
        batch, owner = _whole(ids[rows]), np.repeat(np.arange(*span), np.diff(bounds))
        if (repeat := _first_repeat(owner, batch)) is not None:
            row = rows.start + repeat if source is None else source[rows.start + repeat]
            raise listed_twice(place(int(row)), topics[owner[repeat]], batch[repeat].as_py())
        return _in_rank_order(owner, batch, scores[rows])

    cuts = np.searchsorted(offsets, [*range(0, len(scores), BATCH_ROWS), len(scores)]).tolist()
    batches = list(in_parallel(order, pairwise(dict.fromkeys(cuts))))
    return Run.from_columns(topics, offsets, pa.chunked_array(batches), scores, name)


def _first_repeat(owner: np.ndarray, ids: pa.Array) -> int | None:
    keys = owner * len(ids) + _numbers(ids.dictionary_encode().indices)
    if np.diff(np.sort(keys)).all():
        return None
    order = np.argsort(keys, kind="stable")
    return int(order[1:][np.diff(keys[order]) == 0].min())


def _in_rank_order(owner: np.ndarray, ids: pa.Array, scores: np.ndarray) -> pa.Array:
    """Sort `scores` in place and return the ids to match. Only tied rows have their ids compared."""
    same_topic = owner[1:] == owner[:-1]
    if (same_topic & (scores[1:] > scores[:-1])).any():
        order = np.argsort(-scores)
        # A batch has at most BATCH_ROWS topics, and numpy sorts 16-bit keys by radix.
        order = order[np.argsort((owner - owner[0]).astype(np.uint16)[order], kind="stable")]
        scores[:], ids = scores[order], ids.take(number_array(order))
    follows_tie = np.concatenate(([False], same_topic & (scores[1:] == scores[:-1])))
    if not follows_tie.any():
        return ids
    tied = np.flatnonzero(follows_tie | np.roll(follows_tie, -1))
    keys = [number_array(np.cumsum(~follows_tie[tied])), ids.take(number_array(tied))]
    ties = pa.RecordBatch.from_arrays(keys, ["tie", "id"])
    order = np.arange(len(ids))
    order[tied] = tied[_numbers(pc.sort_indices(ties, [("tie", "ascending"), ("id", "descending")]))]
    return ids.take(number_array(order))


def find(ids: pa.Array | pa.ChunkedArray, wanted: Sequence[str], ignore_zeros: bool) -> tuple[np.ndarray, np.ndarray]:
    """See `Run.find`."""
    values = string_array(wanted).cast(ids.type)

    def search(start: int) -> tuple[np.ndarray, np.ndarray]:
        part = ids[start : start + step]
        if ignore_zeros:
            part = pc.replace_substring_regex(part, r"^0+([0-9]+)$", r"\1")
        places = _whole(pc.index_in(part, value_set=values))
        return start + _numbers(pc.indices_nonzero(places.is_valid())).astype(np.int64), _numbers(places.drop_null())

    step = max(len(ids) // _THREADS + 1, BATCH_ROWS)
    parts = list(in_parallel(search, range(0, len(ids), step))) or [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
    return np.concatenate([rows for rows, _ in parts]), np.concatenate([places for _, places in parts])
