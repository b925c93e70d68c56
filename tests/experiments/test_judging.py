import json
import re

import pytest

from buscador import Index, InputError, read_qrels
from buscador.experiments import Judgments, pool

IDS = ["a.pdf#3", "Informe anual.pdf", "x" * 200, 7, "007"]


@pytest.fixture
def judge(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs.jsonl").write_text("".join(json.dumps({"id": i, "text": "acero \x1b[2J"}) + "\n" for i in IDS))
    (tmp_path / "topics.tsv").write_text("t 1\tacero\nt2\tnada\n")
    cli("index", "docs.jsonl")

    def answer(keys, *options):
        """The ids that were shown, in order."""
        result = cli("judge", "topics.tsv", "-o", "qrels.txt", *options, input="".join(f"{key}\n" for key in keys))
        assert "\x1b" not in result.output
        return re.findall(r"^\[([^]]+)\]", result.stderr.replace("x\nx", "xx"), re.MULTILINE)

    return answer


def test_ids_survive_index_run_judge_and_eval(cli, judge):
    cli("run", "topics.tsv", "-o", "run.txt")
    judge("11111", "--run", "run.txt")
    assert read_qrels("qrels.txt") == {"t 1": dict.fromkeys(map(str, IDS), 1)}
    mean = json.loads(cli("eval", "qrels.txt", "run.txt", "-mAP", "-mNumRelRet", "--json").stdout)["runs"][0]["mean"]
    assert list(mean.values()) == [1, 5]


def test_skip_undo_and_resume(judge):
    first, second, third, *_ = shown = judge(["3", "s", "9", "1", "u", "2"])
    assert shown[4] == third
    assert read_qrels("qrels.txt") == {"t 1": {first: 3, third: 2}}
    assert judge("0q")[:2] == [second, shown[3]]
    assert read_qrels("qrels.txt") == {"t 1": {first: 3, third: 2, second: 0}}


def test_the_pool_is_the_union_of_the_top_results(tmp_path):
    index = Index.create(tmp_path / "index")
    index.add([{"id": "short", "text": "acero"}, {"id": "long", "text": "acero acero" + " otro" * 40}])
    [results] = pool(index, {"1": "acero"}, ["bm25(b=0)", "bm25(b=1)", "bm25"], 1, [{"1": {"far": 2, "farther": 1}}])
    assert {result.id: result.found is not None for result in results} == {"short": True, "long": True, "far": False}


def test_a_grade_is_on_disk_at_once_and_earlier_lines_stay(tmp_path):
    (tmp_path / "qrels").write_text("# mine\n1 0 a 1")
    Judgments(tmp_path / "qrels").add("1", "b", 2)
    assert (tmp_path / "qrels").read_text() == "# mine\n1 0 a 1\n1 0 b 2\n"


@pytest.mark.parametrize("content", ["topic,doc,grade\n1,a,1\n", "1 28 0 0.0\n", "Some notes of mine\n"])
def test_a_file_of_another_form_is_not_added_to(tmp_path, content):
    (tmp_path / "qrels").write_text(content)
    with pytest.raises(InputError, match="only to TREC qrels"):
        Judgments(tmp_path / "qrels")
