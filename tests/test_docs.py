"""The manual's `python` and `sh` examples run, in order, in a copy of the sample. Its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from buscador import Index

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def program(page):
    """One program, in which each line of a shell example is a subprocess."""
    pieces = []
    for kind, code in FENCED.findall(page.read_text(encoding="utf-8")):
        if kind == "python":
            pieces.append(code)
        elif kind == "sh":
            pieces.append(f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)")
    return "\n".join(pieces)


@pytest.mark.parametrize("page", [page for page in PAGES if program(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    folder = tmp_path / "clone"
    for name in ("corpus", "qrels"):
        shutil.copytree(ROOT / name, folder / name)
    Index.build(folder / "indexes" / "default", folder / "corpus")
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "BUSCADOR_INDEX": "default",
        "HAYSTACK_TELEMETRY_ENABLED": "false",
    }
    (tmp_path / "examples.py").write_text(program(page), encoding="utf-8")
    command = [sys.executable, tmp_path / "examples.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert not [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in prose(PAGES[0])]
