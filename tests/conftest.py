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
