import os
import subprocess
import sys

import numpy as np
import pytest

from buscador.storage.ids import _digests, _gather

PROGRAM = """
import sys, numpy as np
from buscador.kernels import I64, inner, kernel

@inner
def scaled(value: int) -> int:
    return FACTOR * value

@kernel
def total(values: I64, start: int) -> int:
    for value in values:
        start += scaled(value)
    return start

FACTOR = int(sys.argv[1])
print(total(np.arange(4), 100), "numba" in sys.modules)
"""


def run(cache, factor):
    environment = os.environ | {"BUSCADOR_CACHE": str(cache)}
    done = subprocess.run([sys.executable, "-c", PROGRAM, str(factor)], env=environment, capture_output=True, text=True)
    return done.stdout.strip(), "Compiling" in done.stderr


def test_a_kernel_compiles_once_and_again_when_what_it_reaches_changes(tmp_path):
    assert run(tmp_path, 1) == ("106 True", True)
    assert run(tmp_path, 1) == ("106 False", False)
    [code] = tmp_path.glob("kernels/*")
    code.write_bytes(code.read_bytes()[:-9])
    assert run(tmp_path, 1) == ("106 True", True)
    assert run(tmp_path, 2) == ("112 True", True)


def test_with_nowhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache", 1) == ("106 True", True)


def test_wrong_arguments_are_errors():
    none = np.empty(0, np.int64)
    with pytest.raises(TypeError, match="contiguous 1-D array of uint8"):
        _digests(none, none, none)
    for arguments in [(), (none, none, "1", bytearray(8), none)]:
        with pytest.raises(TypeError):
            _gather.brief(*arguments)
