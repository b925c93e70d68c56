"""Whole collections, from the files that their publishers shipped."""

import json
from pathlib import Path

import ir_measures
import numpy as np
import pytest

from buscador import Index, evaluate
from buscador.experiments import find_collection, run_experiment, tune

# nDCG@10 of bm25s with its defaults, a Snowball stemmer and its stop words; `python -m bench.quality` runs it.
BM25S = {"cranfield": 0.373, "cisi": 0.396, "vaswani": 0.428, "scifact": 0.686, "xquad-es": 0.807}


def means(result):
    return json.loads(result.stdout)["runs"][0]["mean"]


def test_default_bm25_is_above_bm25s(cli, data):
    ours = np.array([means(cli("experiment", data / name, "--json"))["nDCG@10"] for name in BM25S])
    theirs = np.array(list(BM25S.values()))
    assert ours.mean() > theirs.mean()
    assert (ours >= 0.99 * theirs).all(), ours


def test_vaswani_by_hand_agrees_with_ir_measures(cli, data, tmp_path):
    folder, index, run = data / "vaswani", tmp_path / "index", tmp_path / "run"
    cli("index", folder / "doc-text.trec.gz", "-i", index)
    cli("run", folder / "query-text.trec", "-i", index, "-o", run)
    ours = means(cli("eval", folder / "qrels", run, "--json"))
    for name, value in ours.items():
        theirs = ir_measures.parse_measure(name).calc_aggregate(
            ir_measures.read_trec_qrels(str(folder / "qrels")), ir_measures.read_trec_run(str(run))
        )
        assert value == pytest.approx(theirs, abs=5e-5)
    assert ours["AP"] >= 0.285


@pytest.mark.parametrize("options", [[], ["--by-position"]])
def test_cranfield_by_hand_gives_the_experiments_figures(cli, data, tmp_path, options):
    folder = data / "cranfield"
    experiment = run_experiment(folder, "bm25", index=tmp_path / "index")
    run = cli("run", folder / "cran.qry", "-i", tmp_path / "index", *options).stdout
    assert means(cli("eval", folder / "cranqrel", "-", "--json", input=run)) == experiment.comparison["bm25"].mean


def test_the_sample_gains_from_vectors_which_are_made_once():
    sample = Path(__file__).parents[2]
    collection = find_collection(sample / "qrels", documents=[sample / "corpus"])
    first = run_experiment(collection, ["bm25", "dense", "hybrid"], "nDCG@10")
    assert first.comparison.contrasts["hybrid"]["nDCG@10"].difference > 0.05
    assert run_experiment(collection, "dense").index.info()["commit"] == first.index.info()["commit"]
    tuning = tune(first.index, collection.topics, collection.qrels, k1=1.2, b=0.75, expand=False)
    assert {"fusion", "dense_weight"} <= tuning.options.keys()
    assert tuning.fitted >= tuning.baseline


def test_xquad_scores_the_same_without_accents(data, tmp_path):
    collection = find_collection(data / "xquad-es")
    Index.build(tmp_path / "index", collection.documents)
    unaccented = str.maketrans("áéíóúüÁÉÍÓÚÜ", "aeiouuAEIOUU")
    plain = {topic: text.translate(unaccented) for topic, text in collection.topics.items()}
    runs = [Index.open(tmp_path / "index").run(topics, 10) for topics in (collection.topics, plain)]
    assert plain != collection.topics and runs[0] == runs[1]
    assert evaluate(collection.qrels, runs[1], "nDCG@10").mean["nDCG@10"] >= 0.815
