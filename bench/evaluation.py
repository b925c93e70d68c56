"""Time `buscador eval` beside the `ir_measures` command, on a small run and on one of 7 million lines."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from buscador.cli.terminal import print_table

MEASURES = ["AP", "nDCG@10", "P@10", "RR", "R@1000"]
PASSAGES = 8_841_823


def write_collection(folder: Path, topics: int, depth: int, judgments: int) -> tuple[Path, Path]:
    """A run shaped like BM25's on MS MARCO: scores have four decimals, so some tie and must be put in order."""
    qrels, run = folder / f"{topics}x{depth}.{judgments}.qrels", folder / f"{topics}x{depth}.{judgments}.run"
    if run.exists():
        return qrels, run
    random = np.random.default_rng(0)
    with qrels.open("w") as judged, run.open("w") as ranked:
        for topic in random.choice(1_200_000, topics, replace=False).tolist():
            ids = random.choice(PASSAGES, 2 * depth, replace=False).tolist()
            scores = np.sort(5 + random.exponential(1.5, depth)).round(4)[::-1].tolist()
            ranked.writelines(f"{topic} Q0 {ids[at]} {at + 1} {score:.6f} bm25\n" for at, score in enumerate(scores))
            places = {int(2 * depth * draw**3) for draw in random.random(judgments)}
            judged.writelines(f"{topic} 0 {ids[at]} {random.integers(4)}\n" for at in places)
    return qrels, run


def measure(command: list[str]) -> tuple[float, float, str]:
    """A command's seconds, peak megabytes and output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output


def race(qrels: Path, run: Path, repeats: int) -> list[str]:
    """The two commands take turns, and each keeps its median time and its highest memory."""
    programs = Path(sys.executable).parent
    ours = [str(programs / "buscador"), "eval", str(qrels), str(run), *(f"-m{name}" for name in MEASURES)]
    theirs = [str(programs / "ir_measures"), str(qrels), str(run), *MEASURES]
    turns = [(measure(ours), measure(theirs)) for _ in range(repeats)]
    if turns[0][0][2].split()[-len(MEASURES) :] != turns[0][1][2].split()[1::2]:
        raise click.ClickException(f"the figures differ:\n{turns[0][0][2]}{turns[0][1][2]}")
    seconds = [np.median([turn[side][0] for turn in turns]) for side in (0, 1)]
    peaks = [max(turn[side][1] for turn in turns) for side in (0, 1)]
    return [
        *(f"{s:.3f} s, {peak:.0f} MB" for s, peak in zip(seconds, peaks, strict=True)),
        f"{seconds[1] / seconds[0]:.2f}x",
    ]


@click.command(help=__doc__)
@click.option("--folder", type=Path, help="Keep the generated files here, to reuse them.")
@click.option("--judgments", default=20, help="About how many judgments a topic of the large run has.")
@click.option("--repeats", default=3, help="Turns on the large run; the small ones get seven times as many.")
def main(folder: Path | None, judgments: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        sizes = [(15, 100, 20, 7 * repeats), (50, 1000, 200, 7 * repeats), (7000, 1000, judgments, repeats)]
        rows = [
            [f"{topics * depth:,}", *race(*write_collection(folder, topics, depth, judged), turns)]
            for topics, depth, judged, turns in sizes
        ]
    print_table(["lines", "buscador eval", "ir_measures", "speed-up"], rows)


if __name__ == "__main__":
    main()
