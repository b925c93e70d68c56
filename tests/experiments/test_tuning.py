import json

import pytest

from buscador import Index, InputError
from buscador.experiments import tune

GRID = {"b": [0, 1]}


@pytest.fixture
def index(tmp_path):
    """Each word has a short document, which b=1 puts first, and a long one that repeats it, which b=0 does."""
    index = Index.create(tmp_path / "index", lang="en")
    texts = {"short": "w{0}", "long": "w{0} w{0}" + " filler" * 40}
    index.add([{"id": f"{kind}{n}", "text": text.format(n)} for n in range(6) for kind, text in texts.items()])
    return index


def judged(*kinds):
    return {str(n): f"w{n}" for n in range(len(kinds))}, {str(n): {f"{kind}{n}": 1} for n, kind in enumerate(kinds)}


def test_a_gain_that_holds_on_other_topics(index):
    result = tune(index, *judged(*["long"] * 6), "P@1", folds=3, grid=GRID)
    assert (result.baseline, result.held_out, result.fitted) == (0, 1, 1)
    assert result.options == {"rank": "bm25", "b": 0}
    assert result.p_randomisation == pytest.approx(2 / 64)


def test_a_topic_has_no_say_in_its_own_options(index):
    result = tune(index, *judged("long", "short"), "P@1", folds=2, grid=GRID)
    assert (result.baseline, result.held_out, result.fitted) == (0.5, 0, 0.5)


def test_saving_changes_searches_but_not_the_next_baseline(cli, index, tmp_path):
    for name, content in zip(("topics.json", "qrels.json"), judged(*["long"] * 6), strict=True):
        (tmp_path / name).write_text(json.dumps(content))
    command = ["tune", tmp_path / "topics.json", tmp_path / "qrels.json", "-i", index.path, "-m", "P@1", "--k1", "1.1"]
    assert "held out (5 folds)" in cli(*command).stdout
    assert Index.open(index.path).search("w0").ids[0] == "short0"
    cli(*command, "--grid", "b=0,1", "--save")
    assert Index.open(index.path).search("w0").ids[0] == "long0"
    assert Index.open(index.path).info()["defaults"] == {"b": 0, "k1": 1.1}
    assert json.loads(cli(*command, "--json").stdout)["baseline"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 3}, "3 folds of 2"),
        ({"rank": "boolean"}, "nothing is left to tune"),
        ({"grid": {"b": [7]}}, "from 0 to 1"),
        ({"grid": GRID, "b": 1}, "both given and in the grid"),
        ({}, "0 with every option"),
    ],
)
def test_mistakes(index, options, message):
    with pytest.raises(InputError, match=message):
        tune(index, *judged("other", "other"), **{"folds": 2, **options})
