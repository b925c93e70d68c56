"""Indexing again, and the files that other engines get wrong."""

import gc
import os
import shutil
import weakref

import pytest

from buscador import Index, InputError
from tests.oracle import listed


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "docs", a="compra de sal", b="venta de sal", c="sal de la mina", d="miel")


def write(folder, **texts):
    folder.mkdir(exist_ok=True, parents=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder


def found(path, query="sal miel"):
    return listed(Index.open(path).search(query))


def files(path):
    return {each.name: each.read_bytes() for each in path.iterdir() if each.is_file()}


def test_edits_renames_and_deletions_equal_a_fresh_build(folder, tmp_path):
    Index.build(tmp_path / "i", folder)
    write(folder, a="compra de miel", e="más sal")
    (folder / "b.txt").rename(folder / "z.txt")
    (folder / "c.txt").unlink()
    summary = Index.build(tmp_path / "i", folder)
    assert (summary.added, summary.replaced, summary.removed, summary.unchanged_files) == (2, 1, 2, 1)
    Index.build(tmp_path / "fresh", folder)
    assert found(tmp_path / "i") == found(tmp_path / "fresh")
    before = files(tmp_path / "i")
    assert Index.build(tmp_path / "i", folder).unchanged_files == 4
    assert files(tmp_path / "i") == before


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(folder, tmp_path):
    Index.build(tmp_path / "i", folder)
    status = (folder / "d.txt").stat()
    write(folder, d="cera")
    os.utime(folder / "d.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    Index.build(tmp_path / "i", folder)
    assert Index.open(tmp_path / "i").search("cera").ids == ["d.txt"]


def test_what_cannot_be_read_any_more_stays(folder, tmp_path, cli):
    path = tmp_path / "i"
    Index.build(path, folder)
    before = found(path)
    (folder / "a.txt").write_bytes(b"\0\1\2" * 99)
    assert "a.txt" in cli("index", folder, "-i", path).stderr
    shutil.rmtree(folder)
    assert "is missing" in cli("index", folder, "-i", path, status=2).stderr
    folder.mkdir()
    assert "--drop-empty" in cli("index", folder, "-i", path).stderr
    assert found(path) == before
    cli("index", folder, "-i", path, "--drop-empty")
    assert found(path) == []


def test_two_records_with_one_id(tmp_path, monkeypatch, small_segments):
    monkeypatch.setattr("buscador.indexing.repeats.DIGESTS_AT_ONCE", 100)
    lines = [f'{{"id": "{n}", "text": "x"}}' for n in (*range(400), 7)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"'7' is used twice, by .*a.jsonl, line 8 and by .*a.jsonl, line 401"):
        Index.build(tmp_path / "i", tmp_path / "a.jsonl")
    with pytest.raises(InputError, match="record 1 and by record 2"):
        Index.create(tmp_path / "i").add([{"id": 1, "text": "a"}, {"id": "1", "text": "b"}])


def test_a_source_never_overwrites_another(tmp_path, cli):
    old, new = write(tmp_path / "2023", informe="sal"), write(tmp_path / "2024", informe="miel")
    cli("index", old, "-i", tmp_path / "i")
    message = cli("index", new, "-i", tmp_path / "i", status=2).stderr
    assert all(part in message for part in ("2023/informe.txt", "2024/informe.txt", "--id-prefix"))
    cli("index", new, "-i", tmp_path / "i", "--id-prefix", "2024/")
    cli("index", old, new, "-i", tmp_path / "i")
    assert sorted(dict(found(tmp_path / "i"))) == ["2024/informe.txt", "informe.txt"]
    cli("delete", "--source", old, "-i", tmp_path / "i")
    assert sorted(dict(found(tmp_path / "i"))) == ["2024/informe.txt"]


def test_spreadsheets_with_the_same_ids_and_in_any_encoding(tmp_path):
    (tmp_path / "docs").mkdir()
    for encoding in ("cp1252", "utf-8-sig", "utf-16"):
        (tmp_path / "docs" / f"{encoding}.csv").write_text("id;descripción\n007;Máquina\n", encoding=encoding)
        Index.build(tmp_path / encoding, tmp_path / "docs" / f"{encoding}.csv")
        assert [(hit.id, hit.text) for hit in Index.open(tmp_path / encoding).search("maquina")] == [("007", "Máquina")]
    assert Index.build(tmp_path / "all", tmp_path / "docs").documents == 3


def test_hidden_files_links_out_and_the_index_itself_are_left_out(folder, tmp_path):
    write(folder / ".git", config="sal")
    write(tmp_path / "outside", secret="sal")
    (folder / "link.txt").symlink_to(tmp_path / "outside" / "secret.txt")
    for _ in range(2):
        assert Index.build(folder / "index", folder).documents == 4


def test_a_folder_with_other_files_is_refused_untouched(folder, cli):
    before = files(folder)
    assert "holds other files" in cli("index", folder / "a.txt", "-i", folder, status=2).stderr
    assert files(folder) == before


def test_a_source_and_its_index_move_together(folder, tmp_path):
    Index.build(tmp_path / "i", folder)
    (tmp_path / "moved").mkdir()
    for name in ("i", "docs"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    summary = Index.build(tmp_path / "moved" / "i", tmp_path / "moved" / "docs")
    assert (summary.documents, summary.unchanged_files) == (4, 4)


def test_settings_are_inherited_or_rebuilt(folder, tmp_path):
    Index.build(tmp_path / "i", folder, lang="en")
    with pytest.raises(InputError, match="--rebuild"):
        Index.build(tmp_path / "i", folder, lang="es")
    with pytest.raises(InputError, match="already an index"):
        Index.create(tmp_path / "i")
    Index.open(tmp_path / "i").add([{"id": "mine", "text": "las compras"}])
    Index.build(tmp_path / "i", folder, lang="es", rebuild=True)
    assert sorted(Index.open(tmp_path / "i").search("comprar").ids) == ["a.txt", "mine"]


def test_segments_merge_by_themselves(make_index):
    index = make_index()
    for number in range(40):
        index.add([{"id": number, "text": "sal"}])
    assert index.info()["segments"] < 4
    assert len(list(index.path.glob("*.part"))) == index.info()["segments"]


@pytest.mark.parametrize("dense", [None, True])
def test_an_old_commit_is_freed_without_the_garbage_collector(make_index, dense):
    index = make_index({"id": "1", "text": "sal", "year": 2020}, dense=dense)
    gc.disable()
    try:
        for options in ({}, {"rank": "tfidf"}, {"unit": "passage"}, {"filter": "sal AND year:2020"}, {"expand": True}):
            assert index.search("sal", **options)[0].to_dict()
        assert index.context("sal").text
        old = [*map(weakref.ref, (index.engine, index.snapshot, *index.snapshot.segments))]
        index.add([{"id": "1", "text": "miel"}])
        assert [each() for each in old] == [None] * 3
    finally:
        gc.enable()
