"""Every command and public call, through the command line, Python and HTTP, on three sizes of input.

    python -m bench.interfaces CORPUS.jsonl

Documents are drawn from the corpus's end and given fields. Queries are their own opening words.
"""

import json
import random
import socket
import tempfile
from collections import deque
from itertools import count
from pathlib import Path

import click

import buscador
from bench.server import exchange, request, served
from bench.timing import BUSCADOR, markdown, median_ms, process, records, seconds

SEARCHES = {
    "bm25": {},
    "bm25, filtered": {"filter": "year:[2010 TO *]"},
    "tfidf": {"rank": "tfidf"},
    "ql": {"rank": "ql"},
    "boolean": {"rank": "boolean"},
    "expand": {"expand": True},
    "passages": {"unit": "passage"},
}
TOPICS = 100


def write_collection(folder, texts):
    """Documents, topics that each have their document as the answer, and a tenth of the texts with labels."""
    draw, folder = random.Random(0), Path(folder)
    documents = [{"id": f"d{n}", "text": text, "year": draw.randrange(2000, 2020)} for n, text in enumerate(texts)]
    asked = draw.sample(documents, min(TOPICS, len(documents)))
    queries = [" ".join(filter(str.isalpha, each["text"].lower().split()[:7])) or "word" for each in asked]
    labelled = (
        {"text": each["text"], "label": "ab"[len(each["text"]) > 300]}
        for each in documents[: max(len(texts) // 10, 100)]
    )
    (folder / "set").mkdir()
    for name, lines in {
        "set/corpus.jsonl": map(json.dumps, documents),
        "set/topics.tsv": (f"q{n}\t{query}" for n, query in enumerate(queries)),
        "set/qrels.txt": (f"q{n} 0 {each['id']} 1" for n, each in enumerate(asked)),
        "labelled.jsonl": map(json.dumps, labelled),
    }.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    return documents, queries


def commands(folder, query):
    corpus, topics, qrels = (folder / "set" / name for name in ("corpus.jsonl", "topics.tsv", "qrels.txt"))
    index, run, model = ["-i", folder / "index"], folder / "a.run", folder / "model"
    lines = {
        "index": ["index", corpus, *index],
        "index, unchanged": ["index", corpus, *index],
        "query": ["query", query, *index],
        "query, misspelt": ["query", f"{query} informaton", *index],
        "query, filtered": ["query", query, *index, "--filter", "year:2010"],
        "run": ["run", topics, *index, "-o", run],
        "eval": ["eval", qrels, run],
        "trec-eval": ["trec-eval", qrels, run],
        "experiment": ["experiment", folder / "set", "-i", folder / "other"],
        "tune": ["tune", topics, qrels, *index],
        "context, first": ["context", query, *index],
        "context": ["context", query, *index],
        "info": ["info", *index],
        "analyze": ["analyze", query],
        "check": ["check", *index],
        "classify train, a tenth": ["classify", "train", folder / "labelled.jsonl", "--features", "tfidf", "-o", model],
        "classify apply": ["classify", "apply", "--model", model, *index],
        "delete": ["delete", "d0", *index],
    }
    return {f"`{name}`": 1000 * process([*BUSCADOR, *line])[0] for name, line in lines.items()}


def calls(folder, documents, queries):
    index, fresh = buscador.Index.open(folder / "index"), count()
    topics = {f"q{n}": query for n, query in enumerate(queries)}
    each = {f"search, {name}": lambda q, own=own: index.search(q, **own).ids for name, own in SEARCHES.items()} | {
        "search, with snippets and text": lambda q: [hit.to_dict(True) for hit in index.search(q)],
        "search, prefix": lambda q: index.search(f"{q} infor*", syntax=True).ids,
        "search, fuzzy": lambda q: index.search(f"{q} informaton~", syntax=True).ids,
        "count": index.count,
        "counts": lambda q: index.counts("year", q),
        "context": index.context,
        "get": lambda _: index.get("d7").to_dict(),
        "open and search": lambda q: buscador.Index.open(index.path).search(q).ids,
        "add one": lambda q: index.add([{"id": f"new{next(fresh)}", "text": q}]),
        "delete one": lambda _: index.delete(f"d{next(fresh)}"),
    }
    times = {f"Python: {name}": median_ms(call, queries[:40]) for name, call in each.items()}
    run = index.run(topics)
    return times | {
        "Python: run": 1000 * seconds(index.run, topics),
        "Python: evaluate": median_ms(lambda _: buscador.evaluate(folder / "set" / "qrels.txt", run, "AP"), range(3)),
        "Python: add all": 1000 * seconds(buscador.Index.create(folder / "added").add, documents),
    }


def requests(folder, queries):
    bodies = {
        f"search, {name}": ("/search", lambda q, own=own: {"query": q, **own}) for name, own in SEARCHES.items()
    } | {
        "batch of 10": ("/search/batch", lambda _: {"queries": queries[:10]}),
        "context": ("/context", lambda q: {"query": q}),
        "upsert": ("/documents", lambda q: {"documents": [{"id": "posted", "text": q}]}),
    }
    with served(folder / "index") as (port, _), socket.create_connection(("127.0.0.1", port)) as connection:
        return {
            f"HTTP: {name}": median_ms(
                lambda message: exchange(connection, message), [request(path, body(q)) for q in queries[:40]]
            )
            for name, (path, body) in bodies.items()
        }


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, default=[200, 20_000, 200_000], help="Documents.")
def main(corpus, sizes):
    texts, columns = [each["text"] for each in deque(records(corpus), max(sizes))], []
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            documents, queries = write_collection(folder, texts[-size:])
            columns.append(commands(folder, queries[0]) | calls(folder, documents, queries) | requests(folder, queries))
    rows = [[name, *(f"{each[name]:,.{2 * (each[name] < 10)}f}" for each in columns)] for name in columns[0]]
    click.echo(markdown(["ms, by documents", *(f"{size:,}" for size in sizes)], rows))


if __name__ == "__main__":
    main()
