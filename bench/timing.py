"""How every benchmark takes its times."""

import json
import os
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

DATA = Path(os.environ.get("BUSCADOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
BUSCADOR = [sys.executable, "-m", "buscador"]


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def median_ms(call, inputs):
    """Of one call for each input, after a tenth of them to warm up."""
    times = [seconds(call, each) for each in (*inputs[: len(inputs) // 10], *inputs)]
    return 1000 * statistics.median(times[-len(inputs) :])


def race(contenders, queries, passes):
    """Queries a second for each contender: after a warm-up they take turns, and each keeps its median pass."""
    taken = {name: [] for name in contenders}
    for turn in range(passes + 1):
        for name, search in contenders.items():
            start = time.perf_counter()
            for text in queries:
                search(text)
            if turn:
                taken[name].append(time.perf_counter() - start)
    return {name: len(queries) / statistics.median(times) for name, times in taken.items()}


def process(command):
    """A new process's seconds and peak resident megabytes."""
    # A child's peak starts at its parent's size, so a small process stands between.
    meter = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); _, status, usage = os.wait4(child.pid, 0);"
        "print(time.perf_counter() - start, usage.ru_maxrss); sys.exit(status != 0)"
    )
    done = subprocess.run([sys.executable, "-c", meter, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    taken, peak = map(float, done.stdout.split())
    return taken, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def race_processes(commands, passes):
    """Each command's median seconds, after a warm-up."""
    turns = [{name: process(command)[0] for name, command in commands.items()} for _ in range(passes + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in commands}


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir() if path.is_file()) / 1e6


def records(corpus, count=None):
    with Path(corpus).open(encoding="utf-8") as lines:
        yield from map(json.loads, islice(lines, count))


def markdown(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))
