"""Finding the documents, topics and judgments in a folder as its publisher shipped it.

A file's form and ids say what it is. Names only choose among files that could all play the part.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from buscador.errors import InputError
from buscador.evaluation import Qrels, read_qrels, read_topics
from buscador.evaluation.matching import examples, judged_topics
from buscador.evaluation.records import DOCUMENT, GRADE, TOPIC
from buscador.formats.files import FilePath, chunks
from buscador.formats.tables import name_key
from buscador.sources.detection import HEAD_BYTES, detect_format
from buscador.sources.listing import INDEX_MARKER

_QRELS_NAME = r"qrel|\brel\b|relevan|judg|juicio"
_TOPICS_NAME = r"quer|qry|topic|question|tema|consulta|pregunta"
_DOCUMENTS_NAME = r"corpus|collection|doc|passage"
_RECORD_FORMATS = {"smart", "trec", "jsonl", "json", "tsv", "csv", "xlsx", "parquet"}
_LARGEST_TOPICS = 100 << 20

RECORD = "experiment.json"


@dataclass(frozen=True)
class Collection:
    """`topics` holds the judged ones, by the ids that the qrels give them."""

    documents: list[Path]
    topics_path: Path
    qrels_path: Path
    topics: dict[str, str]
    qrels: Qrels
    topic_fields: Sequence[str]
    notices: list[str]


class _File(NamedTuple):
    path: Path
    name: str
    size: int
    form: str | None
    """A format of documents, or `qrels`, `run` or `topics`."""

    def is_called(self, pattern: str) -> bool:
        return re.search(pattern, self.name.replace("_", "-"), re.IGNORECASE) is not None


def find_collection(
    folder: FilePath,
    *,
    documents: Sequence[FilePath] = (),
    topics: FilePath | None = None,
    qrels: FilePath | None = None,
    split: str | None = None,
    topic_fields: Sequence[str] = (),
) -> Collection:
    """Whatever is given is used as it is, and the rest is found. Among several qrels, `split` defaults to `test`."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: name the one that holds the documents, topics and judgments")
    files = [] if documents and topics and qrels else _files(folder)
    qrels_path = Path(qrels) if qrels else _find_qrels(folder, files, split)
    judgments = read_qrels(qrels_path)
    files = [
        file for file in files if file.form not in ("qrels", "run") and file.path.resolve() != qrels_path.resolve()
    ]
    fitting = [] if topics else _fitting_topics(files, judgments)
    topics_path = Path(topics) if topics else _only(folder, fitting, "topics", split or "test")
    texts, notices = judged_topics(judgments, read_topics(topics_path, topic_fields))
    rest = [file for file in files if file not in fitting and file.path.resolve() != topics_path.resolve()]
    sources = list(map(Path, documents)) or _find_documents(folder, rest, judgments)
    listed = str(sources[0]) + f" and {len(sources) - 1} more" * (len(sources) > 1)
    found = f"Documents: {listed}. Topics: {topics_path} ({len(texts)} judged). Judgments: {qrels_path}."
    return Collection(
        sources, topics_path, qrels_path, texts, judgments, topic_fields, [found, *judgments.notices, *notices]
    )


def _files(folder: Path) -> list[_File]:
    files = []
    for parent, folders, names in os.walk(folder):
        # Indexes and saved experiments are our own output.
        ours = {name for name in folders for mark in (INDEX_MARKER, RECORD) if Path(parent, name, mark).exists()}
        folders[:] = sorted(name for name in folders if name[0] not in "._" and name not in ours)
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if path.is_file():
                files.append(_File(path, path.relative_to(folder).as_posix(), path.stat().st_size, _form(path)))
    return files


def _form(path: Path) -> str | None:
    form = detect_format(path)
    if form not in ("text", "tsv", "csv", "trec", "html"):
        return form
    with closing(chunks(path, HEAD_BYTES)) as pieces:
        data = next(pieces, b"")
    head = data.decode("utf_16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf_8_sig", "replace")
    if re.search(r"(?im)^\s*<(top|topic)[\s>]", head) and not re.search(r"(?i)<docno>", head):
        return "topics"
    lines = [line.strip() for line in head.splitlines() if line.strip() and line[0] != "#"]
    lines = lines[:-1] if len(data) == HEAD_BYTES else lines
    for line in lines[:5]:
        names = set(map(name_key, re.split("[\t,;]" if re.search("[\t,;]", line) else " ", line)))
        if len(names) < 9 and all(names & set(map(name_key, role)) for role in (TOPIC, DOCUMENT, GRADE)):
            return "run" if "rank" in names else "qrels"
    for kind, pattern in [
        ("run", r"(\S+\s+){3}\d+\s+[-+.\de]+\s+\S+"),
        ("qrels", r"([^\s,;]+[\s,;]+){2,3}-?[\d.]+|\d+[\s,;]+\d+"),
    ]:
        if lines and all(re.fullmatch(pattern, line) for line in lines):
            return kind
    return "topics" if form == "text" and lines and all("\t" in line for line in lines) else form


def _prefer(files: list[_File], better: Callable[[_File], bool]) -> list[_File]:
    return list(filter(better, files)) or files


def _in_split(split: str) -> Callable[[_File], bool]:
    return lambda file: file.is_called(rf"\b{re.escape(split.replace('_', '-'))}\b")


def _only(folder: Path, files: list[_File], part: str, split: str) -> Path:
    files = _prefer(files, _in_split(split))
    depth = min((file.name.count("/") for file in files), default=0)
    files = [file for file in files if file.name.count("/") == depth]
    if not files:
        raise InputError(f"found no {part} in {folder}: name their file with --{part}")
    if len(files) > 1:
        raise InputError(
            f"several files in {folder} could be the {part} ({examples([file.name for file in files])}): "
            f"name one with --{part}"
        )
    return files[0].path


def _find_qrels(folder: Path, files: list[_File], split: str | None) -> Path:
    by_form = [file for file in files if file.form == "qrels"]
    by_name = [file for file in files if file.is_called(_QRELS_NAME) and not file.is_called("readme")]
    named_tables = [file for file in by_name if file.form in _RECORD_FORMATS and not file.is_called(_TOPICS_NAME)]
    found = [file for file in by_form if file in by_name] or named_tables or by_form or by_name
    if split and found and not any(map(_in_split(split), found)):
        raise InputError(
            f"{folder} has no judgments for the split {split!r}: choose from {examples([file.name for file in found])}"
        )
    return _only(folder, found, "qrels", split or "test")


def _fitting_topics(files: list[_File], qrels: Qrels) -> list[_File]:
    """The files that hold most of the judged topics, less any that does so only by holding the judged documents."""
    possible = [
        file for file in files if file.form in {"topics", *_RECORD_FORMATS} - {"trec"} and file.size < _LARGEST_TOPICS
    ]
    named = [file for file in files if file.is_called(_TOPICS_NAME) and (file in possible or file.form == "text")]
    documents = {document for grades in qrels.values() for document in grades}
    for candidates in (named, possible):
        fitting = {}
        for file in candidates:
            with suppress(InputError):
                topics = read_topics(file.path)
                if 2 * len(judged_topics(qrels, topics)[0]) > len(qrels):
                    fitting[file] = len(documents & topics.keys()) * 10 >= len(documents) * 9
        if candidates is possible and len(possible) > 1 and all(fitting.values()):
            fitting.pop(max(possible, key=lambda file: file.size), None)
        if found := [file for file, has_documents in fitting.items() if not has_documents] or list(fitting):
            return found
        if tables := [file for file in named if file in possible]:
            # Reading them in earnest says why they don't fit.
            return tables
    return []


def _find_documents(folder: Path, files: list[_File], qrels: Qrels) -> list[Path]:
    """The folder that the judged ids are paths in, or else the files of records."""
    judged = {document for grades in qrels.values() for document in grades}
    homes: Counter[Path] = Counter()
    for file in files:
        parts = file.name.split("/")
        homes.update(
            folder.joinpath(*parts[:depth]) for depth in range(len(parts)) if "/".join(parts[depth:]) in judged
        )
    if homes:
        return [homes.most_common(1)[0][0]]
    tables = [file for file in files if file.form in _RECORD_FORMATS]
    tables = _prefer(tables, lambda file: not file.is_called(f"{_TOPICS_NAME}|{_QRELS_NAME}"))
    if not tables:
        raise InputError(
            f"found no documents in {folder} with ids such as {examples(sorted(judged))}: "
            "name their file or folder with --documents"
        )
    form = max(tables, key=lambda file: file.size).form
    tables = [file for file in tables if file.form == form]
    # A classic collection comes in many files of any name; other records may have tables of something else beside them.
    return [
        file.path
        for file in (
            tables if form in ("trec", "smart") else _prefer(tables, lambda file: file.is_called(_DOCUMENTS_NAME))
        )
    ]
