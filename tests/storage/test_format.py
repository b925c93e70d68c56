"""An index that a release wrote opens, whole, in every later one. `format1/` must never be written again."""

import shutil
from pathlib import Path

import pytest

from buscador import BuscadorError, Index
from buscador.storage.manifest import Manifest


@pytest.fixture
def frozen(tmp_path):
    return Index.open(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "index"))


def assert_whole(index):
    assert not index.check()
    assert index.get("gone") is None
    assert index.get("007").to_dict() == {
        "id": "007",
        "title": "Pedido",
        "text": "Compra de máquinas del año",
        "fields": {"year": 2024, "tags": ["a", "b"]},
        "file": "records.jsonl",
    }
    assert [(each.heading, each.start) for each in index.get("manual.md").passages] == [("Torno", 0), ("Engrase", 37)]
    hits = index.search("maquina", rank="bm25")
    assert dict(zip(hits.ids, hits.scores, strict=True)) == pytest.approx(
        {"manual.md": 0.349588, "007": 0.280768}, abs=1e-5
    )
    for query, ids in [
        ('"compra de maquinas"', ["007"]),
        ("book", ["en"]),
        ("ano year:2024", ["007"]),
        ("東京", ["ja"]),
    ]:
        assert index.search(query, rank="boolean").ids == ids
    assert index.search("engrase", rank="tfidf", unit="passage").ids == ["manual.md#p2"]
    assert index.search("", 1, rank="dense", vector=[0, 1]).ids == ["en"]


def test_format_1_opens_answers_and_takes_changes(frozen):
    assert_whole(frozen)
    assert frozen.info()["defaults"] == {"k1": 0.9}
    frozen.add([{"id": "new", "text": "sal", "vector": [1, 0]}])
    assert frozen.search("sal", rank="bm25").ids == ["new"]
    frozen.delete("new")
    assert_whole(frozen)


def test_a_later_format_is_named(tmp_path):
    (tmp_path / "buscador.json").write_bytes(Manifest({}, format=99).to_bytes())
    with pytest.raises(BuscadorError, match="format 99, newer"):
        Index.open(tmp_path)
