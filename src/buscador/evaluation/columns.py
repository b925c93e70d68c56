"""Large runs as Arrow columns: parsing, ordering and searching them, a batch at a time and on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from buscador.cores import usable_threads
from buscador.evaluation.ids import unescape
from buscador.evaluation.run import Run, listed_twice
from buscador.formats.columns import number_array, string_array

# Large enough that threads seldom meet on the GIL, and small enough to number a batch's topics in 16 bits.
BATCH_ROWS = 1 << 16
# One thread reads the file, and it can keep no more than these busy.
_THREADS = min(usable_threads(), 4)
_NAMES = ["topic", "Q0", "id", "rank", "score", "tag"]
_TYPES = {"topic": pa.string(), "id": pa.string(), "score": pa.float64()}
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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
    gap = " " if b" " in text else "\t"
    text = _single_spaced(text.replace(b"\t", b" ") if gap == " " and b"\t" in text else text, gap.encode())
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=_NAMES, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=gap, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=_TYPES, include_columns=list(_TYPES), null_values=[], check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    block = Block.of(_whole(table["topic"]), _whole(table["id"]), _numbers(_whole(table["score"])))
    if np.isnan(block.scores).any() or (b"#" in text and any(topic.startswith("#") for topic in block.topics)):
        return None
    if b"%" in text:
        ids = string_array([unescape(document) for document in block.ids.to_pylist()])
        return block._replace(topics=[unescape(topic) for topic in block.topics], ids=ids)
    return block


def _single_spaced(text: bytes, gap: bytes) -> bytes:
    """With one `gap` between columns and none at a line's ends, so that no column can be empty."""
    data = np.frombuffer(text, np.uint8)
    if (np.maximum(data[1:], data[:-1]) <= ord(" ")).any():
        needed = (data[:-1] != ord(gap)) | (data[1:] > ord(" "))
        text = (data[:-1][needed].tobytes() + text[-1:]).replace(b"\n" + gap, b"\n")
    return text.strip(gap)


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
    offsets = np.concatenate(([0], np.cumsum(np.bincount(topic, length)))).astype(np.int64)
    if (topic[1:] < topic[:-1]).any():
        source = np.argsort(np.repeat(topic, length), kind="stable")
        ids, scores = ids.cast(pa.large_string()).take(number_array(source)), scores[source]

    def batches() -> Iterator[tuple[int, int, pa.Array]]:
        """Whole topics. Each batch's ids leave `ids`, so that memory never holds two copies of them all."""
        nonlocal ids
        cuts = np.searchsorted(offsets, [*range(0, len(scores), BATCH_ROWS), len(scores)]).tolist()
        for first, end in pairwise(dict.fromkeys(cuts)):
            size = offsets[end] - offsets[first]
            batch, ids = ids[:size], ids[size:]
            yield first, end, batch

    def order(span: tuple[int, int, pa.Array]) -> pa.Array:
        first, end, batch = span[0], span[1], _whole(span[2])
        rows = slice(int(offsets[first]), int(offsets[end]))
        owner = np.repeat(np.arange(first, end), np.diff(offsets[first : end + 1]))
        if (repeat := _first_repeat(owner, batch)) is not None:
            row = rows.start + repeat if source is None else source[rows.start + repeat]
            raise listed_twice(place(int(row)), topics[owner[repeat]], batch[repeat].as_py())
        return _in_rank_order(owner, batch, scores[rows])

    return Run.from_columns(topics, offsets, pa.chunked_array(in_parallel(order, batches()), ids.type), scores, name)


def _first_repeat(owner: np.ndarray, ids: pa.Array) -> int | None:
    if np.diff(np.sort(_fingerprints(ids) + owner.view(np.uint64))).all():
        return None
    keys = owner * len(ids) + _numbers(ids.dictionary_encode().indices)
    if np.diff(np.sort(keys)).all():
        return None
    order = np.argsort(keys, kind="stable")
    return int(order[1:][np.diff(keys[order]) == 0].min())


def _fingerprints(ids: pa.Array) -> np.ndarray:
    """A hash of each id's last 64 bytes. Ids that differ in it need no hash table, which costs several times more."""
    _, offsets, data = ids.buffers()
    bounds = np.frombuffer(offsets, np.int32 if ids.type == pa.string() else np.int64)[ids.offset :][: len(ids) + 1]
    text = bytes(8) + data[int(bounds[0]) : int(bounds[-1])].to_pybytes()
    words = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    ends, lengths, hashes = bounds[1:] - bounds[0], np.diff(bounds), np.zeros(len(ids), np.uint64)
    for back in range(0, min(lengths.max(), 64), 8):
        not_its_own = (64 - 8 * np.clip(lengths - back, 0, 8)).astype(np.uint64)
        word = words[np.maximum(ends - back, 0)] >> not_its_own
        hashes += (word ^ word >> np.uint64(29)) * np.uint64(pow(0x9E3779B97F4A7C15, back + 1, 1 << 64))
    return hashes


def _in_rank_order(owner: np.ndarray, ids: pa.Array, scores: np.ndarray) -> pa.Array:
    """Sort `scores` in place and return the ids to match. Only tied rows have their ids compared."""
    same_topic = owner[1:] == owner[:-1]
    if (same_topic & (scores[1:] > scores[:-1])).any():
        order = np.argsort(-scores)
        # numpy sorts 16-bit keys by radix.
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
    if not len(ids) or not wanted:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    values = string_array(wanted)
    bits = max(len(wanted).bit_length() + 4, 16)
    possible = np.zeros(1 << bits, bool)

    def slots(array: pa.Array) -> np.ndarray:
        return (_fingerprints(array) >> np.uint64(64 - bits)).view(np.int64)

    def candidates(start: int) -> tuple[np.ndarray, pa.Array]:
        batch = _whole(ids[start : start + BATCH_ROWS]).cast(pa.string())
        if ignore_zeros:
            batch = pc.replace_substring_regex(batch, r"^0+([0-9]+)$", r"\1")
        rows = np.flatnonzero(possible[slots(batch)])
        return start + rows, batch.take(number_array(rows))

    possible[slots(values)] = True
    rows, kept = zip(*in_parallel(candidates, range(0, len(ids), BATCH_ROWS)), strict=True)
    places = _whole(pc.index_in(pa.chunked_array(kept), value_set=values))
    return np.concatenate(rows)[_numbers(pc.indices_nonzero(places.is_valid()))], _numbers(places.drop_null())
