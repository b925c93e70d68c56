"""Runs `on_ray.py` inside a network namespace that has only loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from buscador.dense.encoder import load_encoder


def isolated(*command):
    line = [sys.executable, "-m", "bench.loopback", sys.executable, *command]
    return subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600)


def test_on_a_ray_cluster():
    if (trial := isolated("-c", "")).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"can't make a network namespace: {trial.stderr[-200:]}")
    load_encoder()  # In there it can't be downloaded.
    done = isolated("-m", "pytest", "-q", "--tb=short", Path(__file__).with_name("on_ray.py"))
    assert done.returncode == 0, done.stdout + done.stderr
