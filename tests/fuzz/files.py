"""Feeds fuzzed files to a reader."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

from buscador.errors import InputError


def fuzz_files(checks, seeds, arguments):
    """Anything but an `InputError` from a check is a failure."""
    with tempfile.TemporaryDirectory() as folder:
        path, corpus = Path(folder, "input"), Path(folder, "seeds")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_text(seed, encoding="utf-8")

        def read(data):
            path.write_bytes(data)
            for check in checks:
                with suppress(InputError):
                    check(path)

        atheris.Setup([sys.argv[0], str(corpus), "-timeout=300", *arguments], read)
        atheris.Fuzz()
