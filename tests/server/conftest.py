import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest

from buscador.server.access import Access
from buscador.server.app import create_app
from buscador.server.running import listen, make_server

TOKEN = "a-token-for-these-tests"


def connect(address, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=60)


@contextmanager
def running(index, access):
    server = make_server(create_app(index, access))
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with connect(address, access.write_token or access.token) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """A client of a real server on loopback. The client sends the token, if there is one."""
    with ExitStack() as stack:

        def start(index, **access):
            if access.get("writable") and "write_token" not in access:
                access.setdefault("token", TOKEN)
            return stack.enter_context(running(index, Access(**access)))

        yield start


@pytest.fixture
def serve_process():
    """`buscador serve` as a process of its own, and a client of it."""
    with ExitStack() as stack:

        def start(index, *options):
            command = [sys.executable, "-m", "buscador", "serve", "-i", str(index.path), "--port", "0", *options]
            environment = os.environ | {"BUSCADOR_TOKEN": TOKEN}
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment))
            stack.callback(process.kill)
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            return process, stack.enter_context(connect(address, TOKEN))

        yield start


@pytest.fixture
def shop(make_index):
    return make_index(
        {"id": "d1", "title": "Tornos", "text": "Compra de máquinas usadas", "year": 2024, "tenant": "sur"},
        {"id": "d2", "text": "Venta de una máquina de café", "year": 2019, "tenant": "sur"},
        {"id": "2024/informe anual.pdf#3", "text": "Compra de café y azafrán", "year": 2024, "tenant": "norte"},
        lang="es",
    )
