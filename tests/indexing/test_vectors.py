import numpy as np
import pytest

from buscador import Index, InputError
from buscador.dense.encoder import load_encoder
from buscador.dense.models import ENGLISH, MULTILINGUAL
from buscador.text.boundaries import bags_of_words

E5 = "intfloat/e5-small-v2"


class Counting:
    """An encoder that notes what it is given, and can fail after some texts."""

    def __init__(self, fail_after=None):
        self.seen, self.fail_after = [], fail_after

    def encode(self, texts):
        if self.fail_after is not None and len(self.seen) >= self.fail_after:
            raise KeyboardInterrupt
        self.seen += texts
        return bags_of_words(texts)


def test_only_new_text_is_encoded(make_index):
    encoder = Counting()
    index = make_index("copper mine wheat farm", "copper mine", encoder=encoder, chunking="fixed", passage_size=2)
    assert sorted(encoder.seen[1:]) == ["copper mine", "wheat farm"]
    encoder.seen.clear()
    index.add([{"id": "1", "text": "copper mine olive grove", "year": 2024}, {"id": "3", "text": "wheat  farm"}])
    index.merge()
    assert encoder.seen == ["olive grove"]
    assert [index.search(text, 1, rank="dense").ids for text in ("olive", "wheat")] == [["1"], ["3"]]


def test_an_interrupted_build_resumes(tmp_path):
    documents = [{"id": str(n), "text": f"{n:05} word"} for n in range(700)]
    with pytest.raises(KeyboardInterrupt):
        Index.create(tmp_path, encoder=Counting(fail_after=500)).add(documents)
    [spool] = (tmp_path / "spool").iterdir()
    content = spool.read_bytes()
    spool.write_bytes(content[:100] + b"damaged" + content[107:-9])
    index = Index.open(tmp_path, encoder=(encoder := Counting()))
    index.add(documents)
    assert len(encoder.seen) == 700 - 512 + 2
    assert not spool.parent.exists()
    assert (index.snapshot.segments[0].part("vectors")["vectors"].sum(axis=1) > 0.99).all()


def test_vectors_added_later_equal_a_fresh_build(tmp_path, cli):
    (source := tmp_path / "docs").mkdir()
    (source / "a.txt").write_text("The harbour was dredged for larger ships. " * 60)
    (source / "b.txt").write_text("A copper mine.")
    cli("index", source, "-i", tmp_path / "later", "--lang", "en")
    assert "--dense" in cli("query", "metal", "-i", tmp_path / "later", "--rank", "dense", status=2).stderr
    for name in ("later", "fresh"):
        cli("index", source, "-i", tmp_path / name, "--lang", "en", "--dense")
    later, fresh = (cli("query", "metal", "-i", tmp_path / name, "--json").stdout for name in ("later", "fresh"))
    assert later == fresh
    assert later.index("b.txt") < later.index("a.txt")


def test_settings_are_inherited_and_conflicts_need_a_rebuild(tmp_path):
    (source := tmp_path / "a.txt").write_text("A copper mine.")
    Index.build(path := tmp_path / "index", source, model=E5, metric="ip")
    for same in ({}, {"dense": True}, {"model": E5}, {"metric": "ip"}):
        Index.build(path, source, **same)
    assert Index.open(path).snapshot.manifest.commit == 1
    for other, named in [
        ({"model": ENGLISH}, f"{E5}.*{ENGLISH}"),
        ({"metric": "l2"}, "ip.*l2"),
        ({"dense": False}, E5),
    ]:
        with pytest.raises(InputError, match=f"{named}.*--rebuild"):
            Index.build(path, source, **other)
    Index.build(path, source, model=ENGLISH, rebuild=True)
    assert Index.open(path).search("A copper mine.", rank="dense").scores == pytest.approx([1])


def test_another_model_of_the_same_dimension_is_refused(make_index):
    path = make_index("copper", dense=True).path
    with pytest.raises(InputError, match=f"{MULTILINGUAL}.*{ENGLISH}"):
        Index.open(path, encoder=ENGLISH).search("copper")
    with pytest.raises(InputError, match=f"{MULTILINGUAL}.*{ENGLISH}"):
        Index.open(path, encoder=load_encoder(ENGLISH)).add([{"id": "b", "text": "tin"}])
    with pytest.raises(InputError, match=f"{MULTILINGUAL}.*Counting"):
        Index.open(path, encoder=Counting()).search("copper")


def test_e5_gets_each_prefix_once(make_index):
    index = make_index("a copper mine", "passage: a copper mine", model=E5)
    query, passage = load_encoder(E5).encode(["query: metal", "passage: a copper mine"])
    for text in ("metal", "query: metal"):
        assert index.search(text, rank="dense").scores == pytest.approx([query @ passage] * 2, abs=1e-6)


def test_own_vectors_survive_merges_and_replacement(make_index):
    index = make_index({"id": "a", "text": "uno " * 900, "vector": [1, 0]}, {"id": "b", "vector": [0, 1]}, dimension=2)
    index.add([{"id": "a", "text": "uno " * 900, "vector": [-1, 0]}])
    index.merge()
    hits = index.search("", rank="dense", vector=np.array([1, 0]))
    assert (hits.ids, hits.scores.tolist()) == (["b", "a"], [0, -1])


def test_own_vectors_beside_encoded_ones(make_index):
    [vector] = load_encoder(ENGLISH).encode(["wheat"])
    index = make_index({"id": "own", "text": "x", "vector": vector}, "copper", model=ENGLISH)
    index.add([{"id": "3", "text": "tin"}])
    index.merge()
    assert [index.search(text, 1, rank="dense").ids for text in ("wheat", "copper")] == [["own"], ["2"]]


@pytest.mark.parametrize(
    ("document", "settings", "message"),
    [
        ({"vector": [1, 2, 3]}, {"dimension": 2}, "'a' has 3 numbers, but the index's have 2"),
        ({"vector": [1e30, 0]}, {"dimension": 2}, "beyond"),
        ({}, {"dimension": 2}, "give each document a `vector`"),
        ({"vector": [1] * 384}, {"dense": True}, "which model made them"),
        ({}, {"dimension": 0}, "above 0"),
        ({}, {"dimension": 2, "layer": 3}, "applies to a model"),
        ({}, {"dense": True, "metric": "taxicab"}, "unknown metric"),
        ({}, {"modle": "x"}, "unknown option 'modle'"),
        ({}, {"dense": True, "passage_size": 600}, "reads 512 tokens"),
        ({}, {"encoder": lambda texts: [[np.nan]] * len(texts)}, "NaN"),
        ({}, {"encoder": lambda texts: [1.0, 2.0]}, "shape"),
    ],
)
def test_bad_vectors_and_settings(make_index, document, settings, message):
    with pytest.raises(InputError, match=message):
        make_index({"id": "a", "text": "uno", **document}, **settings)
