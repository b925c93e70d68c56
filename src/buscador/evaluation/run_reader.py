"""Runs from TREC text, JSON, Parquet and spreadsheets, and from Python values."""

import math
import os
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from buscador.errors import InputError
from buscador.evaluation import records
from buscador.evaluation.ids import as_id, is_number, unescape
from buscador.evaluation.records import DOCUMENT, SCORE, TOPIC, Records
from buscador.evaluation.run import Run
from buscador.formats.files import FilePath, extension, label, numbered_blocks

# A run that fits in one block is read in less time than importing Arrow takes.
BLOCK_BYTES = 3 << 20
_COLUMNS = (TOPIC[0], DOCUMENT[0], SCORE[0])


def read_run(source: Any) -> Run:
    """A run from a file, `{topic: {id: score}}`, a data frame, or records such as ir-measures' `ScoredDoc`.

    A TREC file is named by its tag column, and any other by its file's name.
    """
    if isinstance(source, Run):
        return source
    if not isinstance(source, str | os.PathLike):
        return _from_value(source, "the run", "run")
    where, kind = label(source), extension(source)
    name = os.path.basename(where).removesuffix(".gz").rpartition(".")[0] or "run"  # noqa: PTH119
    if kind == "parquet":
        return _from_value(records.read_parquet(source), where, name)
    if kind in ("csv", "xlsx"):
        return _from_records(records.from_table(source, [*TOPIC, *DOCUMENT, *SCORE]), name)
    blocks = numbered_blocks(source, size=BLOCK_BYTES)
    first = next(blocks, (range(0), b""))
    if records.is_json(first[1][:1000].decode(errors="ignore")):
        text = b"".join(block for _, block in chain([first], blocks)).decode()
        return _from_value(records.parse_json(text, where), where, name)
    if second := next(blocks, None):
        return _from_blocks(chain([first, second], blocks), source, name)
    rows = _parse(first[1], 1, source)
    return Run.from_rows(*rows[:3], rows.tag or name, lambda row: f"{where}, line {rows.lines[row]}")


def _from_value(value: Any, where: str, name: str) -> Run:
    if hasattr(value, "column_names") and len(value):
        table = Records(where, value.column_names, value.columns, lambda row: f"{where}, row {row + 1}")
        if run := _from_arrow(table, name):
            return run
    run = _from_records(records.from_value(value, where, _COLUMNS), name)
    if isinstance(value, Mapping) and (empty := [as_id(topic) for topic, ranking in value.items() if ranking == {}]):
        offsets = np.append(run.offsets, [len(run.scores)] * len(empty))
        return Run.from_columns(run.topics + empty, offsets, run.ids, run.scores, name)
    return run


def _from_records(table: Records, name: str) -> Run:
    if table.names is None and len(table.columns) == 6:
        table = table._replace(names=[TOPIC[0], "Q0", DOCUMENT[0], "rank", SCORE[0], "tag"])
    topics, ids = table.ids(table.column(TOPIC), "topic"), table.ids(table.column(DOCUMENT), "document")
    return Run.from_rows(topics, ids, table.numbers(table.column(SCORE), "score"), name, table.place)


def _from_arrow(table: Records, name: str) -> Run | None:
    """The run, or None if some cell needs a closer look."""
    import pyarrow as pa

    from buscador.evaluation.columns import Block, ordered_run

    chosen: list[Any] = [table.column(names) for names in (TOPIC, DOCUMENT, SCORE)]
    if any(column.null_count for column in chosen) or any(pa.types.is_floating(column.type) for column in chosen[:2]):
        return None
    try:
        columns = pa.Table.from_arrays(chosen, _COLUMNS).cast(
            pa.schema(zip(_COLUMNS, ("string", "string", "float64"), strict=True))
        )
    except pa.ArrowException:
        return None
    batches = (batch.columns for batch in columns.to_batches(1 << 20) if len(batch))
    blocks = [Block.of(topics, ids, np.from_dlpack(scores)) for topics, ids, scores in batches]
    return None if any(np.isnan(block.scores).any() for block in blocks) else ordered_run(blocks, name, table.place)


class _Rows(NamedTuple):
    topics: list[str]
    ids: list[str]
    scores: list[float]
    lines: Sequence[int]
    tag: str


def _parse(block: bytes, first_line: int, path: FilePath) -> _Rows:
    text = block.decode()
    rows = _parse_regular(text, first_line) or _parse_lines(text, first_line, path)
    if "%" not in text:
        return rows
    return rows._replace(
        topics=list(map(unescape, rows.topics)), ids=list(map(unescape, rows.ids)), tag=unescape(rows.tag)
    )


def _parse_regular(text: str, first_line: int) -> _Rows | None:
    if columns := records.regular_columns(text, 6):
        with suppress(ValueError):
            scores = list(map(float, columns[4]))
            if not math.isnan(sum(scores)):
                return _Rows(
                    columns[0], columns[2], scores, range(first_line, first_line + len(scores)), columns[5][-1]
                )
    return None


def _parse_lines(text: str, first_line: int, path: FilePath) -> _Rows:
    """Read a line at a time, whatever its white space, and name the line of any mistake."""
    topics, ids, scores, lines, tag = [], [], [], [], ""
    for number, line in enumerate(text.split("\n"), first_line):
        cells = line.split()
        if not cells or line[0] == "#":
            continue
        if len(cells) != 6:
            cells = _six_cells(line, f"{label(path)}, line {number}")
        topic, _, document, _, written, tag = cells
        score = records.number(written)
        if score != score:
            raise InputError(f"{label(path)}, line {number}: the score {written!r:.40} is not a number; correct it")
        topics.append(topic)
        ids.append(document)
        scores.append(score)
        lines.append(number)
    return _Rows(topics, ids, scores, lines, tag)


def _six_cells(line: str, place: str) -> list[str]:
    cells, tabbed = line.split(), [cell.strip() for cell in line.strip().split("\t")]
    if len(tabbed) == 6 and all(tabbed):
        return tabbed
    # trec_eval ignores what follows the tag. A space inside an id also adds a column, but shifts the others.
    if len(cells) > 6 and is_number(cells[3]) and not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", cells[5]):
        return cells[:6]
    advice = {True: "write a space in an id as %20", False: "check that this is the run, and whole"}[len(cells) > 6]
    raise InputError(f"{place}: {len(cells)} columns, but a run has 6 (topic Q0 id rank score tag); {advice}")


def _from_blocks(texts: Iterable[tuple[range, bytes]], path: FilePath, name: str) -> Run:
    from buscador.evaluation.columns import Block, in_parallel, ordered_run, parse_regular
    from buscador.formats.columns import string_array

    first_rows, lines, tags = [0], list[Sequence[int]](), [name]

    def blocks() -> Iterator[Block]:
        for numbers, text, block in in_parallel(lambda each: (*each, parse_regular(each[1])), texts):
            if block:
                lines.append(numbers)
                tags.append(unescape(text[text.rfind(b"\n", 0, -1) + 1 :].split()[-1].decode()))
            else:
                rows = _parse(text, numbers.start, path)
                block = Block.of(string_array(rows.topics), string_array(rows.ids), np.array(rows.scores))
                lines.append(array("q", rows.lines))
                tags.extend(filter(None, [rows.tag]))
            first_rows.append(first_rows[-1] + len(block.scores))
            yield block

    def place(row: int) -> str:
        block = bisect_right(first_rows, row) - 1
        return f"{label(path)}, line {lines[block][row - first_rows[block]]}"

    return ordered_run(blocks(), name, place).named(tags[-1])
