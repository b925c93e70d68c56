"""A build on Ray. This process holds the lock and commits; Ray places the tasks, and redoes those that are lost."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from buscador.cluster.connection import Cluster, connect, remote_errors
from buscador.cluster.tasks import SEGMENTS, Findings, Job, Receipt, build_table, read_group
from buscador.errors import InputError
from buscador.index import FilePath, Index
from buscador.indexing.means import Means
from buscador.indexing.segments import SEGMENT_BYTES
from buscador.indexing.sync import Summary
from buscador.indexing.writer import Writer
from buscador.sources.field_types import join, parse_type
from buscador.sources.listing import SourceFile
from buscador.sources.options import ReadOptions, Report
from buscador.storage.segment import Segment

GROUP_FILES = 20_000
RETRIES = 5
# A reader takes no CPU of its own, since it mostly waits for the builders, and must never keep them from starting.
_read_group = ray.remote(
    num_cpus=0, max_retries=RETRIES, scheduling_strategy="SPREAD", _generator_backpressure_num_objects=6
)(read_group)
# Without max_calls=0, Ray would start a new process, and load the model again, for each task that has a GPU.
_build_table = ray.remote(max_retries=RETRIES, max_calls=0)(build_table)


def build(address: str, path: FilePath, sources: FilePath | Iterable[FilePath], **options: Any) -> Summary:
    """`Index.build`, with the reading, building and encoding done by the cluster's workers."""
    summary = Index.build(path, sources, workers=RayWorkers(connect(address)), **options)
    shutil.rmtree(Path(path, SEGMENTS), ignore_errors=True)
    with suppress(OSError):
        Path(path, SEGMENTS.parent).rmdir()
    return summary


def file_groups(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    """About a segment's worth each. They don't depend on the cluster, so a build can resume on another."""
    group, size = [], 0
    for file in files:
        if file.signature.startswith("stream:"):
            raise InputError("workers can't read a stream: save it to a file that every node can see")
        group.append(file._replace(path=str(Path(file.path).absolute())))
        size += file.size
        if size >= SEGMENT_BYTES or len(group) == GROUP_FILES:
            yield group
            group, size = [], 0
    if group:
        yield group


class RayWorkers:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def read(
        self, writer: Writer, source: Path, name: str, files: list[SourceFile], options: ReadOptions, report: Report
    ) -> list[Segment]:
        groups, readers = list(file_groups(files))[::-1], list[Any]()
        with self._tasks(writer, readers) as tasks:
            while groups or readers:
                while groups and len(readers) < self._cluster.cpus:
                    readers.append(_read_group.remote(tasks.job, source.absolute(), name, groups.pop(), options))
                [reader], _ = ray.wait(readers, fetch_local=False)
                if found := ray.get(next(reader)):
                    readers.remove(reader)
                    _take_in(found, writer, report)
                else:
                    tasks.submit(next(reader))
        return tasks.segments

    def build(self, writer: Writer, tables: Iterable[pa.Table]) -> list[Segment]:
        with self._tasks(writer, []) as tasks:
            for table in tables:
                tasks.submit(table)
        return tasks.segments

    @contextmanager
    def _tasks(self, writer: Writer, readers: list[Any]) -> Iterator["_Tasks"]:
        tasks = _Tasks(writer, self._cluster)
        try:
            with remote_errors("run the same command again, and it goes on from what was built"):
                yield tasks
                tasks.wait(0)
        finally:
            for each in (*readers, *tasks.running):
                ray.cancel(each)


class _Tasks:
    """The tables being built. Only twice as many as there are CPUs are under way, which bounds the memory."""

    def __init__(self, writer: Writer, cluster: Cluster) -> None:
        settings, means = writer.manifest.settings, writer.means
        on_gpu = cluster.gpus_for(settings, means.device) > 0
        threads = means.threads or 1
        self.job = ray.put(
            Job(
                writer.transaction.folder,
                writer.snapshot.manifest,
                settings,
                Means(threads, means.device, means.encoder),
            )
        )
        self._task = _build_table.options(num_gpus=int(on_gpu), num_cpus=threads if settings["dense"] else 1)
        self._writer, self._most = writer, 2 * cluster.cpus
        self.running: list[Any] = []
        self.segments: list[Segment] = []

    def submit(self, table: Any) -> None:
        self.running.append(self._task.remote(self.job, table))
        self.wait(self._most)

    def wait(self, left: int) -> None:
        while len(self.running) > left:
            [done], self.running = ray.wait(self.running)
            receipt: Receipt = ray.get(done)
            for file in receipt.files:
                self._writer.transaction.adopt(receipt.folder, file)
            for entry in receipt.entries:
                self.segments.append(self._writer.transaction.segment(entry))
                self._writer.means.advance(entry.documents * self.segments[-1].has_rows)


def _take_in(found: Findings, writer: Writer, report: Report) -> None:
    known = writer.manifest.fields
    types = {name: str(join(*map(parse_type, (known.get(name, kind), kind)))) for name, kind in found.types.items()}
    writer.manifest = replace(writer.manifest, fields=known | types)
    for name, kind in types.items():
        if kind.startswith("string") and not found.types[name].startswith(("string", "empty")):
            report.notice(
                f"field {name!r} has another type in some files, so it is compared as text: set it with --field"
            )
    for notice in found.report.notices:
        report.notice(notice)
    report.skipped |= found.report.skipped
    report.failed |= found.report.failed
