"""index, query, info, analyze and delete, as a user types them."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def shop(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BUSCADOR_INDEX", raising=False)
    rows = ["id,texto,año", "a,Compra de máquinas,2020", "b,Venta de una máquina \x1b[2J,2024", "c,Café,2024"]
    (tmp_path / "shop.csv").write_text("\n".join(rows), encoding="utf-8")
    assert "3 documents (3 added" in cli("index", "shop.csv").stdout
    assert (tmp_path / "indexes" / "default" / "buscador.json").exists()


def test_query(shop, cli):
    first = json.loads(cli("query", "compra", "de", "maquinas", "--json").stdout)["hits"][0]
    assert first | {"rank": 1, "id": "a", "snippet": "Compra de máquinas", "fields": {"año": 2020}} == first
    shown = cli("query", "-compra maquinas", "--explain", "--count", "--count-by", "año").stdout
    assert "Venta" in shown and "Compra" not in shown and "1 matching" in shown and "\x1b" not in shown
    missed = cli("query", "maqinas")
    assert not missed.stdout and "No hits" in missed.stderr and "Did you mean: máquinas" in missed.stderr


def test_info_analyze_and_delete(shop, cli):
    assert "a:1 b:1" in cli("info", "máquina").stdout
    assert "maquin" in cli("analyze", "Las máquinas").stdout
    cli("delete", "a")
    assert json.loads(cli("info", "--json").stdout)["documents"] == 2


def test_standard_input_and_a_named_index(shop, cli, monkeypatch):
    monkeypatch.setenv("BUSCADOR_INDEX", "piped")
    done = subprocess.run([sys.executable, "-m", "buscador", "index", "-"], input=b'{"id": "x", "text": "sal"}\n')
    assert done.returncode == 0
    assert " x" in cli("query", "sal", "-i", "indexes/piped").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "nowhere.txt"], "nowhere.txt"),
        (["index", "shop.csv", "--lang", "klingon"], "unknown language"),
        (["query", "sal", "-i", "other"], "buscador index SOURCE"),
        (["query", "sal", "--rank", "dense"], "--dense"),
        (["query", "(sal", "--rank", "boolean"], "position 1"),
        (["query", "sal", "--filter", "año:pronto"], "pronto"),
        (["query", "sal", "-k", "0"], "k must be"),
    ],
)
def test_a_mistake_is_one_line(shop, cli, arguments, cause):
    [line] = cli(*arguments, status=2).stderr.splitlines()
    assert cause in line


def test_a_malformed_line_leaves_the_index_whole(shop, cli, tmp_path):
    (tmp_path / "more.jsonl").write_text('{"id": "x", "text": "sal"}\n{"id": "y", "text": \n')
    assert "more.jsonl, line 2" in cli("index", "more.jsonl", status=2).stderr
    assert json.loads(cli("info", "--json").stdout)["documents"] == 3


def test_a_missing_extra_names_its_command(shop, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "buscador.cluster", raising=False)
    assert 'pip install ".[ray]"' in cli("serve", "--ray", "auto", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], {"numpy"}), (["query", "cafe"], {"numba", "pyarrow"})]
)
def test_a_command_imports_only_what_it_needs(shop, arguments, unwanted):
    for _ in range(2):
        command = [sys.executable, "-X", "importtime", "-m", "buscador", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not unwanted & {line.rpartition("|")[2].strip() for line in lines}
