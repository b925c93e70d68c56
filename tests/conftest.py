import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from buscador.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public collections. Without it a test skips, except in CI."""
    folder = Path(os.environ.get("BUSCADOR_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no collections at {folder}: set BUSCADOR_DATA")
    return folder


@pytest.fixture
def cli():
    """Run a command in process, and check its exit status."""

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, [str(a) for a in arguments], input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def make_index(tmp_path):
    """An index of some records, or of texts whose ids are "1", "2" and so on."""
    from buscador import Index

    def make(*documents, **settings):
        index = Index.create(tmp_path / f"index{len(list(tmp_path.glob('index*')))}", **settings)
        index.add([{"id": str(n), "text": d} if isinstance(d, str) else d for n, d in enumerate(documents, 1)])
        return index

    return make


@pytest.fixture
def small_segments(monkeypatch):
    """Segments of 150 documents, so that a small collection has many."""
    for module in ("indexing.segments", "indexing.merging", "search.units"):
        monkeypatch.setattr(f"buscador.{module}.BLOCK_DOCUMENTS", 150)
