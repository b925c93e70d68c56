import csv
import io
import json
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 a 1\n")
    (tmp_path / "half").write_text("1 Q0 a 1 1 half\n")
    (tmp_path / "full").write_text("1 Q0 a 1 1 full\n2 Q0 a 1 1 full\n")


def test_results_go_to_standard_output_and_notices_to_standard_error(cli):
    result = cli("eval", "qrels", "half", "-m", "map", "-m", "P@2")
    assert result.stdout.split() == ["run", "AP", "P@2", "half", "0.5000", "0.2500"]
    assert "count as 0" in result.stderr


def test_json(cli):
    assert json.loads(cli("eval", "qrels", "full", "-m", "AP", "--json").stdout)["runs"] == [
        {"name": "full", "mean": {"AP": 1}}
    ]
    half, full = json.loads(cli("eval", "qrels", "half", "full", "-m", "AP", "--json", "--per-query").stdout)["runs"]
    assert half["per_query"] == {"1": {"AP": 1}, "2": {"AP": 0}}
    assert (full["contrast"]["AP"]["wins"], full["interval"]["AP"]) == (1, [1, 1])


@pytest.mark.parametrize(("options", "rows"), [([], 2), (["--per-query"], 6)])
def test_csv_is_one_table(cli, options, rows):
    table = list(
        csv.reader(io.StringIO(cli("eval", "qrels", "half", "full", "-mAP", "--format", "csv", *options).stdout))
    )
    assert len(table) == 1 + rows
    assert len(set(map(len, table))) == 1


def test_a_report_never_replaces_an_input(cli, tmp_path):
    assert "inputs" in cli("eval", "qrels", "full", "--report", "./qrels", status=2).stderr
    assert (tmp_path / "qrels").read_text().startswith("1 0 a")
    cli("eval", "qrels", "full", "--report", "new/report.html")
    assert "Evaluation of full" in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")


def test_a_missing_file_is_one_line(cli):
    assert cli("eval", "qrels", "absent", status=2).stderr.count("\n") == 1


def test_a_small_run_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "buscador", "eval", "qrels", "full"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imported
    assert not [name for name in ("pyarrow", "scipy", "pandas", "numba", "ir_measures") if name in imported]
