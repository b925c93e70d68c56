"""Spanish and Unicode, as a user meets them: through a search with default settings."""

import unicodedata

import pytest

from buscador import InputError
from buscador.text import analysis
from tests.oracle import listed


@pytest.mark.parametrize("word", ["tecnología", "energía", "interés", "pingüino", "exportación", "vendió"])
def test_accents_never_matter(make_index, word):
    plain = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    index = make_index(f"la {word} de hoy", f"la {plain} de hoy", "otra cosa")
    with_accent, without = listed(index.search(word)), listed(index.search(plain.upper()))
    assert with_accent == without
    assert [each for each, _ in without] == ["2", "1"]
    assert without[0][1] == without[1][1]


@pytest.mark.parametrize(
    "pair",
    [
        "año/años",
        "luz/luces",
        "lápiz/lápices",
        "interés/intereses",
        "país/países",
        "mujer/mujeres",
        "imagen/imágenes",
        "mes/meses",
        "clase/clases",
        "autobús/autobuses",
        "rey/reyes",
        "régimen/regímenes",
        "préstamo/préstamos",
        "enlace/enlaces",
        "café/cafés",
        "inglés/ingleses",
        "ciudad/ciudades",
        "nación/naciones",
        "máximo/máximos",
        "compañía/compañías",
    ],
)
def test_singular_and_plural_find_each_other_and_the_exact_form_first(make_index, pair):
    singular, plural = pair.split("/")
    index = make_index(singular, plural, "otro")
    assert index.search(singular).ids == ["1", "2"]
    assert index.search(plural).ids == ["2", "1"]


@pytest.mark.parametrize("rank", ["bm25", "tfidf", "ql"])
def test_enye_is_its_own_letter_but_a_typed_n_finds_it_below(make_index, rank):
    index = make_index("feliz año año año", "cáncer de ano " + "y mucho más texto " * 5, "España", "otro")
    assert index.search("año", rank=rank).ids == ["1"]
    assert index.search("espana", rank=rank).ids == ["3"]
    assert index.search("ano", rank=rank).ids == ["2", "1"]


def test_a_typed_n_finds_enye_in_phrases_and_prefixes(make_index):
    index = make_index("feliz año nuevo", "España", "una uña")
    assert index.search('"feliz ano"', rank="boolean").ids == ["1"]
    assert index.search("espan*", rank="boolean").ids == ["2"]
    assert listed(index.search("espana")) == listed(index.search("España"))


def test_the_stop_list_holds_only_function_words(make_index):
    index = make_index("té verde", "golpe de Estado", "Estados Unidos", "vitamina C", "esta es la otra")
    assert index.search("té").ids == index.search("un té").ids == ["1"]
    assert index.search("estado").ids == ["2", "3"]
    assert index.search("C").ids == ["4"]


def test_the_exact_form_ranks_higher(make_index):
    assert make_index("una casa", "un caso").search("casa").ids == ["1", "2"]


@pytest.mark.parametrize(
    "written", ["OFICINA", "oﬁcina", "ofi\u00adcina", "\ufeffoficina", "ofi\u0301cina", "ｏｆｉｃｉｎａ"]
)
def test_other_spellings_equal_the_plain_one_and_are_highlighted_whole(make_index, written):
    index = make_index(f"En la {written} hoy", "En la oficina hoy")
    hits = index.search("oficina")
    assert hits.ids == ["2", "1"]
    assert hits.scores[0] == hits.scores[1]
    assert [hits[1].snippet[start:end] for start, end in hits[1].highlights] == [written.lstrip("\ufeff")]
    assert listed(index.search(written)) == listed(hits)


def test_a_decomposed_enye_stays_one(make_index):
    assert make_index("an\u0303o", "ano").search("año").ids == ["1"]


def test_stop_words_count_in_phrases(make_index):
    index = make_index("café con leche", "café sin leche", "Ser o no ser, esa es la cuestión", "no o ser ser")
    assert index.search('"café con leche"', syntax=True).ids == ["1"]
    assert index.search('"ser o no ser"', syntax=True).ids == ["3"]
    assert index.search("sin").ids == ["2"]
    assert listed(index.search("café sin")) == listed(index.search("café"))


def test_each_document_is_found_by_its_own_languages_inflections(make_index):
    index = make_index(
        "Las empresas compraron las máquinas",
        "The companies were running the machines",
        "Quarterly earnings surprised investors",
        "Exportaciones agrícolas crecieron rápidamente",
        "The son of the king and the son of the queen",
    )
    for query, found in {
        "comprar": "1",
        "company run": "2",
        "surprising": "3",
        "exportar": "4",
        "the son": "5",
    }.items():
        assert index.search(query).ids == [found]
    assert index.search("the empresa").ids == ["1"]


def test_another_snowball_language(make_index):
    assert make_index("Die Häuser sind alt", "Der Hund", lang="de").search("Haus").ids == ["1"]
    assert make_index("Новые книги", "Старый дом", lang="ru").search("книга").ids == ["1"]
    with pytest.raises(InputError, match="unknown language 'klingon'"):
        make_index(lang="klingon")


def test_chinese_and_japanese(make_index):
    index = make_index("我们今天去北京看朋友", "明日は東京に行きます", "京都の猫が好き")
    assert index.search("北京").ids == ["1"]
    assert index.search("東京").ids == ["2"]
    assert index.search("猫").ids == ["3"]
    assert index.search("今天去北京", rank="boolean").ids == ["1"]
    hit = index.search("去北京")[0]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["去北京"]


def test_a_very_long_word_is_found(make_index):
    index = make_index("a" * 5000, "𐐀" * 300 + " é" + "b" * 300, lang="es")
    assert [index.search(word).ids for word in ("A" * 5000, "𐐀" * 300, "e" + "b" * 300)] == [["1"], ["2"], ["2"]]


def test_the_table_for_latin_1_folds_as_unicode_does():
    for word in (f"ñ{chr(code)}{mark}" for code in range(0x250) for mark in ("", "\u0303", "n")):
        assert analysis.fold(word) == analysis._unaccented(word)
