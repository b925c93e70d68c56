"""Pooling the best results of several rankings, and keeping the grades that they are given."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from buscador.errors import InputError
from buscador.evaluation import read_qrels, read_run
from buscador.evaluation.qrels import trec_line
from buscador.experiments.rankings import Rankings, parse_rankings
from buscador.formats.files import FilePath
from buscador.index import Index
from buscador.search.hits import Document, Hit


class Pooled(NamedTuple):
    """A result to grade. `found` is None for a run's id that the index lacks."""

    topic: str
    id: str
    found: Hit | Document | None


def pool(
    index: Index,
    topics: Mapping[str, str],
    rankings: Rankings = (),
    depth: int = 10,
    runs: Iterable[Any] = (),
    **shared: Any,
) -> Iterator[list[Pooled]]:
    """For each topic, the first `depth` results of every ranking and run, once each.

    They are shuffled, so that their order doesn't sway the grades. By default every kind of ranking is pooled.
    """
    read = [read_run(run) for run in runs]
    usual = ["bm25", "tfidf", "ql", *(["dense", "hybrid"] if index.snapshot.manifest.settings["dense"] else [])]
    chosen = parse_rankings(rankings or ([] if read else usual), {**shared, "k": depth})
    for run in read:
        if run and not run.keys() & topics.keys():
            raise InputError(
                f"the run {run.name} has none of these topics (it has {run.topics[0]!r}): "
                "use the same topic ids in both"
            )
    for topic, text in topics.items():
        found: dict[str, Hit | Document | None] = {
            name: index.get(name) for run in read if topic in run for name in run.top(topic, depth)
        }
        found |= {hit.id: hit for options in chosen.values() for hit in index.search(text, **options)}
        names = sorted(found)
        random.Random(topic).shuffle(names)
        yield [Pooled(topic, name, found[name]) for name in names]


class Judgments:
    """A TREC qrels file that grows a line at a time. Each grade is on disk before the next is asked for."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self.grades: dict[str, dict[str, float]] = {}
        self._added: list[tuple[str, str, bytes]] = []
        content = self.path.read_bytes() if self.path.exists() else b""
        lines = [line for line in content.splitlines() if line.strip() and not line.startswith(b"#")]
        is_trec = all(len(line.split()) == 4 and line.split()[3][-1:].isdigit() for line in lines)
        is_utf8 = content.decode(errors="replace").encode() == content
        if lines and is_trec and is_utf8:
            self.grades = qrels = read_qrels(path)
            is_trec = not qrels.smart
        if not (is_trec and is_utf8) or self.path.suffix.lower() in (".gz", ".csv", ".xlsx", ".json", ".parquet"):
            raise InputError(
                f"grades are added only to TREC qrels in plain UTF-8, which {path} is not: name a new .txt file"
            )
        self._opening = b"\n" if content and not content.endswith(b"\n") else b""

    def __contains__(self, pair: tuple[str, str]) -> bool:
        return pair[1] in self.grades.get(pair[0], ())

    def __len__(self) -> int:
        return sum(map(len, self.grades.values()))

    def add(self, topic: str, document: str, grade: float) -> None:
        if (topic, document) in self:
            raise InputError(
                f"{self.path} already grades {document!r} for topic {topic!r}: edit that line to change it"
            )
        line = trec_line(topic, document, grade).encode()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(self._opening + line)
            file.flush()
            os.fsync(file.fileno())
        self._opening = b""
        self.grades.setdefault(topic, {})[document] = grade
        self._added.append((topic, document, line))

    def undo(self) -> tuple[str, str] | None:
        """Take back the last grade that this object added, if it still ends the file. Returns its topic and id."""
        if not self._added:
            return None
        topic, document, line = self._added[-1]
        with self.path.open("r+b") as file:
            content = file.read()
            if not content.endswith(line):
                return None
            file.truncate(len(content) - len(line))
        del self._added[-1], self.grades[topic][document]
        return topic, document
