import json
import threading
import time
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from buscador import Index, limits, read_qrels
from buscador.search.options import SearchOptions
from buscador.server import schemas


def ids(response):
    assert response.status_code == 200, response.text
    return [hit["id"] for hit in response.json()["hits"]]


def within(seconds, condition):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def test_search_answers_as_the_command_does_with_text(serve, shop, cli):
    hits = serve(shop).post("/search", json={"query": "maquinas", "k": 5, "filter": "year:[2000 TO *]"}).json()["hits"]
    assert [hit.pop("text") for hit in hits] == ["Compra de máquinas usadas", "Venta de una máquina de café"]
    assert hits == json.loads(cli("query", "maquinas", "-i", shop.path, "--json").stdout)["hits"]
    assert {*hits[0], "text", "explanation"} == set(schemas.Hit.model_fields)


def test_every_search_option_is_in_the_request():
    assert set(SearchOptions._fields) <= set(schemas.SearchRequest.model_fields)


def test_a_query_is_plain_words_unless_syntax_is_asked_for(serve, shop):
    client = serve(shop)
    assert len(ids(client.post("/search", json={"query": "compra -café"}))) == 3
    assert ids(client.post("/search", json={"query": "compra -café", "syntax": True})) == ["d1"]


def test_filters_counts_and_suggestions(serve, shop):
    client = serve(shop)
    asked = {
        "query": "cafe",
        "filter": [{"tenant": ["sur", "x OR y"]}, "year:2019"],
        "count": True,
        "count_by": ["year"],
    }
    answer = client.post("/search", json=asked).json()
    assert (answer["total"], answer["counts"]) == (1, {"year": {"2019": 1}})
    assert client.post("/search", json={"query": "asafran", "suggest": True}).json()["suggestion"] == "azafrán"
    other = client.post("/search", json={"query": "asafran", "suggest": True, "filter": {"tenant": "sur"}}).json()
    assert other.keys() == {"hits", "reason"}


def test_saved_defaults_apply(serve, shop):
    shop.set_defaults(rank="boolean")
    client = serve(shop)
    assert len(ids(client.post("/search", json={"query": "compra café", "rank": None}))) == 1
    assert client.get("/info").json()["ranks"][0] == "boolean"


def test_a_batch_is_its_searches(serve, shop):
    client, queries = serve(shop), ["compra", "", "café"]
    each = [client.post("/search", json={"query": query, "k": 1}).json() for query in queries]
    assert client.post("/search/batch", json={"queries": queries, "k": 1}).json() == {"results": each}


def test_context(serve, shop):
    answer = serve(shop).post("/context", json={"query": "tornos", "also": ["venta"], "budget": 60}).json()
    assert answer == shop.context(["tornos", "venta"], 60).to_dict() and len(answer["passages"]) == 2


def test_hybrid_search_and_the_callers_own_vectors(serve, make_index):
    client = serve(make_index("A dog barks", "Interest rates rose", model="all-MiniLM-L6-v2"))
    assert ids(client.post("/search", json={"query": "puppy"}))[0] == "1"
    own = make_index(*({"id": str(n), "text": "x", "vector": [n, 1 - n]} for n in (0, 1)), dimension=2)
    assert ids(serve(own).post("/search", json={"query": "", "vector": [0, 1], "rank": "dense"})) == ["0", "1"]


@pytest.mark.parametrize("name", ["a/b c.pdf#3", "ñ?%2F", "two\nlines", "/../x", "batch"])
def test_any_id_can_be_written_read_and_deleted(serve, shop, name):
    client, path = serve(shop, writable=True), f"/documents/{quote(name, safe='')}"
    assert client.post("/documents", json={"documents": [{"id": name, "text": "grúa", "n": 1}]}).json() == {
        "upserted": 1
    }
    assert client.get(path).json() == {"id": name, "title": "", "text": "grúa", "fields": {"n": 1}, "file": None}
    assert ids(client.post("/search", json={"query": "grua"})) == [name]
    assert [client.delete(path).json()["deleted"] for _ in range(2)] == [1, 0]
    assert client.get(path).status_code == 404


def test_a_write_is_all_or_nothing(serve, shop):
    client = serve(shop, writable=True)
    response = client.post("/documents", json={"documents": [{"id": "d1", "text": "otro"}, {"text": "sin id"}]})
    assert response.status_code == 422 and "has no id" in response.text
    assert shop.get("d1").title == "Tornos"
    assert client.post("/delete", json={"ids": ["d1", "d2", "nada"]}).json() == {"deleted": 2}


def test_another_writers_commit_is_seen_within_a_second(serve, shop):
    client = serve(shop)
    Index.open(shop.path).add([{"id": "new", "text": "grúa"}])
    within(1, lambda: ids(client.post("/search", json={"query": "grua"})))


def test_a_damaged_commit_leaves_the_last_one_in_service(serve, shop):
    client, manifest = serve(shop), shop.path / "buscador.json"
    sound = manifest.read_bytes()
    manifest.write_bytes(sound[:-9])
    within(5, lambda: client.get("/health").json() == {"status": "stale"})
    assert ids(client.post("/search", json={"query": "venta"})) == ["d2"]
    manifest.write_bytes(sound)
    within(5, lambda: client.get("/health").json() == {"status": "ok"})


def test_metrics(serve, shop):
    client = serve(shop)
    client.post("/search", json={"query": "a"}), client.get("/documents/nada"), client.get("/no/such/path")
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    counted = {(s.labels["call"], s.labels["status"]) for s in samples if s.name == "buscador_request_seconds_count"}
    assert counted == {("search", "200"), ("get_document", "404"), ("other", "404")}
    assert [s.value for s in samples if s.name == "buscador_documents"] == [3]


def test_qrels_read_back(serve, shop, tmp_path):
    grades = {"q1": {"informe anual.pdf#3": 2, "d1": 0}}
    (tmp_path / "qrels").write_text(serve(shop).post("/qrels", json={"grades": grades}).json()["qrels"])
    assert dict(read_qrels(tmp_path / "qrels")) == grades


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/search", b"", "Invalid JSON"),
        ("/search", b'{"query": "\xff"}', "Invalid JSON"),
        ("/search", b'{"query": "\\ud800"}', "Invalid JSON"),
        ("/search", b"[" * 100_000, "Invalid JSON"),
        ("/search", b'{"query": "a", "k1": NaN}', "k1"),
        ("/search", {}, "query: Field required"),
        ("/search", {"query": "a", "k": 1001}, "k: Input should be less than or equal to 1000"),
        ("/search", {"query": "a" * 20_001}, "20000 characters"),
        ("/search", {"query": "a", "model": "x"}, "unknown option 'model'"),
        ("/search", {"query": "a", "rerank": True}, "--allow-rerank"),
        ("/context", {"query": "a", "rerank": True}, "--allow-rerank"),
        ("/search", {"query": "a", "rank": "dense"}, "no vectors"),
        ("/search", {"query": "a", "filter": "autor:x"}, "tenant"),
        ("/search", {"query": "a", "filter": {"tenant": None}}, "filter: give"),
        ("/search", {"query": "a", "filter": {"year": [1] * 1025}}, "1024"),
        ("/search/batch", {"queries": ["a"] * 257}, "256"),
        ("/search/batch", {"queries": ["a"] * 11, "k": 1000}, "10,000 hits"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_422_with_its_cause(serve, shop, path, body, cause):
    response = serve(shop).post(path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_an_answers_size_is_limited(serve, shop, monkeypatch):
    monkeypatch.setattr(limits, "HTTP_ANSWER_CHARACTERS", 30)
    client = serve(shop)
    assert client.post("/search", json={"query": "compra"}).status_code == 422
    assert len(ids(client.post("/search", json={"query": "compra", "text": False}))) == 2


def test_only_a_plain_search_that_has_been_quick_runs_on_the_event_loop(make_index, serve, monkeypatch):
    index, threads = make_index("sal"), []
    client, search = serve(index), index.search
    monkeypatch.setattr(
        index, "search", lambda *a, **o: threads.append(threading.current_thread().name) or search(*a, **o)
    )

    def on_a_worker(seconds, **options):
        monkeypatch.setattr("buscador.server.calls.QUICK_SECONDS", seconds)
        assert client.post("/search", json={"query": "sal", **options}).json()["hits"][0]["document"] == "1"
        return threads[-1].startswith("buscador-reads")

    assert [on_a_worker(60), on_a_worker(60), on_a_worker(0)] == [True, False, True]
    assert on_a_worker(60, unit="passage") and on_a_worker(60, k=100)
