import pytest

from buscador.experiments import experiment


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Experiments keep their indexes here, while compiled kernels stay in the user's cache."""
    monkeypatch.setattr(experiment, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    """Write some files, by name, in a new folder."""

    def write(files):
        for name, text in files.items():
            path = tmp_path / "collection" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path / "collection"

    return write
