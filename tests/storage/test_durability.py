"""Killed writers, failing disks, second writers and damaged files."""

import errno
import itertools
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from buscador import Index
from buscador.errors import CorruptIndexError, IndexBusyError
from buscador.storage.transaction import transaction

# Forks a writer for each line that it reads, so that a hundred of them share one start-up.
WRITERS = """
import os, sys
from buscador import Index
from tests.storage.test_durability import generation, next_documents

for _ in range(4):
    Index.open(sys.argv[1]).add(next_documents(generation(Index.open(sys.argv[1]))))
for _ in sys.stdin:
    if not os.fork():
        index = Index.open(sys.argv[1])
        print(os.getpid(), flush=True)
        while True:
            index.add(next_documents(generation(index)))
            os.write(1, b"%d\\n" % generation(index))  # In one piece, since the kill may come at any moment.
    os.wait()
    print("dead", flush=True)
"""


def next_documents(last):
    """Each commit replaces twenty documents and adds one, so commits delete, add and merge."""
    return [{"id": f"g{last + 1}", "text": "marca"}, *({"id": n, "text": f"común v{last + 1}"} for n in range(20))]


def generation(index):
    """The number of the commit, which must be whole."""
    number = index.count("marca")
    assert len(index) == number + 20
    assert index.count(f"v{number}") == 20
    return number


@pytest.fixture
def index(make_index):
    return make_index(*next_documents(0))


def test_a_writer_killed_at_100_random_moments(index):
    rng, pipes = random.Random(0), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", WRITERS, index.path], cwd=Path(__file__).parents[2], **pipes
    ) as parent:
        last = 0
        for _ in range(100):
            print(file=parent.stdin, flush=True)
            writer = int(parent.stdout.readline())
            time.sleep(rng.uniform(0, 0.08))
            os.kill(writer, signal.SIGKILL)
            acknowledged = max([last, *map(int, iter(parent.stdout.readline, "dead\n"))])
            reopened = Index.open(index.path)
            last = generation(reopened)
            assert last >= acknowledged
            assert not reopened.check()
        parent.stdin.close()
    assert last > 5
    index.add(next_documents(last))
    assert {path.name for path in index.path.glob("*.part")} == index.snapshot.manifest.files.keys()


def test_a_write_that_fails_at_each_step(index, monkeypatch):
    left = itertools.count()

    def failing(real):
        def call(*arguments, **options):
            if next(left) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        return call

    outcomes = set()
    for step in range(40):
        before, left = generation(Index.open(index.path)), itertools.count(-step)
        with monkeypatch.context() as patch:
            for owner, name in [(Path, "open"), (Path, "replace"), (Path, "unlink"), (os, "fsync")]:
                patch.setattr(owner, name, failing(getattr(owner, name)))
            try:
                failed = not index.add(next_documents(before))
            except OSError:
                failed = True
        reopened = Index.open(index.path)
        outcomes.add((failed, generation(reopened) - before))
        assert not reopened.check()
    assert outcomes == {(True, 0), (True, 1), (False, 1)}


def test_a_full_disk_leaves_the_last_commit(index):
    before, limit = sorted(index.path.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limit[1]))
    try:
        with pytest.raises(OSError, match="while writing the index"):
            index.add({"id": f"n{n}", "text": f"w{n}"} for n in range(5000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert sorted(index.path.iterdir()) == before
    assert generation(Index.open(index.path)) == 1


def test_a_second_writer_waits_or_names_the_first_and_readers_go_on(index, monkeypatch):
    other = Index.open(index.path)
    waiting = threading.Thread(target=other.add, args=[next_documents(1)])
    with transaction(index.path):
        with monkeypatch.context() as patch, pytest.raises(IndexBusyError, match=f"process {os.getpid()}"):
            patch.setattr("buscador.storage.transaction.WAIT_SECONDS", 0.05)
            other.delete("1")
        waiting.start()
        assert generation(Index.open(index.path)) == 1
    waiting.join()
    assert index.refresh() and generation(index) == 2


def test_any_changed_or_missing_byte_is_named(index, tmp_path, cli):
    (tmp_path / "a.txt").write_text("sal")
    index.update(tmp_path / "a.txt")
    index.delete("1")
    rng = random.Random(0)
    for path in [*index.path.glob("*.part"), index.path / "buscador.json"]:
        whole = path.read_bytes()
        flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.sample(range(len(whole)), 10)]
        for content in (b"", whole[: len(whole) // 2], *flipped):
            path.unlink()
            path.write_bytes(content)
            assert path.name in cli("check", "-i", index.path, status=1).output
            if path.name not in index.snapshot.manifest.sources.values():
                with pytest.raises(CorruptIndexError, match=path.name):
                    Index.open(index.path)
        path.write_bytes(whole)
    cli("check", "-i", index.path)


def test_more_segments_than_the_usual_limit_of_open_files(make_index, monkeypatch):
    for module in ("segments", "merging"):
        monkeypatch.setattr(f"buscador.indexing.{module}.BLOCK_DOCUMENTS", 1)
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limit[1]))
    try:
        assert make_index(*["sal"] * 300, lang="es").count("sal") == 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)
