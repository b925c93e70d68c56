"""Writes the smaller corpora of the lexical benchmark, and their queries, from public collections.

python -m bench.corpora FOLDER
"""

import csv
import gzip
import json
import random
import sys
from pathlib import Path

from bench.timing import DATA
from buscador import read_topics


def write(folder, name, texts, queries):
    lines = (json.dumps({"id": str(n), "text": text}, ensure_ascii=False) + "\n" for n, text in enumerate(texts))
    (folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    lines = (f"{n}\t{' '.join(text.split())}\n" for n, text in enumerate(queries))
    (folder / f"{name}.tsv").write_text("".join(lines), encoding="utf-8")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(DATA / "scifact" / "corpus.jsonl.gz", "rt", encoding="utf-8") as lines:
        abstracts = [f"{each['title']} {each['text']}" for each in map(json.loads, lines)]
    claims = read_topics(DATA / "scifact" / "queries.jsonl").values()
    write(folder, "scifact", abstracts, claims)
    draw = random.Random(0)
    write(folder, "long", (" ".join(draw.sample(abstracts, 15)) for _ in range(5000)), claims)
    with gzip.open(DATA / "spanish-news" / "df_total.csv.gz", "rt", encoding="utf-8", newline="") as rows:
        news = [row["news"] for row in csv.DictReader(rows)]
    write(folder, "news", news, read_topics(DATA / "miracl-es-topics" / "topics.miracl-v1.0-es-dev.tsv").values())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
