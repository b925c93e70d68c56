import json
import shutil
from pathlib import Path

from buscador import read_run

ROOT = Path(__file__).parents[2]


def test_context_prints_what_the_index_gives(cli, make_index):
    index = make_index("El torno gira\n\x1b[2Jmuy rápido", "Una fresadora", "Nada")
    arguments = ["context", "¿torno?", "--also", "fresadora", "-i", index.path, "--budget", "99"]
    expected = index.context(["¿torno?", "fresadora"], 99)
    assert json.loads(cli(*arguments, "--json").stdout) == expected.to_dict() and len(expected.passages) == 2
    assert cli(*arguments).stdout == expected.text.replace("\x1b", " ") + "\n"


def test_no_passages_is_a_notice(cli, make_index):
    result = cli("context", "nada", "-i", make_index("torno").path)
    assert not result.stdout and "No passages" in result.stderr


def test_passage_sizes_can_be_compared(cli, tmp_path, monkeypatch):
    for folder in ("corpus", "qrels"):
        shutil.copytree(ROOT / folder, tmp_path / "sample" / folder)
    monkeypatch.chdir(tmp_path)
    for size in (15, 200):
        options = ["--rank", "bm25", "--unit", "passage", "--passage-size", size, "-i", f"./index{size}"]
        cli("experiment", "sample", *options, "-o", size)
    result = cli("eval", "15/experiment.qrels", "15/bm25.run", "200/bm25.run", "-m", "ContextP@5", "--json")
    small, large = json.loads(result.stdout)["runs"]
    assert small["name"] != large["name"] and small["mean"]["ContextP@5"] > 0.5 and large["mean"]["ContextP@5"] > 0.5
    assert dict(read_run("15/bm25.run")) != dict(read_run("200/bm25.run"))
