import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from buscador import Index
from buscador.storage.transaction import transaction

NEW = {"documents": [{"id": "new", "text": "grúa"}]}


def test_an_acknowledged_write_survives_a_kill(serve_process, shop):
    process, client = serve_process(shop, "--writable")
    assert client.post("/documents", json=NEW).status_code == 200
    process.kill()
    assert Index.open(shop.path).get("new").text == "grúa"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_a_write_finish_and_exits_quietly(serve_process, shop, number):
    process, client = serve_process(shop, "--writable")
    with ThreadPoolExecutor(1) as pool, transaction(shop.path):
        writing = pool.submit(client.post, "/documents", json=NEW)
        while 'buscador_queued{queue="writes"} 1' not in client.get("/metrics").text:
            time.sleep(0.01)
        process.send_signal(number)
        time.sleep(0.3)
    assert writing.result().json() == {"upserted": 1}
    assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_port_in_use(serve, shop, cli):
    port = serve(shop).base_url.port
    assert "choose another --port" in cli("serve", "-i", shop.path, "--port", port, status=2).stderr


def test_a_client_that_offers_http2_is_answered(serve, shop):
    """Java's own HTTP client does so by default."""
    body = json.dumps({"query": "venta"})
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA"
    with socket.create_connection(("127.0.0.1", serve(shop).base_url.port), 30) as connection:
        for _ in range(2):
            head = f"POST /search HTTP/1.1\r\nHost: localhost\r\n{offer}\r\nContent-Length: {len(body)}\r\n\r\n"
            connection.sendall((head + body).encode())
            answer = connection.recv(1 << 16)
            assert answer.startswith(b"HTTP/1.1 200")
            while not answer.endswith(b"}"):
                answer += connection.recv(1 << 16)


def test_schemathesis_finds_no_server_error(serve, shop, tmp_path):
    client = serve(shop, writable=True)
    command = [sys.executable, "-m", "schemathesis.cli", "run", str(client.base_url.join("/openapi.json"))]
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "20", "--seed", "1", "--phases", "examples,fuzzing"]
    header = ["--header", f"Authorization: {client.headers['Authorization']}"]
    result = subprocess.run([*command, *options, *header], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and "Tested: 10" in result.stdout, result.stdout + result.stderr
