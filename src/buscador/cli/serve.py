import os
from pathlib import Path

import click

from buscador.cli.options import device_option, index_option, open_index, ray_option, shards_option
from buscador.cli.terminal import notice


@click.command(short_help="Serve an index over HTTP, with a search page.")
@index_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name that clients reach the server by.")
@click.option("--writable", is_flag=True, help="Accept upserts and deletes. Needs a token.")
@click.option("--allow-rerank", is_flag=True, help="Let requests use the cross-encoder, which the first one loads.")
@click.option("--threads", type=click.IntRange(1), help="Searches at a time.  [default: the cores, from 4 to 8]")
@click.option("--log-requests", is_flag=True, help="Print a line for each request.")
@device_option
@ray_option
@shards_option
def command(
    path: Path,
    host: str,
    port: int,
    names: tuple[str, ...],
    writable: bool,
    allow_rerank: bool,
    threads: int | None,
    log_requests: bool,
    device: str | None,
    ray: str | None,
    shards: int | None,
) -> None:
    """Serve an index over HTTP, with a search page at / and the API's description at /openapi.json.

    If $BUSCADOR_TOKEN is set, every call needs it. Writes need $BUSCADOR_WRITE_TOKEN instead, if that is set.
    """
    from buscador.server.access import TOKEN, WRITE_TOKEN, Access

    access = Access(host, names, writable, os.environ.get(TOKEN), os.environ.get(WRITE_TOKEN), allow_rerank)
    index = open_index(path, device, ray, shards)

    from buscador.server.running import serve

    def announce(address: str) -> None:
        mode = "writable" if writable else "read-only"
        notice(f"Serving {len(index):,} documents, {mode}, at {address} (Ctrl+C stops it).")

    serve(index, access, port, threads, log_requests, announce)
