"""Dense, hybrid and reranked search with the default models."""

import random

import numpy as np
import pytest

from buscador import Index, InputError
from buscador.dense.session import Session
from buscador.search.options import FUSIONS
from buscador.text.boundaries import bags_of_words

MODES = [{"rank": "dense"}, {"rank": "hybrid"}, {"rank": "hybrid", "rerank": True}, {"rank": "hybrid", "expand": True}]
ANSWER = "La contraseña del almacén de Valparaíso la guarda el jefe de turno."
THINGS = ["El molino", "La cosecha", "El taller", "La feria", "El viñedo", "La imprenta", "El astillero"]
DEEDS = ["abrió tarde en invierno", "dio trabajo a muchas familias", "cambió de dueño tras la sequía", "creció poco"]


def filler(words, seed=0):
    choose = random.Random(seed).choice
    return " ".join(f"{choose(THINGS)} {choose(DEEDS)}." for _ in range(words // 6))


@pytest.fixture
def spanish(make_index):
    return lambda *documents, **settings: make_index(*documents, lang="es", dense=True, **settings)


def test_the_answer_is_the_last_sentence_of_3000_words(spanish):
    long = f"{filler(3000)} {ANSWER}"
    index = spanish(long, filler(200, 1), "El puerto de Valparaíso exporta fruta.", "El almacén está vacío.")
    for mode in ({"rank": "dense"}, {"rank": "bm25", "rerank": True}, {"rerank": True, "rerank_depth": 3}):
        hit = index.search("¿Quién guarda la contraseña del almacén?", **mode)[0]
        assert (hit.id, hit.passage.end) == ("1", len(long)), mode
        assert long[hit.passage.start :] == hit.passage.text
        assert ANSWER in hit.passage.text


def test_the_reranker_overrules_the_first_ranking(spanish):
    index = spanish("Clave del almacén, clave de sol, clave del éxito.", ANSWER, "El almacén está vacío.", "Almacén.")
    query = "¿Quién tiene la clave del almacén?"
    assert index.search(query, rank="bm25").ids[0] == "1"
    assert index.search(query, rank="bm25", rerank=True, rerank_weight=1).ids[0] == "2"


def test_add_delete_add_and_reopen(spanish):
    texts = {"a": "minería de cobre", "b": "cosecha de trigo", "c": "pesca de salmón", "d": "venta de libros"}
    index = spanish(*({"id": name, "text": texts[name]} for name in "abc"))
    index.delete(["a"])
    index.add([{"id": "d", "text": texts["d"]}])
    for mode in MODES:
        found = {name: Index.open(index.path).search(text, **mode).ids for name, text in texts.items()}
        assert [found[name][0] for name in "bcd"] == ["b", "c", "d"]
        assert all(sorted(ids) == ["b", "c", "d"] for ids in found.values())


def test_three_passages_of_one_document_count_once(spanish):
    index = spanish("Compra de máquinas. " * 3, "Compra de máquinas.", "Venta de trigo.", passage_size=6)
    assert len(index.get("1").passages) == 3
    for fusion in FUSIONS:
        hits = index.search("compra de máquinas", fusion=fusion)
        assert sorted(hits.ids) == ["1", "2", "3"]
        assert hits[0].explanation["dense"] == hits[1].explanation["dense"]
    assert index.search("compra de máquinas", unit="passage").ids == ["2#p1", "1#p3", "1#p2", "1#p1", "3#p1"]


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_lone_hit_equal_scores_and_an_empty_side(spanish, fusion):
    lone = spanish("Pieza XJ4471 agotada.", *THINGS).search("xj4471", fusion=fusion)
    assert (lone.ids[0], lone[0].explanation["lexical"] > 0) == ("1", True)
    same = spanish(*["cobre"] * 3)
    for query in ("cobre", "metal"):
        hits = same.search(query, fusion=fusion)
        assert hits.ids == ["3", "2", "1"]
        assert np.isfinite(hits.scores).all() and hits.scores.min() > 0


def test_a_failure_of_the_dense_side_is_an_error(spanish, monkeypatch):
    index = spanish("cobre")
    monkeypatch.setattr(Session, "run", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        index.search("cobre")


@pytest.mark.parametrize("mode", MODES)
def test_filters_and_operators_bind_both_sides(spanish, mode):
    ours = [{"id": f"a{n}", "text": "contrato borrador", "tenant": "A"} for n in range(100)]
    index = spanish(*ours, {"id": "b", "text": "cosecha de trigo", "tenant": "B"})
    assert index.search("contrato", 1, filter={"tenant": "B"}, **mode).ids == ["b"]
    for query in ("contrato -borrador", "tenant:B", 'contrato +"de trigo"'):
        assert index.search(query, syntax=True, **mode).ids == ["b"]
    assert not index.search("contrato", filter={"tenant": "C"}, **mode)


def test_only_positive_words_are_encoded(spanish):
    index = spanish("acuerdo firmado", "trigo")
    plain, narrowed = (index.search(query, rank="dense", syntax=True) for query in ("contrato", "contrato -borrador"))
    assert plain.scores.tolist() == narrowed.scores.tolist()


@pytest.mark.parametrize("mode", MODES)
def test_nothing_to_find_or_to_look_for(spanish, mode):
    assert not spanish().search("cobre", **mode)
    assert not spanish("", " ").search("cobre", **mode)
    index = spanish("cobre", "")
    assert index.search("metal", **mode).ids == ["1"]
    assert [index.search(query, **mode).reason for query in ("", "¿?")] == ["the query has no words"] * 2


@pytest.mark.parametrize("unit", ["document", "passage"])
@pytest.mark.parametrize("mode", [*MODES[:2], MODES[3], *({"fusion": fusion} for fusion in FUSIONS[1:])])
def test_short_lists_start_long_ones_and_runs_equal_searches(make_index, unit, mode):
    texts = [filler(6 * (1 + n % 5), n) for n in range(400)]
    index = make_index(*texts, encoder=bags_of_words, lang="es", passage_size=14)
    topics = {"a": "molino en invierno", "b": "familias de la feria", "c": ""}
    run = index.run(topics, 300, unit=unit, **mode)
    for topic in "ab":
        hits = index.search(topics[topic], 300, unit=unit, **mode)
        pairs = list(zip(hits.scores.tolist(), hits.ids, strict=True))
        assert len(set(hits.ids)) == 300
        assert pairs == sorted(pairs, reverse=True)
        assert list(run[topic]) == hits.ids
        assert all(sum(hit.explanation.values()) == pytest.approx(hit.score) for hit in hits)
        for k in (5, 100, 130):
            assert index.search(topics[topic], k, unit=unit, **mode).ids == hits.ids[:k]


def test_hits_past_the_rerank_depth_keep_their_order(spanish):
    index = spanish(*(f"{thing} de cobre" for thing in THINGS))
    for rank in ("bm25", "hybrid"):
        first, second = (index.search("cobre", rank=rank, rerank=rerank, rerank_depth=3) for rerank in (False, True))
        assert (set(second.ids[:3]), second.ids[3:]) == (set(first.ids[:3]), first.ids[3:])
        assert second.scores[3] < second.scores[2]


def test_a_field_is_a_third_signal(spanish):
    dates = {"old": "2001-01-01", "new": "2024-05-01", "mid": "2012-01-01", "undated": None}
    index = spanish(*({"id": name, "text": "cobre", "date": date} for name, date in dates.items()))
    hits = index.search("cobre", boost_field="date")
    assert hits.ids[:2] == ["new", "mid"]
    assert list(hits[0].explanation) == ["dense", "lexical", "field date"]
    assert index.search("cobre", boost_field="date", boost_weight=-1).ids[-2:] == ["mid", "new"]
    with pytest.raises(InputError, match="no field 'year'"):
        index.search("cobre", boost_field="year")


def test_feedback_reaches_both_sides(spanish):
    index = spanish("mina de cobre en Calama", "Calama y su desierto", "cosecha de trigo", "venta de libros")
    plain, fed = (
        {hit.id: hit.explanation for hit in index.search("cobre", fusion="sum", expand=expand, expand_documents=1)}
        for expand in (False, True)
    )
    assert "lexical" in fed["2"] and "lexical" not in plain["2"]
    assert fed["2"]["dense"] > plain["2"]["dense"]


def test_a_query_in_capitals_and_one_in_english(spanish):
    index = spanish("compra de máquinas usadas", "cosecha de trigo")
    loud, calm = (index.search(query, rank="dense") for query in ("VENTA DE EQUIPOS", "venta de equipos"))
    assert loud.scores.tolist() == calm.scores.tolist()
    assert index.search("wheat harvest").ids[0] == "2"


def test_the_model_finds_a_change_of_topic(spanish):
    ships = "El barco atracó al alba. Las grúas bajaron los contenedores. El capitán dejó el muelle. Zarpó el buque. "
    health = "La vacuna evita el sarampión. El médico recetó jarabe. La fiebre bajó pronto. Sanó el paciente."
    assert [each.text for each in spanish(ships + health, chunking="topic").get("1").passages] == [ships, health]
