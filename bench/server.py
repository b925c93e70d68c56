"""The cost of HTTP over a search in process, and a server's answers and memory under load while a writer commits.

Both run on loopback. `load` works on a copy of the index, and needs Linux to read the server's memory.
"""

import asyncio
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

import click
import numpy as np

from bench.timing import DATA
from buscador import Index, read_topics
from buscador.cli.terminal import print_table

TOKEN = secrets.token_hex(16)
index_argument = click.argument("path", metavar="INDEX", type=click.Path(exists=True, path_type=Path))


@contextmanager
def served(path: Path) -> Iterator[tuple[int, int]]:
    """The port and the process id of `buscador serve`."""
    command = [sys.executable, "-m", "buscador", "serve", "-i", str(path.resolve()), "--port", "0", "--writable"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"BUSCADOR_TOKEN": TOKEN}) as s:
        try:
            line = s.stderr.readline()
            if not (found := re.search(r"127\.0\.0\.1:(\d+)", line)):
                raise click.ClickException(line)
            yield int(found[1]), s.pid
        finally:
            s.terminate()
            sys.stderr.write(s.stderr.read())


def request(path: str, content: object) -> bytes:
    body = json.dumps(content).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}"
    return f"{head}\r\nContent-Type: application/json\r\n\r\n".encode() + body


def body_size(head: bytes) -> int:
    return int(re.search(rb"content-length: (\d+)", head)[1])


def exchange(connection: socket.socket, message: bytes) -> Any:
    connection.sendall(message)
    head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")
    size = body_size(head)
    while len(body) < size:
        body += connection.recv(1 << 16)
    return json.loads(body)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@index_argument
def overhead(path: Path) -> None:
    """One client on one connection. Its time includes writing the request and parsing the answer's JSON."""
    index, rows = Index.open(path), []
    with served(path) as (port, _), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sides = (
            lambda query: [hit.to_dict(text=True) for hit in index.search(query)],
            lambda query: exchange(connection, request("/search", {"query": query}))["hits"],
        )
        for name in ("web", "questions"):
            queries = list(read_topics(DATA / "queries" / f"{name}.tsv").values())[:500]
            for query in queries:
                assert json.loads(json.dumps(sides[0](query))) == sides[1](query), query
            times = np.empty((3, 2, len(queries)))
            for turn, side, at in np.ndindex(times.shape):
                start = perf_counter()
                sides[side](queries[at])
                times[turn, side, at] = 1000 * (perf_counter() - start)
            own, http = times.mean(axis=(0, 2))
            extra = times[:, 1] - times[:, 0]
            rows.append([name, *(f"{ms:.3f}" for ms in (own, http, extra.mean(), np.median(extra)))])
    print_table(["queries", "in process, ms", "HTTP, ms", "mean extra", "median extra"], rows)


Write = tuple[str, dict[str, Any]]
Answer = list[tuple[str, float]]


def plan(index: Index, queries: list[str]) -> tuple[list[Write], list[dict[str, Answer]]]:
    """A cycle of four commits that change the top hits, and the right answers after each one."""
    best = {hit.id: hit for query in queries[::4] for hit in index.search(query, 1)}
    old = [{**hit.fields, "id": id, "title": hit.title, "text": hit.text} for id, hit in best.items()]
    new = [[{"id": f"load-{n}", "text": query} for n, query in enumerate(queries[first::4])] for first in (1, 2)]
    writes: list[Write] = [
        ("/delete", {"ids": list(best)}),
        ("/documents", {"documents": new[0]}),
        ("/documents", {"documents": old}),
        ("/documents", {"documents": new[1]}),
    ]
    index.add(new[1])
    answers = []
    for _, body in writes:
        index.add(body["documents"]) if "documents" in body else index.delete(body["ids"])
        found = {query: index.search(query) for query in queries}
        answers.append({query: [*zip(hits.ids, hits.scores.tolist(), strict=True)] for query, hits in found.items()})
    return writes, answers


@dataclass
class Tally:
    """`begun` and `done` number the last commit that was sent, and the last that was acknowledged."""

    begun: int = -1
    done: int = -1
    errors: int = 0
    wrong: int = 0
    seconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)


async def drive(port: int, pid: int, clients: int, seconds: int, writes: list[Write], answers: list[dict]) -> Tally:
    tally, end, queries = Tally(), perf_counter() + seconds, list(answers[0])

    async def call(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, message: bytes) -> Any:
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        tally.errors += not head.startswith(b"HTTP/1.1 200")
        return json.loads(await reader.readexactly(body_size(head)))

    async def search(first: int) -> None:
        streams = await asyncio.open_connection("127.0.0.1", port)
        for turn in count(first * 7):
            if (start := perf_counter()) > end:
                return
            query, oldest = queries[turn % len(queries)], tally.done
            hits = (await call(*streams, request("/search", {"query": query}))).get("hits", ())
            tally.seconds.append(perf_counter() - start)
            possible = (answers[commit % len(answers)][query] for commit in range(oldest, tally.begun + 1))
            tally.wrong += [(hit["id"], hit["score"]) for hit in hits] not in possible

    async def write() -> None:
        streams = await asyncio.open_connection("127.0.0.1", port)
        while perf_counter() < end:
            tally.begun += 1
            await call(*streams, request(*writes[tally.begun % len(writes)]))
            tally.done += 1
            await asyncio.sleep(0.1)

    async def watch() -> None:
        while perf_counter() < end:
            await asyncio.sleep(0.25)
            status = Path(f"/proc/{pid}/status").read_text()
            tally.megabytes.append(int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1024)

    await asyncio.gather(write(), watch(), *map(search, range(clients)))
    return tally


@main.command()
@index_argument
@click.option("--clients", default=64, show_default=True)
@click.option("--seconds", default=60, show_default=True)
def load(path: Path, clients: int, seconds: int) -> None:
    """An answer is right if its ids and scores are those of a commit that was current while it was asked."""
    queries = list(read_topics(DATA / "queries" / "questions.tsv").values())[:400]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(path, Path(folder, "index")))
        writes, answers = plan(Index.open(copy), queries)
        with served(copy) as (port, pid):
            tally = asyncio.run(drive(port, pid, clients, seconds, writes, answers))
    median, slow = np.percentile(tally.seconds, [50, 99]) * 1000
    click.echo(
        f"{len(tally.seconds):,} searches ({len(tally.seconds) / seconds:,.0f} a second), {tally.done + 1} commits"
    )
    click.echo(
        f"{tally.errors} errors, {tally.wrong} wrong answers; median {median:.0f} ms, 99th percentile {slow:.0f} ms"
    )
    sixths = " ".join(f"{np.median(part):.1f}" for part in np.array_split(tally.megabytes, 6))
    click.echo(f"The server's own memory in each sixth of the run, mapped files aside: {sixths} MB")


if __name__ == "__main__":
    main()
