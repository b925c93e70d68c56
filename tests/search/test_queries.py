"""Queries that other engines get wrong."""

import json
import math
import random

import pytest

from buscador import Between, Index, InputError, limits
from buscador.errors import LimitError
from buscador.search.options import LEXICAL_RANKS, RANKS

TYPED = {
    "¿Qué dice el art. 5: compra?": "El art. 5 regula la compra",
    "O'Higgins": "Avenida O'Higgins",
    "10:30": "Sale a las 10:30",
    'tubo de 5" acero': "Tubo de acero",
    "compra (máquinas": "Compra de máquinas",
    "C++": "Curso de C++",
}


def ranked(make_index, rank, *documents):
    return make_index(*documents, dense=rank not in LEXICAL_RANKS or None)


def test_what_a_person_types_is_searched_as_words(make_index, cli):
    index = make_index(*TYPED.values())
    for number, query in enumerate(TYPED, 1):
        assert index.search(query).ids[0] == str(number)
        assert json.loads(cli("query", query, "-i", index.path, "--json").stdout)["hits"][0]["id"] == str(number)


@pytest.mark.parametrize("rank", LEXICAL_RANKS)
@pytest.mark.parametrize("syntax", [False, True, "auto"])
def test_nothing_to_search_for_gives_a_reason(make_index, rank, syntax):
    index = make_index("compra de máquinas")
    for query, reason in [("", "no words"), ("¿?", "no words"), ('""', "no words"), ("zzz", "no document")]:
        hits = index.search(query, rank=rank, syntax=syntax)
        assert hits.ids == [] and hits.total == 0 and reason in hits.reason


@pytest.mark.parametrize("rank", RANKS)
def test_no_padding(make_index, rank):
    hits = ranked(make_index, rank, "sal fina", "sal gruesa", "sal marina").search("sal", 10, rank=rank)
    assert sorted(hits.ids) == ["1", "2", "3"]


@pytest.mark.parametrize("rank", ["bm25", "tfidf", "ql"])
@pytest.mark.parametrize("texts", [["sal"], ["sal", "miel"], ["sal", "sal fina", "sal gruesa"]])
def test_a_word_in_half_or_all_of_the_documents(make_index, rank, texts):
    hits = make_index(*texts).search("sal", rank=rank)
    assert len(hits) == sum("sal" in text for text in texts)
    assert all(map(math.isfinite, hits.scores))


@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("texts", [[], ["", " "]])
def test_no_documents_or_empty_ones(make_index, rank, texts):
    index = ranked(make_index, rank, *texts)
    for options in ({}, {"unit": "passage"}, {"expand": True}):
        hits = index.search("sal", rank=rank, **options)
        assert hits.ids == [] and hits.reason and hits.suggestion is None
    assert len(index.run({"q": "sal"}, rank=rank).scores) == 0


@pytest.mark.parametrize("rank", RANKS)
def test_identical_documents_in_any_order(make_index, rank):
    ids = [str(n) for n in range(20)]
    index = ranked(make_index, rank, {"id": "other", "text": "turbina eólica"})
    for each in random.Random(rank).sample(ids, 20):
        index.add([{"id": each, "text": "compra de sal"}])
    for k in (5, 10):
        assert index.search("sal", k, rank=rank).ids == sorted(ids, reverse=True)[:k]


@pytest.mark.parametrize("rank", RANKS)
def test_a_filter_comes_before_the_top_k(make_index, rank):
    many = ({"id": str(n), "text": "contrato", "tenant": "A"} for n in range(100))
    index = ranked(make_index, rank, *many, {"id": "0b", "text": "anexo al viejo contrato de obra", "tenant": "B"})
    assert index.search("contrato", 1, rank=rank, filter="tenant:B").ids == ["0b"]


def test_a_mappings_values_are_literal_and_bound_suggestions(make_index):
    tenants = {
        "sur": "contrato",
        "Sur": "contrato",
        "sur-este": "contrato fusión",
        "x OR y": "contrato",
        "x": "contrato",
    }
    index = make_index(*({"id": name, "text": text, "tenant": name} for name, text in tenants.items()))
    for name in tenants:
        assert index.search("contrato", filter={"tenant": name}).ids == [name]
    assert index.search("fusino").suggestion == "fusión"
    assert index.search("fusino", filter={"tenant": "sur"}).suggestion is None
    assert index.search("contrato", filter={"tenant": "sur"}, expand=True, explain=True)[0].explanation.keys() == {
        "contrato"
    }
    assert index.counts("tenant", "contrato", filter={"tenant": "sur"}) == {"sur": 1}


def test_a_filter_on_an_unknown_field_lists_the_fields(make_index):
    index = make_index({"id": "1", "text": "sal", "year": 2020})
    for filter in ("colour:red", {"colour": "red"}):
        with pytest.raises(InputError, match=r"no field 'colour'.*file, id, year"):
            index.search("sal", filter=filter)


def test_filters_on_numbers_dates_and_lists(make_index):
    index = make_index(
        {"id": "a", "text": "sal", "year": 2019, "day": "2019-05-01", "tags": ["x", "y"]},
        {"id": "b", "text": "sal", "year": 2021, "day": "2021-12-31", "tags": ["y"]},
        {"id": "c", "text": "sal"},
    )
    for filter, ids in [
        ("year:[2020 TO *]", "b"),
        ("year:{2019 TO 2021]", "b"),
        ("NOT year:2019", "cb"),
        ("day:<2020-01-01", "a"),
        ("tags:y AND NOT tags:x", "b"),
        ({"year": Between(high=2021)}, "ba"),
        ([{"tags": "y"}, "id:a OR id:c"], "a"),
    ]:
        assert index.search("sal", filter=filter).ids == list(ids), filter


def test_files_that_spell_a_column_differently_share_its_filter(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.csv").write_text("texto;Fecha;País\nsal;25/01/2024;Perú\n", encoding="utf-8")
    (tmp_path / "docs" / "b.csv").write_text("texto,fecha,PAIS\nsal,01/25/2024,Perú\n", encoding="utf-8")
    Index.build(tmp_path / "i", tmp_path / "docs")
    index = Index.open(tmp_path / "i")
    for filter in ("fecha:2024-01-25", "FECHA:[2024 TO *]", {"país": "Perú"}):
        assert index.count("sal", filter=filter) == 2
    assert index.counts("pais") == {"Perú": 2}


def test_another_spelling_cannot_overrule_a_documents_own_value(make_index):
    index = make_index({"id": "1", "text": "sal", "tenant": "a", "Tenant": "b"})
    assert index.count("sal", filter={"tenant": "b"}) == 0


def test_patterns(make_index):
    index = make_index("maquinaria", "máquinas", "maqueta", "mapa", "mañana", "m", lang="es")
    for query, ids in [("maqui*", "21"), ("MÁQ*", "321"), ("m*", "654321"), ("mana*", "5"), ("maqeuta~", "3")]:
        assert index.search(query, rank="boolean").ids == list(ids), query
    assert index.search("maquinariaz* OR zz*", rank="boolean").ids == []


def test_limits(make_index):
    index = make_index(" ".join(f"p{n}" for n in range(limits.EXPANDED_WORDS + 1)))
    for query, options in [
        ("a" * (limits.QUERY_CHARACTERS + 1), {}),
        ("(" * 100 + "a" + ")" * 100, {"syntax": "auto"}),
        ("p*", {"syntax": True}),
        ("p1~ " * (limits.QUERY_PATTERNS + 1), {"syntax": True}),
        ("a", {"k": limits.HITS + 1}),
    ]:
        with pytest.raises(LimitError):
            index.search(query, **options)


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 10.0}, {"k": True}, {"rank": ["x"]}, {"b": math.nan}, {"kk": 1}])
def test_bad_options_are_refused_even_after_good_ones(make_index, options):
    index = make_index("sal")
    assert index.search("sal", 10).ids == index.search("sal", 1).ids == ["1"]
    with pytest.raises(InputError, match=next(iter(options))):
        index.search("sal", **options)
