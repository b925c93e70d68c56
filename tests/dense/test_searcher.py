"""Vector search against brute force, on the CPU, on a stand-in for GPUs, and on real ones where there are any."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from buscador import Index, InputError
from buscador.dense import devices, flat, searcher
from buscador.dense.vectors import METRICS
from buscador.search.semantic import describe_device

needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not faiss.get_num_gpus(), reason="FAISS sees no GPU")]


class StrictIndex:
    """A CPU index with a GPU's faults: it ignores selectors, refuses k above 2048, and fails under two threads."""

    def __init__(self, resources, dimension, metric, config):
        self.index, self.resources = faiss.IndexFlat(dimension, metric), resources
        self.resources.device = config.device

    def add(self, vectors):
        if self.resources.full:
            raise RuntimeError("out of memory")
        self.index.add(vectors)

    def search(self, queries, k, params=None):
        assert k <= 2048
        assert self.resources.busy.acquire(blocking=False)
        self.resources.searches += 1
        time.sleep(0.0005)
        self.resources.busy.release()
        return self.index.search(queries, k)


@pytest.fixture
def cards(monkeypatch):
    cards = [SimpleNamespace(busy=threading.Lock(), searches=0, full=False) for _ in range(2)]
    parts = {"GpuIndexFlat": StrictIndex, "GpuIndexFlatConfig": SimpleNamespace, "get_num_gpus": lambda: 2}
    for name, value in {**parts, "StandardGpuResources": iter(cards).__next__}.items():
        monkeypatch.setattr(faiss, name, value, raising=False)
    monkeypatch.setattr(devices, "has_driver", lambda: True)
    flat.gpus.cache_clear()
    yield cards
    flat.gpus.cache_clear()


@pytest.fixture(params=["cpu", "stand-in", pytest.param("gpu", marks=needs_gpu)])
def device(request):
    if request.param == "stand-in":
        request.getfixturevalue("cards")
    return "cpu" if request.param == "cpu" else "gpu"


def build(path, vectors, metric="ip", batches=1, order=None):
    index = Index.create(path, dimension=vectors.shape[1], metric=metric, lang="en")
    for batch in np.array_split(np.arange(len(vectors)) if order is None else order, batches):
        index.add([{"id": str(n), "text": "x", "n": n, "vector": vectors[n]} for n in batch.tolist()])
    return index


def brute_force(vectors, query, metric, allowed, k):
    if metric == "cosine":
        vectors, query = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), query / np.linalg.norm(query)
    scores = -((vectors - query) ** 2).sum(axis=1) if metric == "l2" else vectors @ query
    ranked = sorted(((scores[n], str(n)) for n in allowed), reverse=True)[:k]
    return [name for _, name in ranked], [score for score, _ in ranked]


@pytest.mark.parametrize("metric", METRICS)
def test_exact_search_at_any_selectivity_and_depth(tmp_path, device, metric):
    rng = np.random.default_rng(1)
    # Few distinct vectors, so ties abound; the allowed rows are all far from the query.
    query = rng.normal(size=7)
    vectors = rng.normal(size=(300, 7))[rng.integers(300, size=6000)]
    vectors = vectors[np.argsort(vectors @ query)]
    build(tmp_path, vectors, metric, batches=2, order=rng.permutation(6000)).delete(map(str, range(0, 6000, 7)))
    index = Index.open(tmp_path, device=device)
    for below, k in [(6000, 1), (6000, 10), (6000, 2500), (1200, 10), (600, 40), (3, 10), (1, 10)]:
        hits = index.search("", k, rank="dense", vector=query, filter=f"n:[* TO {below - 1}]")
        ids, scores = brute_force(vectors, query, metric, [n for n in range(below) if n % 7], k)
        assert hits.ids == ids
        assert hits.scores == pytest.approx(scores, abs=1e-4)


def test_scores_depend_on_neither_segments_nor_order(tmp_path):
    rng = np.random.default_rng(2)
    vectors, query = rng.normal(size=(400, 70)), rng.normal(size=70)
    one = build(tmp_path / "one", vectors, "cosine")
    many = build(tmp_path / "many", vectors, "cosine", batches=13, order=rng.permutation(400))
    expected = one.search("x", 300, vector=query)
    for _ in ("as added", "merged"):
        hits = many.search("x", 300, vector=query)
        assert (hits.ids, hits.scores.tolist()) == (expected.ids, expected.scores.tolist())
        many.merge()


def test_every_gpu_is_used_by_one_thread_at_a_time(tmp_path, cards):
    vectors = np.random.default_rng(3).normal(size=(200, 8))
    index = build(tmp_path, vectors, "cosine", batches=2)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda vector: index.search("", 1, rank="dense", vector=vector).ids[0], vectors[:40])
    assert list(found) == [str(n) for n in range(40)]
    assert [(card.device, card.searches) for card in cards] == [(0, 40), (1, 40)]
    assert describe_device(index.engine)["device"] == "cuda (FAISS sees 2 GPUs)"
    with pytest.raises(InputError, match="cuda:2 was asked for, but FAISS sees 2 GPUs"):
        Index.open(tmp_path, device="cuda:2").search("", vector=vectors[0])


def test_a_full_gpu_leaves_its_segment_to_the_cpu(tmp_path, cards):
    cards[1].full = True
    vectors = np.random.default_rng(3).normal(size=(200, 8))
    assert build(tmp_path, vectors, "cosine", batches=2).search("", 1, rank="dense", vector=vectors[150]).ids == ["150"]
    assert [card.searches for card in cards] == [1, 0]


def test_asking_for_a_gpu_that_is_not_there(monkeypatch):
    monkeypatch.setattr(devices, "has_driver", lambda: False)
    assert devices.search_device(None) == ("cpu", "no NVIDIA driver is installed")
    with pytest.raises(InputError, match="--device cpu"):
        devices.encoding_device("gpu")


@pytest.mark.parametrize("metric", METRICS)
def test_the_compressed_scan(tmp_path, monkeypatch, metric):
    """Correlated dimensions, a large mean, a dead dimension and uneven lengths."""
    monkeypatch.setattr(searcher, "EXACT_ROWS", 1000)
    rng = np.random.default_rng(4)
    vectors = (rng.normal(size=(9040, 30)) @ rng.normal(size=(30, 96)) + 8) * rng.uniform(0.8, 1.2, (9040, 1))
    vectors[:, 5] = 0
    build(tmp_path, vectors[:9000], metric, batches=2).delete(map(str, range(0, 9000, 7)))
    index = Index.open(tmp_path, device="cpu")
    assert "compressed" in describe_device(index.engine)["vector_search"]
    for below in (9000, 700, 20):
        options, allowed = {"rank": "dense", "filter": f"n:[* TO {below - 1}]"}, [n for n in range(below) if n % 7]
        found = 0
        for query in vectors[9000:]:
            hits, exact = (index.search("", 10, vector=query, exact=exact, **options) for exact in (False, True))
            assert len(hits) == 10
            assert {int(name) for name in hits.ids} <= set(allowed)
            assert hits.ids == index.search("", 100, vector=query, **options).ids[:10]
            found += len(set(hits.ids) & set(exact.ids))
        assert exact.ids == brute_force(vectors, query, metric, allowed, 10)[0]
        assert found >= 0.99 * 400


def test_a_document_of_many_passages_counts_once(tmp_path, monkeypatch, device):
    """One document owns the 4,200 nearest passages, in the exact search and in the compressed one."""
    rng = np.random.default_rng(5)
    words = {f"far{n}": rng.normal(size=64) for n in range(200)} | {"a": np.ones(64)}
    words |= {f"near{n}": 1 + rng.normal(size=64) / 9 for n in range(4200)}
    encode = lambda texts: [words[text] for text in texts]  # noqa: E731
    index = Index.create(tmp_path, encoder=encode, chunking="fixed", passage_size=1, lang="en")
    texts = {"long": " ".join(f"near{n}" for n in range(4200))} | {f"far{n}": f"far{n}" for n in range(200)}
    index.add([{"id": name, "text": text} for name, text in texts.items()])
    best = sorted(texts, key=lambda name: -max(words[w].sum() / np.linalg.norm(words[w]) for w in texts[name].split()))
    for exact_rows in (10_000, 1000):
        monkeypatch.setattr(searcher, "EXACT_ROWS", exact_rows)
        index = Index.open(tmp_path, encoder=encode, device=device)
        assert index.search("a", 10, rank="dense").ids == best[:10]
        assert all(name.startswith("long#p") for name in index.search("a", 10, rank="dense", unit="passage").ids)
