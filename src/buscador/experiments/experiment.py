"""Index a collection, run some rankings on it, and compare them."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from buscador.cache import cache_folder
from buscador.errors import InputError
from buscador.evaluation import Comparison, Run, compare, read_run
from buscador.evaluation.ids import escape
from buscador.evaluation.matching import examples
from buscador.evaluation.output import replacing
from buscador.evaluation.qrels import trec_line
from buscador.evaluation.scoring import parse_measures
from buscador.experiments.collection import RECORD, Collection, find_collection
from buscador.experiments.rankings import Rankings, parse_rankings
from buscador.experiments.record import installed, make_record
from buscador.formats.files import FilePath
from buscador.index import Index
from buscador.search.options import LEXICAL_RANKS
from buscador.storage.manifest import Manifest, exists

Progress = Callable[[str, float | None], AbstractContextManager[Callable[[float], object]]]
"""Given a label and a total, it yields a function that advances a bar."""

DEFAULT_RANKINGS = ("bm25", "tfidf", "ql")
_WIDEST_PADDING = 8
_PASSAGE = re.compile(r"#p\d+\Z")


def no_progress(label: str, total: float | None) -> AbstractContextManager[Callable[[float], object]]:
    return nullcontext(float)


@dataclass(frozen=True)
class Experiment:
    collection: Collection
    index: Index
    comparison: Comparison
    record: dict[str, Any]

    def write_report(self, path: FilePath) -> None:
        from buscador.evaluation.report import write_report

        @cache
        def describe(name: str) -> str:
            document = self.index.get(name)
            text = "" if document is None else document.title or document.text
            return text[:100] + "…" * (len(text) > 100)

        write_report(self.comparison, path, self.collection.topics, describe, self.record)

    def save_record(self, path: FilePath | None = None) -> Path:
        """Write the results and how they were made; by default, in the cache folder."""
        content = {**self.comparison.to_dict(statistics=len(self.comparison.runs) > 1), "record": self.record}
        path = Path(path or cache_folder() / "experiments" / f"{_key(self.record)}.json")
        with replacing(path) as file:
            file.write(json.dumps(content, indent=2).encode() + b"\n")
        return path

    def save(self, folder: FilePath) -> Path:
        """Write each run and the judgments in TREC form, for any other tool, and the record, whose path is returned."""
        names = {_file_name(run.name): run for run in self.comparison.runs}
        if len(names) < len(self.comparison.runs):
            names = {f"{number}-{_file_name(run.name)}": run for number, run in enumerate(self.comparison.runs, 1)}
        judgments = Path(folder, "experiment.qrels")
        if judgments.resolve() != self.collection.qrels_path.resolve():
            with replacing(judgments) as file:
                for topic, grades in self.collection.qrels.items():
                    file.write("".join(trec_line(topic, *judged) for judged in grades.items()).encode())
        for name, evaluation in names.items():
            evaluation.run.write(Path(folder, f"{name}.run"))
        return self.save_record(Path(folder, RECORD))


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+=-]+", "_", name).strip("_.")[:100] or "run"


def _key(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def run_experiment(
    collection: Collection | FilePath,
    rankings: Rankings = (),
    measures: Any = None,
    *,
    index: FilePath | None = None,
    building: Mapping[str, Any] | None = None,
    threads: int | None = None,
    device: str | None = None,
    progress: Progress = no_progress,
    k: int = 1000,
    **shared: Any,
) -> Experiment:
    """`building` has options of `Index.build`, such as `lang` and `model`, and `shared` has search options.

    The index is kept in the cache folder, or at `index`, and gets vectors only when a ranking needs them.
    """
    chosen, parsed = parse_rankings(rankings or DEFAULT_RANKINGS, {**shared, "k": k}), parse_measures(measures)
    if not isinstance(collection, Collection):
        collection = find_collection(collection)
    building = {name: value for name, value in (building or {}).items() if value not in (None, ())}
    sources = [str(source.resolve()) for source in collection.documents]
    path = Path(
        index or cache_folder() / "experiments" / _key([sources, building, installed("buscador"), Manifest({}).format])
    )
    _check_place(path, sources)

    options = {**building, "threads": threads, "device": device}
    if any(ranking.get("rank", "bm25") not in LEXICAL_RANKS for ranking in chosen.values()):
        options["dense"] = True
    else:
        options.pop("model", None)
    if inside := [
        part
        for part in (collection.topics_path, collection.qrels_path)
        if any(map(part.resolve().is_relative_to, sources))
    ]:
        options["exclude"] = inside
    with progress("Indexing", None) as advance:
        summary = Index.build(path, collection.documents, drop_empty=True, advance=advance, **options)
    if failed := {**dict.fromkeys(summary.missing, "it is missing"), **summary.failed}:
        name, cause = next(iter(failed.items()))
        raise InputError(f"{name} wasn't indexed, so the figures would be wrong: {cause}")
    built = Index.open(path, device=device)
    unread = [f"{len(summary.skipped)} files were not indexed ({examples(summary.skipped)})."] * bool(summary.skipped)
    judges_passages = any(
        _PASSAGE.search(name) and name not in built for grades in collection.qrels.values() for name in grades
    )
    absent = [] if judges_passages else _absent(collection, built)

    runs = {}
    for name, ranking in chosen.items():
        with progress(name, len(collection.topics)) as advance:
            runs[name] = built.run(collection.topics, threads=threads, advance=advance, **ranking)
        if built.engine.options(ranking).unit == "passage" and not judges_passages:
            runs[name] = _by_best_passage(runs[name])
    comparison = compare(collection.qrels, runs, parsed)
    comparison.notices = list(
        dict.fromkeys([*collection.notices, *summary.notices, *unread, *absent, *comparison.notices])
    )
    record = make_record(
        collection,
        built,
        chosen,
        building=building,
        topic_fields=list(collection.topic_fields),
        measures=list(map(str, parsed)),
    )
    return Experiment(collection, built, comparison, record)


def _by_best_passage(run: Run) -> Run:
    """Each document with the score of its best passage (MaxP), for judgments that name documents."""
    return read_run(
        {topic: {_PASSAGE.sub("", name): score for name, score in reversed(run[topic].items())} for topic in run}
    )


def _check_place(path: Path, sources: Sequence[str]) -> None:
    """Another collection's documents would change the figures, and the experiment would change its index."""
    if exists(path):
        found = Index.open(path)
        own = found.info()["sources"]
        if set(own) - set(sources) or (len(found) and not own):
            raise InputError(f"the index at {path} holds other documents: name a new one with -i, or leave -i out")


def _absent(collection: Collection, index: Index) -> list[str]:
    """A notice about relevant documents that the index lacks. If it lacks them all, that is an error."""
    qrels = collection.qrels
    relevant = dict.fromkeys(name for grades in qrels.values() for name, grade in grades.items() if grade > 0)
    widths = range(_WIDEST_PADDING + 1 if qrels.smart else 1)
    absent = [
        name
        for name in relevant
        if not any(each in index for width in widths for each in {name.zfill(width), escape(name)})
    ]
    if absent and len(absent) == len(relevant):
        raise InputError(
            f"none of the relevant documents ({examples(absent)}) is in {collection.documents[0]}: "
            "name the documents with --documents, or their id field with --id-field"
        )
    return [
        f"{len(absent)} of {len(relevant)} relevant documents are not in the collection ({examples(absent)})."
    ] * bool(absent)
