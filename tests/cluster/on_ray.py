"""A real Ray cluster of a head and three nodes, with token authentication. `test_cluster.py` runs this."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import httpx2
import numpy as np
import pytest
import ray
from ray.cluster_utils import Cluster

from bench.loopback import is_isolated
from buscador import BuscadorError, Index, InputError, cluster
from buscador.search.options import LEXICAL_RANKS
from tests.oracle import listed, random_documents, random_text

FILES, EACH = 9, 150
NODE = {"num_cpus": 1, "object_store_memory": 100 << 20}
QUERIES = ["venta", "de la", "nada", "", "vend* -luz", '"la venta" year:[2003 TO 2007]', "libro AND NOT year:2001"]
QUERIES += [random_text(random.Random(seed), 8) for seed in range(8)]
assert is_isolated(), "run this through bench.loopback"


@pytest.fixture(scope="module")
def nodes():
    # A lost node is noticed within seconds rather than half a minute.
    checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500, "health_check_failure_threshold": 4}
    head = NODE | {"num_cpus": 0, "include_dashboard": False, "_system_config": checks}
    nodes = Cluster(initialize_head=True, head_node_args=head)
    try:
        for _ in range(3):
            nodes.add_node(**NODE)
        yield nodes
    finally:
        ray.shutdown()
        nodes.shutdown()


@pytest.fixture
def source(tmp_path, monkeypatch):
    """Nine files, each a group and a full segment."""
    monkeypatch.setattr("buscador.cluster.building.GROUP_FILES", 1)
    monkeypatch.setattr("buscador.indexing.merging.BLOCK_DOCUMENTS", EACH)
    documents, folder = random_documents(1, FILES * EACH), tmp_path / "source"
    folder.mkdir()
    for number in range(FILES):
        own = [{**each, "size": [1, 1.5][number == 4]} for each in documents[number::FILES]]
        (folder / f"{number}.jsonl").write_text("\n".join(map(json.dumps, own)))
    return folder


def hashing(log=None, first_call=None):
    """An encoder that logs how many texts it is given, and whose first call on a worker does something."""
    driver = os.getpid()

    def encoder(texts):
        if log and os.getpid() != driver:
            with log.open("a") as file:
                file.write("." * len(texts))
            if first_call and not (mark := log.with_suffix(".done")).exists():
                mark.touch()
                first_call()
        return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=16) for text in texts]

    return encoder


def assert_same(ours, theirs, ranks=LEXICAL_RANKS, **options):
    assert len(ours) == len(theirs)
    topics = dict(enumerate(QUERIES))
    for rank in ranks:
        runs = [each.run(topics, 40, rank=rank, syntax=True, **options) for each in (ours, theirs)]
        assert [list(runs[0][topic].items()) for topic in runs[0]] == [
            list(runs[1][topic].items()) for topic in runs[1]
        ]
        assert len(runs[0].scores)


def alone(source, **settings):
    Index.build(source.parent / "alone", source, lang="es", **settings)
    return Index.open(source.parent / "alone", encoder=settings.get("encoder"))


def test_results_equal_one_machines(nodes, source, tmp_path):
    settings = {"encoder": hashing(), "passage_size": 40}
    summary = cluster.build(nodes.address, tmp_path / "i", source, lang="es", **settings)
    assert summary.documents == FILES * EACH and not (tmp_path / "i" / "spool").exists()
    ours, theirs = (
        cluster.ClusterIndex.connect(nodes.address, tmp_path / "i", encoder=hashing()),
        alone(source, **settings),
    )
    assert not ours.check() and ours.info()["fields"] == theirs.info()["fields"] == {"year": "int", "size": "float"}
    assert len(ours.actors) == 3 and ours.info()["segments"] == FILES
    every = (*LEXICAL_RANKS, "dense", "hybrid")
    assert_same(ours, theirs, every, exact=True)
    gone = theirs.search("venta", 40).ids
    for index in (ours, theirs):
        index.delete(gone)
    for options in ({}, {"unit": "passage"}, {"filter": {"year": 2003}}):
        assert_same(ours, theirs, every, exact=True, **options)
    hits = [each.search("venta de libros", rank="bm25", expand=True, explain=True) for each in (ours, theirs)]
    assert [hit.to_dict(True) for hit in hits[0]] == [hit.to_dict(True) for hit in hits[1]]
    assert (hits[0].total, hits[0].counts("year")) == (hits[1].total, hits[1].counts("year"))


def test_a_killed_worker_and_a_lost_node_lose_and_double_nothing(nodes, source, tmp_path):
    encoder = hashing(tmp_path / "log", lambda: os.kill(os.getpid(), signal.SIGKILL))
    doomed = [next(iter(nodes.worker_nodes))]

    def advance(_):
        if doomed:
            nodes.remove_node(doomed.pop(), allow_graceful=False)

    cluster.build(nodes.address, tmp_path / "i", source, lang="es", encoder=encoder, advance=advance)
    nodes.add_node(**NODE)
    ours = Index.open(tmp_path / "i", encoder=encoder)
    assert (tmp_path / "log.done").exists() and not doomed and not ours.check()
    assert_same(ours, alone(source, encoder=hashing()), ["bm25", "dense"])


def test_an_interrupted_build_resumes(nodes, source, tmp_path):
    encoder = hashing(tmp_path / "log")

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cluster.build(nodes.address, tmp_path / "i", source, lang="es", encoder=encoder, advance=interrupt)
    receipts = list((tmp_path / "i").glob("spool/segments/*/receipt.json"))
    finished = {file["name"] for path in receipts for file in json.loads(path.read_text())[1]}
    assert finished and not (tmp_path / "i" / "buscador.json").exists()
    cluster.build(nodes.address, tmp_path / "i", source, lang="es", encoder=encoder)
    ours = Index.open(tmp_path / "i", encoder=encoder)
    assert finished <= ours.snapshot.manifest.files.keys()
    assert_same(ours, alone(source, encoder=hashing()), ["bm25", "dense"])


def test_a_killed_actor_is_restarted_and_a_dead_one_is_an_error(nodes, source, tmp_path):
    cluster.build(nodes.address, tmp_path / "i", source, lang="es")
    ours, expected = (
        cluster.ClusterIndex.connect(nodes.address, tmp_path / "i"),
        listed(alone(source).search("venta", 500)),
    )

    def process():
        return ray.get(ours.actors[1].__ray_call__.remote(lambda _: os.getpid()))

    assert listed(ours.search("venta", 500)) == expected
    os.kill(victim := process(), signal.SIGSTOP)  # So that the search is under way when it dies.
    threading.Timer(0.3, os.kill, [victim, signal.SIGKILL]).start()
    assert listed(ours.search("venta", 500)) == expected
    assert process() != victim
    ray.kill(ours.actors[1], no_restart=True)
    with pytest.raises(BuscadorError, match="no partial answer"):
        for _ in range(1000):
            assert listed(ours.search("venta", 500)) == expected


def test_bad_input_is_reported_as_on_one_machine(nodes, source, tmp_path):
    (source / "bad.jsonl").write_text('{"id": "x", "text": "sal"}\n{"id": ')
    with pytest.raises(InputError, match=r"^\S+bad.jsonl, line 2"):
        cluster.build(nodes.address, tmp_path / "i", source / "bad.jsonl")
    summary = cluster.build(nodes.address, tmp_path / "i", source)
    assert summary.documents == FILES * EACH and [Path(name).name for name in summary.failed] == ["bad.jsonl"]


def test_the_commands_with_a_real_model(nodes, tmp_path, cli):
    here, there = ["-i", tmp_path / "here"], ["-i", tmp_path / "there", "--ray", nodes.address]
    runs = []
    for where in (here, there):
        cli("index", "corpus", *where)
        cli("index", "corpus", *where, "--dense")
        runs.append(cli("run", "qrels/topics.tsv", *where).stdout)
    assert runs[0] == runs[1] != ""
    command = [sys.executable, "-m", "buscador", "serve", "--port", "0", *there]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)))[0]
            answer = httpx2.post(f"{address}/search", json={"query": "café"}, trust_env=False, timeout=60).json()
        finally:
            server.terminate()
    assert [hit["id"] for hit in answer["hits"]] == Index.open(tmp_path / "here").search("café").ids
