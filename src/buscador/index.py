"""`Index`: the one object that programs, the command line and the server all use."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from buscador.errors import InputError
from buscador.search.direct import Searches
from buscador.search.engine import Engine
from buscador.search.hits import Document, Hits
from buscador.search.options import checked
from buscador.storage.manifest import Manifest, exists
from buscador.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from buscador.evaluation.run import Run
    from buscador.indexing.means import Workers
    from buscador.indexing.sync import Summary
    from buscador.indexing.writer import Writer
    from buscador.rag.excerpts import Context
    from buscador.storage.segment import Segment

FilePath = str | os.PathLike[str]
Advance = Callable[[int], object]


class Index:
    """Searches see one commit: the last that this object made or refreshed to. Safe to use from many threads."""

    def __init__(self, snapshot: Snapshot, encoder: Any = None, device: str | None = None) -> None:
        self.path, self.snapshot = snapshot.folder, snapshot
        self._encoder, self._device = encoder, device
        self._searches: Searches | None = None
        self._writing_lock, self._moving_lock = threading.Lock(), threading.Lock()

    @classmethod
    def create(cls, path: FilePath, *, encoder: Any = None, device: str | None = None, **settings: Any) -> Self:
        """A new, empty index. The settings, such as `lang` and `model`, are those of `indexing.settings.Choices`."""
        index = cls(Snapshot(Path(path).absolute(), Manifest({})), encoder, device)
        with index._writing(settings, new=True):
            pass
        return index

    @classmethod
    def open(cls, path: FilePath, *, model: str | None = None, encoder: Any = None, device: str | None = None) -> Self:
        """A `model` or `encoder` must be the one that made the index's vectors."""
        snapshot, encoder = Snapshot.open(Path(path).absolute()), encoder or model
        if encoder and snapshot.manifest.settings["dense"]:
            from buscador.dense.space import Space

            Space(snapshot.manifest.settings["dense"], encoder).check()
        return cls(snapshot, encoder, device)

    @classmethod
    def build(cls, path: FilePath, sources: FilePath | Iterable[FilePath], **options: Any) -> "Summary":
        """What `buscador index` does: `update`, on an index that is created if need be. If it fails, none is left."""
        encoder, device = options.pop("encoder", None), options.pop("device", None)
        return cls(Snapshot(Path(path).absolute(), Manifest({})), encoder, device).update(sources, **options)

    def update(
        self,
        sources: FilePath | Iterable[FilePath],
        *,
        rebuild: bool = False,
        drop_empty: bool = False,
        exclude: Iterable[FilePath] = (),
        threads: int | None = None,
        advance: Advance = int,
        workers: "Workers | None" = None,
        **options: Any,
    ) -> "Summary":
        """Bring the index up to date with files or folders, in one commit.

        The options are those of `create`, and the fields of `sources.options.ReadOptions`.
        """
        from buscador.indexing.sync import Summary, Sync, source_name, sync_source
        from buscador.sources.options import ReadOptions

        reading = {f.name: options.pop(f.name) for f in dataclass_fields(ReadOptions) if f.name in options}
        paths = map(Path, [sources] if isinstance(sources, str | os.PathLike) else sources)
        how = Sync(ReadOptions(**reading), rebuild, drop_empty, frozenset(map(os.path.realpath, exclude)))
        summary = Summary()
        with self._writing(options, rebuild=rebuild, threads=threads, advance=advance, workers=workers) as writer:
            summary.notices += writer.notices
            for source in {source_name(self.path, path): path for path in paths}.values():
                sync_source(writer, source, how, summary)
            before = writer.snapshot.documents
        summary.documents, summary.replaced = self.snapshot.documents, writer.replaced
        summary.added = writer.added - writer.replaced
        summary.removed = before + summary.added - summary.documents
        return summary

    def add(self, documents: Any, *, threads: int | None = None, advance: Advance = int, **reading: Any) -> int:
        """Add mappings, an Arrow table or a data frame in one commit, replacing any document with the same id."""
        from buscador.indexing.writer import PROGRAM
        from buscador.sources.options import ReadOptions, Report
        from buscador.sources.records import read_records

        report = Report()
        with self._writing(threads=threads, advance=advance) as writer:
            writer.add(read_records(documents, ReadOptions(**reading)), PROGRAM, report)
        for notice in report.notices:
            warnings.warn(notice, stacklevel=2)
        return writer.added

    def delete(self, ids: str | Iterable[str]) -> int:
        """Returns how many of the ids were in the index."""
        from buscador.indexing.sync import forget_files

        with self._writing() as writer:
            found = writer.delete([ids] if isinstance(ids, str) else map(str, ids))
            forget_files(writer, found)
        return sum(len(documents) for _, documents in found)

    def delete_source(self, source: FilePath) -> int:
        from buscador.indexing.sync import drop_source

        with self._writing() as writer:
            return drop_source(writer, Path(source))

    def set_field(self, name: str, values: Callable[["Segment"], Sequence[Any]], type: str = "string") -> None:
        """Write a field in one commit, touching nothing else. `values` gives one for each document of a segment."""
        with self._writing() as writer:
            writer.set_field(name, values, type)

    def merge(self) -> None:
        """Pack the index into as few segments as it fits in, with no deleted text left. Results don't change."""
        with self._writing() as writer:
            writer.merge_all = True

    def set_defaults(self, **options: Any) -> None:
        """Save search options, such as `k1`, for searches that leave them out. None forgets one."""
        if options.keys() & {"filter", "syntax", "offset", "explain", "k"}:
            raise InputError("k, offset, filter, syntax and explain belong to each search, and can't be saved")
        with self._writing() as writer:
            kept = {name: value for name, value in writer.manifest.defaults.items() if name not in options}
            writer.manifest = replace(writer.manifest, defaults=kept | checked(options))

    @contextmanager
    def _writing(self, choices: Mapping[str, Any] | None = None, **how: Any) -> Iterator["Writer"]:
        from buscador.indexing.opening import open_writer
        from buscador.storage.transaction import transaction

        if choices is None and not exists(self.path):
            raise InputError(f"the index at {self.path} is gone: create it again")
        with self._writing_lock, transaction(self.path) as turn:
            writer = open_writer(turn, self.snapshot, choices, encoder=self._encoder, device=self._device, **how)
            yield writer
            writer.commit()
            self.refresh()

    def refresh(self) -> bool:
        """Move to the last commit, which another process may have made. Returns whether there was a later one."""
        with self._moving_lock:
            latest = Snapshot.open(self.path, self.snapshot)
            moved, self.snapshot = latest is not self.snapshot, latest
            if moved:
                self._searches = None
            return moved

    @property
    def engine(self) -> Engine:
        """The current snapshot, ready to search."""
        return (self._searches or self._ready()).engine

    def _ready(self) -> Searches:
        with self._moving_lock:
            self._searches = self._searches or Searches(self._new_engine())
            return self._searches

    def _new_engine(self) -> Engine:
        return Engine(self.snapshot, self._encoder, self._device)

    def search(self, query: str, k: int = 10, *, filter: Any = None, **options: Any) -> Hits:
        """The best k hits. The options are the fields of `search.options.SearchOptions`."""
        return (self._searches or self._ready()).taking(k, options)(query, filter)

    def run(
        self,
        topics: Mapping[str, str],
        k: int = 1000,
        *,
        threads: int | None = None,
        advance: Advance = int,
        **options: Any,
    ) -> "Run":
        """The hits of each topic, as `search` gives them."""
        from buscador.cores import usable_threads
        from buscador.search.batch import run_topics

        if not isinstance(topics, Mapping):
            raise InputError('topics are a mapping of ids to queries, such as {"q1": "maquinas"}')
        engine = self.engine
        return run_topics(engine, topics, engine.options({**options, "k": k}), usable_threads(threads), advance)

    def context(self, queries: str | Sequence[str], budget: int = 2000, **options: Any) -> "Context":
        """Numbered passages for a prompt, within a budget of tokens. See `rag.context.build_context` for options."""
        from buscador.rag.context import build_context

        return build_context(self.engine, queries, budget, **options)

    def count(self, query: str, **options: Any) -> int:
        """Exactly how many documents match."""
        engine = self.engine
        chosen = engine.options(options)
        query_side = engine.prepare(query, chosen, engine.allowed(chosen))
        return Hits(query_side, query_side.top(1)).total

    def counts(self, field: str, query: str | None = None, **options: Any) -> dict[Any, int]:
        """How many documents have each value of a field: of those that match, or of all that pass the filter."""
        engine = self.engine
        chosen = engine.options(options)
        allowed = engine.allowed(chosen)
        return engine.counts(field, None if query is None else engine.prepare(query, chosen, allowed), allowed)

    def get(self, id: str) -> Document | None:
        snapshot = self.snapshot
        address = snapshot.address(str(id))
        return None if address is None else Document(snapshot.segments[address >> 16], address & 0xFFFF)

    def info(self) -> dict[str, Any]:
        from buscador.search.inspection import describe

        if not self.snapshot.manifest.settings["dense"]:
            return describe(self.snapshot)
        from buscador.search.semantic import describe_device

        return describe(self.snapshot) | describe_device(self.engine)

    def postings(self, text: str, limit: int | None = None) -> list[dict[str, Any]]:
        """Each term of a text with its df, and its frequency in each document that has it."""
        from buscador.search.inspection import postings

        return postings(self.engine, text, limit)

    def analyze(self, text: str) -> list[dict[str, Any]]:
        from buscador.search.inspection import analyze

        return analyze(text, self.snapshot.manifest.settings["languages"])

    def check(self) -> list[str]:
        """What is damaged, each with its file; nothing if the index is sound."""
        from buscador.indexing.check import check_index

        return check_index(self.path)

    def __len__(self) -> int:
        return self.snapshot.documents

    def __contains__(self, id: str) -> bool:
        return self.snapshot.address(str(id)) is not None

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r}, documents={len(self)})"
