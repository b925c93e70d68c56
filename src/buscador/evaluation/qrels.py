"""Relevance judgments in TREC, BEIR, SMART and spreadsheet form. The form is told from the content."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from buscador import limits
from buscador.errors import InputError
from buscador.evaluation import records
from buscador.evaluation.ids import escape, escape_topic, is_number, unescape, unpadded
from buscador.evaluation.records import DOCUMENT, GRADE, TOPIC, Records
from buscador.formats.files import FilePath, extension, label, read_text

_COLUMNS = (TOPIC[0], DOCUMENT[0], GRADE[0])
_HIGHEST_GRADE = 1000
_PAIRS = "{} lists topic and document with no grade: each pair is taken as relevant."
_TREC_LINE = r'\s*[^\s"]\S*(?<![,;])\s+\S.*\s[-+]?[\d.]+\s*|\s*\d+\s+\d+\s*'


class Qrels(dict[str, dict[str, float]]):
    """Topic to `{id: grade}`. `notices` says how the file was understood, where that isn't plain."""

    smart = False
    """Whether they come from a SMART collection, where ids are numbers and zeros before them mean nothing."""
    cranfield = False
    """Whether they have Cranfield's codes, and so number their topics by position."""
    notices: Sequence[str] = ()

    def grade(self, topic: str, document: str) -> float | None:
        return self[topic].get(unpadded(document) if self.smart else document)


def read_qrels(source: Any) -> Qrels:
    """Judgments from a file, `{topic: {id: grade}}`, a data frame, or records such as ir-measures' `Qrel`."""
    if isinstance(source, Qrels):
        return source
    is_file = isinstance(source, str | os.PathLike)
    table = _file_records(source) if is_file else records.from_value(source, "the qrels", _COLUMNS)
    if not table.columns or not table.columns[0]:
        raise InputError(f"{table.source} has no judgments: check that it is the right file")
    qrels = Qrels()
    topics, ids, grades = (
        _named_columns(table, qrels) if table.find(DOCUMENT) is not None else _by_position(table, qrels)
    )
    if qrels.smart:
        topics, ids = list(map(unpadded, topics)), list(map(unpadded, ids))
    elif is_file and "%" in "".join(topics + ids):
        topics, ids = list(map(unescape, topics)), list(map(unescape, ids))
    exact = {grade: int(grade) if grade.is_integer() else grade for grade in set(grades)}
    if wild := [grade for grade in exact if abs(grade) > _HIGHEST_GRADE]:
        raise InputError(
            f"{table.place(grades.index(wild[0]))}: {wild[0]:g} is too large for a grade; "
            "the columns should be topic, document, grade"
        )
    qrels.update((topic, {}) for topic in dict.fromkeys(topics))
    for row, (topic, document, grade) in enumerate(zip(topics, ids, grades, strict=True)):
        if (earlier := qrels[topic].setdefault(document, exact[grade])) != grade:
            raise InputError(
                f"{table.place(row)}: document {document!r} of topic {topic!r} is graded {grade:g} here "
                f"and {earlier:g} earlier; keep one of the two"
            )
    return qrels


def trec_line(topic: str, document: str, grade: float) -> str:
    return f"{escape_topic(topic)} 0 {escape(document)} {grade:g}\n"


def _file_records(path: FilePath) -> Records:
    kind, known = extension(path), [*TOPIC, *DOCUMENT, *GRADE]
    if kind == "parquet":
        return records.from_value(records.read_parquet(path), label(path), _COLUMNS)
    if kind in ("xlsx", "xlsm"):
        return records.from_table(path, known)
    text = read_text(path, limit=limits.FILE_BYTES)
    if records.is_json(text):
        return records.from_value(records.parse_json(text, label(path)), label(path), _COLUMNS)
    head = list(
        islice((line[0][:5000] for line in re.finditer(".+", text) if line[0].strip() and line[0][0] != "#"), 20)
    )
    # A header or a title has a line of words alone, and a spreadsheet parts cells with other than white space.
    is_plain = [bool(re.fullmatch(_TREC_LINE, line)) for line in head]
    if not head or (
        is_plain[0] and all(plain or re.search(r"\d", line) for plain, line in zip(is_plain, head, strict=True))
    ):
        return _split_lines(text, label(path))
    return records.from_table(path, known, None if re.search("[\t,;|]", "".join(head[-3:])) else " ")


def _split_lines(text: str, source: str) -> Records:
    if ("\t" not in text or " " not in text) and (columns := records.regular_columns(text, 4)):
        return Records(source, None, columns, lambda row: f"{source}, line {row + 1}")
    lines = text.split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    rows = [lines[number - 1].split() for number in numbers]
    if any("\t" in lines[number - 1] for number in numbers[:1]):
        # Where tabs part all the columns, an id may hold a space.
        tabbed = [[cell.strip() for cell in lines[number - 1].strip().split("\t")] for number in numbers]
        if set(map(len, tabbed)) in ({3}, {4}) and all(map(all, tabbed)) and not _all_in_two_parts(tabbed):
            rows = tabbed
    widths = Counter(map(len, rows))
    if len(widths) > 1:
        usual = widths.most_common(1)[0][0]
        number, row = next(pair for pair in zip(numbers, rows, strict=True) if len(pair[1]) != usual)
        raise InputError(
            f"{source}, line {number}: {len(row)} columns where other lines have {usual}; "
            "write each as 'topic 0 document grade', with a space in an id as %20"
        )
    return Records(source, None, list(zip(*rows, strict=True)), lambda row: f"{source}, line {numbers[row]}")


def _all_in_two_parts(rows: list[list[str]]) -> bool:
    """Whether a space parts the first two columns and tabs the rest, as in CISI."""
    return len(rows[0]) == 3 and all(len(parts := row[0].split()) == 2 and is_number(parts[0]) for row in rows)


def _named_columns(table: Records, qrels: Qrels) -> tuple[list[str], list[str], list[float]]:
    topics, ids = table.ids(table.column(TOPIC), "topic"), table.ids(table.column(DOCUMENT), "document")
    if len(table.columns) == 2:
        qrels.notices = [_PAIRS.format(table.source)]
        return topics, ids, [1.0] * len(ids)
    return topics, ids, table.numbers(table.column(GRADE), "grade")


def _by_position(table: Records, qrels: Qrels) -> tuple[list[str], list[str], list[float]]:
    """Read columns that have no known names, and note on `qrels` what they turn out to be."""
    columns, width = table.columns, len(table.columns)
    if table.names and table.find([*TOPIC, *GRADE]) not in (None, 0, width - 1):
        table.column(DOCUMENT)
    if not 2 <= width <= 4:
        advice = "this looks like a run, and the qrels go first" if width == 6 else "check that it is the right file"
        raise InputError(f"{table.place(0)}: {width} columns, but qrels have 4 (topic 0 document grade); {advice}")
    topics = table.ids(columns[0], "topic")
    are_pairs = width == 2 or (
        width == 4
        and all(records.number(cell) == 0 for cell in {*columns[2], *columns[3]})
        and all(is_number(cell or "") and int(cell) for cell in set(columns[1]))
    )
    ids = table.ids(columns[2 if width == 4 and not are_pairs else 1], "document")
    if are_pairs:
        qrels.smart = all(map(is_number, topics + ids))
        qrels.notices = [_PAIRS.format(table.source)]
        return topics, ids, [1.0] * len(ids)
    grades = table.numbers(columns[-1], "grade")
    if not (set(grades) <= {-1, 1, 2, 3, 4, 5} and 4 in grades and all(map(is_number, topics + ids))):
        return topics, ids, grades
    # Cranfield's codes run from 1, the best, to 4, and each topic has exactly one -1.
    is_cranfield = sorted(topic for topic, grade in zip(topics, grades, strict=True) if grade < 0) == sorted(
        set(topics)
    )
    if width == 4 or table.names:
        if is_cranfield:
            qrels.notices = [
                f"{table.source} looks like Cranfield's codes, where 1 is best, but its form says they are grades, "
                "where 4 is best. To read them as codes, keep only 'topic document code'."
            ]
        return topics, ids, grades
    if not is_cranfield:
        raise InputError(
            f"{table.source}: three columns with values up to {max(grades):g} and no 0 may be grades (highest is best) "
            "or Cranfield's codes (1 is best); add the header line 'query doc grade' and make the highest best"
        )
    qrels.smart = qrels.cranfield = True
    qrels.notices = [
        f"{table.source} has Cranfield's codes, where 1 is best: the grade is 5 minus the code, and 0 for -1. "
        "Its topics go by their position in the topics file."
    ]
    return topics, ids, [5 - code if code > 0 else 0.0 for code in grades]
