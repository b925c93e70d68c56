import pytest

from buscador.evaluation import columns, run_reader


@pytest.fixture
def file(tmp_path):
    """Write some text or bytes to a file, and give its path."""

    def write(content, name="file"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["small", "large"])
def either_reader(request, monkeypatch):
    """Run a test twice: the second time, even a few lines take the path of large files."""
    if request.param == "large":
        monkeypatch.setattr(run_reader, "BLOCK_BYTES", 16)
        monkeypatch.setattr(columns, "BATCH_ROWS", 4)
