import hashlib
import json

import pytest

from buscador import Index, InputError, evaluate
from buscador.experiments import find_collection, run_experiment

FILES = {
    "texts/a.txt": "Compra de máquinas industriales",
    "texts/b.txt": "Venta de libros usados",
    "texts/c.txt": "Venta de máquinas usadas",
    "topics.tsv": "1\tcompra de maquinas\n2\tlibros\n",
    "qrels.txt": "1 0 a.txt 2\n2 0 b.txt 1\n",
}


def test_the_command_compares_records_and_writes_nothing_in_the_folder(cli, folder, tmp_path):
    home = folder(FILES)
    before = sorted(home.rglob("*"))
    ranks = ["--rank", "bm25", "--rank", "bm25(k1=0.5)+expand", "--b", "0.3"]
    result = cli("experiment", home, *ranks, "-mAP", "--json", "-o", tmp_path / "out", "--report", tmp_path / "r.html")
    printed = json.loads(result.stdout)
    assert [(run["name"], run["mean"]) for run in printed["runs"]] == [("bm25", {"AP": 1}), (ranks[3], {"AP": 1})]
    options = printed["record"]["rankings"][ranks[3]]
    assert (options["k1"], options["b"], options["expand"], options["k"]) == (0.5, 0.3, True, 1000)
    assert printed["record"]["qrels"]["sha256"] == hashlib.sha256((home / "qrels.txt").read_bytes()).hexdigest()
    assert json.loads((tmp_path / "out" / "experiment.json").read_text())["record"] == printed["record"]
    assert evaluate(tmp_path / "out" / "experiment.qrels", tmp_path / "out" / "bm25.run", "AP").mean == {"AP": 1}
    assert "Venta de libros usados" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert sorted(home.rglob("*")) == before


def test_the_index_is_reused_and_follows_the_files(folder):
    first = run_experiment(folder(FILES), "bm25", "AP")
    assert first.index.info()["dense"] is None
    assert run_experiment(first.collection, "tfidf").index.info()["commit"] == first.index.info()["commit"]
    edited = run_experiment(folder({"texts/b.txt": "Otra cosa"}), "bm25", "AP")
    assert edited.comparison["bm25"].mean["AP"] == 0.5
    assert edited.record["documents"] != first.record["documents"]


def test_topics_and_judgments_beside_the_texts_are_not_indexed(folder):
    assert len(run_experiment(folder({name.removeprefix("texts/"): text for name, text in FILES.items()})).index) == 3


@pytest.mark.parametrize("judged", ["a.txt", "a.txt#p2"])
def test_passages_meet_judgments_of_either_unit(folder, judged):
    home = folder(
        {**FILES, "texts/a.txt": "Otra compra muy distinta. Compra de máquinas hoy.", "qrels.txt": f"1 0 {judged} 1"}
    )
    collection = find_collection(home, documents=[home / "texts"])
    run = run_experiment(collection, "bm25", "AP", building={"passage_size": 4}, unit="passage").comparison["bm25"]
    assert run.mean["AP"] == 1
    assert len(run.run["1"]) == 2 + ("#" in judged)


def test_smart_ids_padded_with_zeros(folder):
    documents = ".I 001\n.W\nsteel\n.X\n7 7 7\n.I 002\n.A\nRuiz\n.I 046\n.T\ncopper\n"
    home = folder(
        {"all": documents, "text": ".I 1\n.W\n7 copper\n.I 2\n.W\nruiz\n", "pairs": "01 0046 0 0\n02 0002 0 0\n"}
    )
    comparison = run_experiment(home, "bm25", ["AP", "NumRet"]).comparison
    assert comparison["bm25"].mean == {"AP": 1, "NumRet": 2}
    assert not any("not in the collection" in notice for notice in comparison.notices)


def test_an_index_of_other_documents_is_left_alone(folder, tmp_path):
    index = Index.create(tmp_path / "mine")
    index.add([{"id": "x", "text": "libros"}])
    with pytest.raises(InputError, match="holds other documents"):
        run_experiment(folder(FILES), index=tmp_path / "mine")
    assert not index.refresh()


def test_relevant_documents_that_the_collection_lacks(folder):
    notices = run_experiment(folder({**FILES, "qrels.txt": "1 0 a.txt 1\n2 0 gone.txt 1\n"})).comparison.notices
    assert any("1 of 2 relevant documents" in notice for notice in notices)
    with pytest.raises(InputError, match="none of the relevant documents"):
        run_experiment(folder({"qrels.txt": "1 0 x 1\n", "corpus.jsonl": '{"id": "y", "text": "libros"}\n'}))


@pytest.mark.parametrize(
    ("ranking", "message"),
    [
        ("bm52", "unknown rank"),
        ("bm25+fast", "unknown search option"),
        ("bm25(b=2)", "from 0 to 1"),
        ("bm25(", "can't read"),
    ],
)
def test_a_bad_ranking_is_refused_before_indexing(folder, cache, ranking, message):
    with pytest.raises(InputError, match=message):
        run_experiment(folder(FILES), ranking)
    assert not cache.exists()
