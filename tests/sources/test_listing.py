import os
import subprocess
import sys

import pytest

from buscador.errors import InputError
from buscador.sources.listing import list_files


def test_what_is_left_out_and_why(tmp_path, write):
    for name in ("b.txt", "a/z.MD", "README", ".env", ".git/x.txt", "~$lock.docx", "own/x.txt", "other/buscador.json"):
        write(f"docs/{name}", "text")
    write("docs/photo.png", b"\x89PNG\0\0\0\0")
    write("docs/old.doc", b"\0" * 9)
    write("docs/cran.all", ".I 1\n.W\ntext")
    docs = tmp_path / "docs"
    (docs / "out.txt").symlink_to(write("docs-private/secret.txt", "secret"))
    (docs / "env.txt").symlink_to(docs / ".env")
    (docs / "in.txt").symlink_to(docs / "b.txt")
    (docs / "index.txt").symlink_to(docs / "own/x.txt")
    (docs / "a/loop").symlink_to(docs)
    os.mkfifo(docs / "pipe.txt")
    listing = list_files(docs, [docs / "own"])
    assert [file.name for file in listing.files] == ["README", "a/z.MD", "b.txt", "cran.all", "in.txt"]
    assert listing.skipped == {
        **dict.fromkeys((".env", ".git", "~$lock.docx"), "hidden"),
        **dict.fromkeys(("own", "other"), "an index"),
        "photo.png": "not a type that buscador reads",
        "old.doc": "not a type that buscador reads: save it as DOCX",
        "out.txt": "a link that leaves the folder",
        "env.txt": "a link to a hidden file",
        "index.txt": "a link into an index",
        "a/loop": "a link to a folder that is read by its own name",
        "pipe.txt": "not a regular file",
    }


def test_the_signature_changes_with_the_file_only(tmp_path, write):
    path = write("a.txt", "one")
    before, status = list_files(tmp_path).files, path.stat()
    assert list_files(tmp_path).files == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert list_files(tmp_path).files != before


def test_an_unreadable_folder_keeps_what_was_indexed_under_it(tmp_path, write, monkeypatch):
    write("closed/deep/a.txt", "text")
    write("open.txt", "text")
    scandir = os.scandir

    def refusing(path):
        if path.endswith(("closed", "closed/")):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    listing = list_files(tmp_path)
    assert [file.name for file in listing.files] == ["open.txt"]
    assert "Permission denied" in listing.failed["closed"]
    assert listing.keeps("closed/deep/a.txt")
    assert not listing.keeps("closed2/a.txt")
    with pytest.raises(InputError, match="permission denied"):
        list_files(tmp_path / "closed")


def test_a_missing_source(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.*no such file"):
        list_files(tmp_path / "nowhere")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_stay_distinct(tmp_path, write, read):
    write(os.fsdecode(b"a\xf1o.txt"), "uno")
    write(os.fsdecode(b"a\xe9o.txt"), "dos")
    assert read(tmp_path)["id", "text"] == [("a\\xe9o.txt", "dos"), ("a\\xf1o.txt", "uno")]


def test_listing_loads_no_arrow_and_reading_no_pandas(tmp_path, write):
    write("a.csv", "id,text,year\n" + "".join(f"{n},t,{n}\n" for n in range(2000)))
    write("b.jsonl", "".join(f'{{"id": "b{n}", "text": "t", "tag": "x"}}\n' for n in range(2000)))
    script = """import sys, pathlib
from buscador.sources.listing import list_files
from buscador.storage.fields import Fields, build_fields
folder = pathlib.Path(sys.argv[1])
files = list_files(folder).files
assert "pyarrow" not in sys.modules
from buscador.sources.fields import settle_types
from buscador.sources.reading import ReadOptions, Report, read_files
for batch in read_files(folder, files, ReadOptions(), Report()):
    Fields(build_fields(batch), settle_types(batch, {}, {}, Report(), folder), len(batch)).columns()
assert "pandas" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
