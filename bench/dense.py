"""Indexing with vectors, and a dense query, beside sentence-transformers in float32 with the same model.

The peer runs only the model and a flat FAISS index. Our figures are of whole calls, commit included.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import faiss
import torch
from sentence_transformers import SentenceTransformer

from bench.timing import DATA, median_ms
from buscador import Index
from buscador.cli.terminal import print_table
from buscador.dense.models import MULTILINGUAL

PEER_PROCESS = """
import sys, faiss, torch
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu", model_kwargs={"dtype": torch.float32}, local_files_only=True)
print(faiss.read_index(sys.argv[2]).search(model.encode([sys.argv[3]]), 10))
"""


def texts_of(name: str) -> list[str]:
    return [json.loads(line)["text"] for line in (DATA / "xquad-es" / name).read_text().splitlines()]


@click.command(help=__doc__)
@click.option("--model", default=MULTILINGUAL)
@click.option("--passages", default=400, help="Each is a run of sentences from XQuAD in Spanish.")
@click.option("--sentences", default=2, help="In each passage.")
def main(model: str, passages: int, sentences: int) -> None:
    lines, queries = texts_of("corpus.jsonl"), texts_of("queries.jsonl")[:200]
    texts = [" ".join(lines[at : at + sentences]) for at in range(0, len(lines), sentences)][:passages]
    peer = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    flat = faiss.IndexFlatIP(peer.encode(queries[:8]).shape[1])
    with tempfile.TemporaryDirectory() as folder:
        Index.create(f"{folder}/warm", model=model, device="cpu").add([{"id": "a", "text": queries[0]}])
        index = Index.create(f"{folder}/index", model=model, lang="es", device="cpu")
        started = time.perf_counter()
        index.add([{"id": str(n), "text": text} for n, text in enumerate(texts)])
        ours = [1000 * (time.perf_counter() - started)]
        ours.append(median_ms(lambda query: index.search(query, rank="dense").ids, queries))
        started = time.perf_counter()
        flat.add(peer.encode(texts))
        theirs = [1000 * (time.perf_counter() - started)]
        theirs.append(median_ms(lambda query: flat.search(peer.encode([query]), 10), queries))
        faiss.write_index(flat, f"{folder}/flat")
        for times, command in (
            (ours, ["-m", "buscador", "query", "-i", str(Path(folder, "index")), "--rank", "dense", "--device", "cpu"]),
            (theirs, ["-c", PEER_PROCESS, model, f"{folder}/flat"]),
        ):
            line = [sys.executable, *command]
            times.append(
                median_ms(lambda q, line=line: subprocess.run([*line, q], check=True, capture_output=True), queries[:3])
            )
    names = (f"add {len(texts)} passages", "a query", "a query as a new process")
    rows = [[name, f"{a:,.2f}", f"{b:,.2f}", f"{b / a:.1f}x"] for name, a, b in zip(names, ours, theirs, strict=True)]
    print_table(["ms", "buscador", "sentence-transformers", "speed-up"], rows)


if __name__ == "__main__":
    main()
