import json
from pathlib import Path

import pytest

SAMPLE = [Path(__file__).parents[1] / "classify" / "sample.csv", "--label-field", "domain", "--features", "tfidf"]


def test_train_then_evaluate(cli, tmp_path):
    assert "24 texts of 3 classes" in cli("classify", "train", *SAMPLE, "-o", tmp_path / "m", "--other").stdout
    (tmp_path / "test.csv").write_text("text,label\nel juez y el fiscal,LEG\nlos bonos del banco,MED\n", "utf-8")
    found = json.loads(cli("classify", "evaluate", tmp_path / "test.csv", "--model", tmp_path / "m", "--json").stdout)
    assert (found["accuracy"], found["macro_f1"], found["labels"]) == (0.5, 0.5, ["FIN", "LEG", "MED", "other"])
    assert found["confusion"][2] == [1, 0, 0, 0] and found["per_class"]["LEG"]["f1"] == 1 and found["milliseconds"] > 0


def test_cross_validation_prints_every_table(cli):
    found = cli("classify", "evaluate", *SAMPLE, "--permutations", 19).stdout
    for part in ("4-fold cross-validation, 10 times", "PR AUC", "majority class  0.333", "true \\ predicted"):
        assert part in found
    assert "p = 0.0500, better than chance" in found


def test_a_comparison_and_its_report(cli, tmp_path):
    (tmp_path / "t.csv").write_text(SAMPLE[0].read_text("utf-8").replace("MED", "<b>MED"), "utf-8")
    options = ["--classifier", "svm", "--classifier", "bayes", "--grid", "C=2", "--repeats", 2, "--json"]
    found = cli("classify", "evaluate", tmp_path / "t.csv", *SAMPLE[1:], *options, "--report", tmp_path / "r.html")
    results = {result["name"]: result["parameters"] for result in json.loads(found.stdout)["results"]}
    assert results == {"tfidf + svm": {"C": 2}, "tfidf + bayes": {"alpha": 0.03}}
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("Confusion matrix") == 2 and "&lt;b&gt;MED" in page and "<b>MED" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--classifier", "knn"], "choose one of svm, logistic"),
        (["--grid", "depth=2"], "svm has no parameter 'depth'"),
        (["--grid", "C=-1"], "C takes numbers above 0"),
        (["--grid", "C"], "write it like C=1"),
        (["--epochs", 2], "svm has no parameter 'epochs'"),
        (["--threshold", 7], "from 0 to 1"),
        (["--layer", "input"], "tfidf uses no encoder"),
        (["--group", "autor"], "has no field 'autor'"),
        (["--group", "domain"], "2 groups of each class"),
        (["--lang", "klingon"], "unknown language"),
        (["--features", "both"], "train makes one classifier"),
    ],
)
def test_mistakes_are_explained(options, message, cli, tmp_path):
    assert message in cli("classify", "train", *SAMPLE, "-o", tmp_path / "m", *options, status=2).stderr
