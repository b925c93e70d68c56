"""Indexing with vectors, and a dense query, beside sentence-transformers in float32 with the same model.

The peer runs only the model and a flat FAISS index. Our figures are of whole calls, commit included.
"""

import json
import subprocess
import sys
import tempfile

import click
import faiss
import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from bench.timing import DATA, median_ms, seconds
from buscador import Index
from buscador.cli.terminal import print_table
from buscador.dense.models import MULTILINGUAL

PASSES = 3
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
        turns = []
        for turn in range(PASSES):
            index = Index.create(f"{folder}/{turn}", model=model, lang="es", device="cpu")
            flat.reset()
            turns.append(
                [
                    1000 * seconds(index.add, [{"id": str(n), "text": text} for n, text in enumerate(texts)]),
                    median_ms(lambda query, index=index: index.search(query, rank="dense").ids, queries),
                    1000 * seconds(lambda: flat.add(peer.encode(texts))),
                    median_ms(lambda query: flat.search(peer.encode([query]), 10), queries),
                ]
            )
        ours, theirs = np.median(turns, axis=0).reshape(2, 2).tolist()
        faiss.write_index(flat, f"{folder}/flat")
        for times, command in (
            (ours, ["-m", "buscador", "query", "-i", index.path, "--rank", "dense", "--device", "cpu"]),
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
