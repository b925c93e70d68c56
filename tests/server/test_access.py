import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from buscador import InputError, limits
from buscador.server.access import Access
from buscador.storage import transaction

READ, WRITE = "the-token-that-reads", "the-token-that-writes"
QUERY, NEW = {"query": "compra"}, {"documents": [{"id": "new", "text": "grúa"}]}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "::"},
        {"host": ""},
        {"host": "localhost.example.org"},
        {"host": "0.0.0.0", "write_token": WRITE},
        {"names": ("search.example.org",)},
        {"writable": True},
        {"writable": True, "token": ""},
        {"token": "short"},
    ],
)
def test_an_open_server_cannot_be_configured(settings):
    with pytest.raises(InputError, match=r"BUSCADOR_\w*TOKEN"):
        Access(**settings)


def test_the_command_refuses_before_it_opens_anything(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("BUSCADOR_TOKEN", raising=False)
    assert "BUSCADOR_TOKEN" in cli("serve", "--host", "0.0.0.0", "-i", tmp_path / "none", status=2).stderr


def test_read_only_by_default_even_with_the_token(serve, shop):
    client = serve(shop, token=READ)
    writes = [client.post("/documents", json=NEW), client.delete("/documents/d1"), client.post("/delete", json={})]
    assert [each.status_code for each in writes] == [403] * 3 and len(shop) == 3


def test_a_token_guards_all_that_tells_of_the_index(serve, shop):
    client = serve(shop, token=READ, writable=True)
    del client.headers["Authorization"]
    paths = client.get("/openapi.json").json()["paths"]
    calls = [("GET", "/metrics"), *((method, path) for path in paths for method in paths[path] if path != "/health")]
    for headers in ({}, bearer(READ[:-1]), {"Authorization": READ}, {"Authorization": b"Bearer \xff"}):
        assert {client.request(*call, headers=headers).status_code for call in calls} == {401}
    assert client.get("/health").json() == {"status": "ok"} and client.get("/").status_code == 200


def test_the_read_token_cannot_write(serve, shop):
    client = serve(shop, token=READ, write_token=WRITE, writable=True)
    assert [client.post("/documents", json=NEW, headers=bearer(t)).status_code for t in (READ, WRITE)] == [401, 200]
    assert [client.post("/search", json=QUERY, headers=bearer(t)).status_code for t in (READ, WRITE)] == [200, 200]


def test_only_our_own_host_names_are_answered(serve, shop):
    client = serve(shop, token=READ, names=("Search.example.org",))
    ours = ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8000", "search.example.org:443"]
    foreign = [
        "other.example",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "localhost@x",
        "192.0.2.1",
        "[::1",
    ]
    for path in ("/", "/health", "/info"):
        assert {client.get(path, headers={"Host": host}).status_code for host in ours} == {200}
        assert {client.get(path, headers={"Host": host}).status_code for host in foreign} == {403}


def test_beyond_loopback_any_address_is_ours_but_no_other_name():
    access = Access("0.0.0.0", token=READ)
    assert access.knows(b"192.0.2.1:8000") and not access.knows(b"other.example")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_calls_from_another_site_are_refused(serve, shop, headers):
    client = serve(shop, writable=True)
    assert client.post("/documents", json=NEW, headers=headers).status_code == 403 and "new" not in shop
    assert client.get("/documents/d1", headers=headers).status_code == 403
    assert client.post("/documents", json=NEW, headers={"Origin": str(client.base_url).rstrip("/")}).status_code == 200


def test_a_large_body_gets_413_however_it_is_sent(serve, shop):
    client, piece = serve(shop), b" " * (limits.HTTP_BODY_BYTES // 2 + 1)
    for content in (piece * 2, iter([piece, piece])):
        response = client.post("/search", content=content)
        assert response.status_code == 413 and "1,048,576 bytes" in response.text
    assert client.post("/search", content=piece + b'{"query": "a"}').status_code == 200


def test_large_headers_are_not_kept(serve, shop):
    client = serve(shop)
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port)
    try:
        connection.request("GET", "/health", headers={"Padding": "a" * 4 * limits.HTTP_BODY_BYTES})
        status = connection.getresponse().status
    except ConnectionError:
        status = 400
    connection.close()
    assert status == 400 and client.get("/health").status_code == 200


def test_a_body_that_never_comes_gives_up_its_place(serve, shop, monkeypatch):
    monkeypatch.setattr(limits, "HTTP_BODY_SECONDS", 0.1)
    connection = http.client.HTTPConnection("127.0.0.1", serve(shop).base_url.port)
    connection.request("POST", "/search", headers={"Content-Length": "9"})
    assert connection.getresponse().status == 408
    connection.close()


def test_a_full_queue_gets_429_and_health_still_answers(serve, shop, monkeypatch):
    monkeypatch.setattr(limits, "HTTP_QUEUED_READS", 5)
    client, go, search = serve(shop), threading.Event(), shop.search
    monkeypatch.setattr(shop, "search", lambda *a, **k: go.wait(30) and search(*a, **k))
    with ThreadPoolExecutor(5) as pool:
        waiting = [pool.submit(client.post, "/search", json=QUERY) for _ in range(5)]
        while 'buscador_queued{queue="reads"} 5' not in client.get("/metrics").text:
            time.sleep(0.01)
        refused, health = client.post("/search", json=QUERY), client.get("/health")
        go.set()
    assert (refused.status_code, refused.headers["Retry-After"], health.status_code) == (429, "1", 200)
    assert {each.result().status_code for each in waiting} == {client.post("/search", json=QUERY).status_code} == {200}


def test_a_write_says_who_holds_the_index(serve, shop, monkeypatch):
    monkeypatch.setattr(transaction, "WAIT_SECONDS", 0.05)
    client = serve(shop, writable=True)
    with transaction.transaction(shop.path):
        response = client.post("/documents", json=NEW)
    assert response.status_code == 503 and "is being written by process" in response.text
