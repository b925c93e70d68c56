"""Pruned search against exhaustive search, and exhaustive search against the formulas."""

import random

import pytest

from tests.oracle import WORDS, Oracle, assert_ranking, listed, random_documents, random_text

SCORERS = [
    ("bm25", {}),
    ("bm25", {"k1": 0.0, "b": 0.0}),
    ("bm25", {"k1": 3.0, "b": 1.0}),
    ("tfidf", {}),
    ("tfidf", {"sublinear": True}),
    ("ql", {"mu": 50}),
]


@pytest.fixture(params=["one segment", "many segments, with deletions"])
def collection(request, make_index):
    documents = random_documents(1, 1200)
    if request.param == "one segment":
        return make_index(*documents, lang="es"), Oracle(documents)
    request.getfixturevalue("small_segments")
    # The best documents for one word come first, which makes guesses at the threshold fail.
    documents.sort(key=lambda each: -each["text"].count("venta") / (len(each["text"]) + 20))
    index = make_index(*documents, lang="es")
    index.delete([each["id"] for each in documents[::7]])
    return index, Oracle([each for at, each in enumerate(documents) if at % 7])


def queries(seed, count):
    rng = random.Random(seed)
    mixed = [" ".join(rng.choices(WORDS, k=rng.choice([1, 2, 3, 6, 40]))) for _ in range(count)]
    return ["venta", "de la", "vendían", "nada", *mixed, *(random_text(rng, 8) for _ in range(count))]


@pytest.mark.parametrize(("rank", "options"), SCORERS)
def test_exhaustive_search_follows_the_formula(collection, rank, options):
    index, oracle = collection
    for text in queries(2, 4):
        expected = getattr(oracle, rank)(text, oracle.matching(text), **options)
        assert_ranking(index.search(text, 5000, rank=rank, **options), expected)


@pytest.mark.parametrize(("rank", "options"), SCORERS)
def test_pruned_search_equals_exhaustive_search(collection, rank, options):
    index, oracle = collection
    for text in queries(3, 60):
        everything = listed(index.search(text, 5000, rank=rank, **options))
        for k in (1, 3, 10, 100):
            assert listed(index.search(text, k, rank=rank, **options)) == everything[:k], (text, k)
        for years in ([2003], [2000, 2001, 2002, 2005, 2008]):
            kept = [hit for hit in everything if oracle.documents[hit[0]]["year"] in years]
            assert listed(index.search(text, 20, rank=rank, filter={"year": years}, **options)) == kept[:20]


def test_operators_restrict_a_ranking_and_leave_its_scores(collection):
    (index, oracle), rng = collection, random.Random(4)
    for _ in range(25):
        a, b, c = rng.sample(WORDS[4:40], 3)
        for text, scored, matching in [
            (f"{a} AND {b}", f"{a} {b}", oracle.having(a) & oracle.having(b)),
            (f"+{a} {b} -{c}", f"{a} {b}", oracle.having(a) - oracle.having(c)),
            (f"{a} {b} NOT {c}", f"{a} {b}", (oracle.having(a) | oracle.having(b)) - oracle.having(c)),
            (f'"{a} {b}"', f"{a} {b}", oracle.having_phrase(f"{a} {b}")),
            (f'"{a} de" {b}', f"{a} {b}", oracle.having_phrase(f"{a} de")),
            (f"{a} OR NOT {c}", a, oracle.having(a) | (oracle.documents.keys() - oracle.having(c))),
        ]:
            everything = index.search(text, 5000, syntax=True)
            assert_ranking(everything, oracle.bm25(scored, matching))
            assert listed(index.search(text, 5, syntax=True)) == listed(everything)[:5]
            assert everything.total == len(matching)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [{}, {"rank": "tfidf"}, {"rank": "boolean"}, {"unit": "passage"}, {"expand": True}])
def test_a_run_holds_what_search_gives(collection, threads, options):
    index, _ = collection
    topics = {f"q{n}": text for n, text in enumerate(queries(5, 15))}
    run = index.run(topics, 30, threads=threads, **options)
    for topic, text in topics.items():
        assert list(run.get(topic, {}).items()) == listed(index.search(text, 30, **options))


@pytest.mark.parametrize("lang", [None, "es", "en"])
def test_the_direct_path_gives_what_the_general_one_does(make_index, lang):
    texts = ["El año pasado vendió sus libros", "The sons of the sea sold their books", "ano", "東京都 son", "el té"]
    index, rng = make_index(*texts, lang=lang), random.Random(6)
    words = " ".join(texts).split()
    for _ in range(600):
        text, syntax = " ".join(rng.choices([*words, "京", "-the"], k=rng.choice([1, 2, 4, 90]))), rng.random() < 0.3
        if rng.random() < 0.4:
            some, syntax = text.replace("-", "").split()[:9], True
            text = rng.choice([" AND ".join(some), f'"{" ".join(some)}"'])
        direct, general = (
            index.search(text, syntax=syntax),
            index.engine.search(text, index.engine.options({"syntax": syntax})),
        )
        assert type(direct) is not type(general)
        assert [hit.to_dict() for hit in direct] == [hit.to_dict() for hit in general]


def test_an_absent_languages_stop_word_weighs_the_same_in_search_and_run(make_index):
    index = make_index("The sins of the old king and of his people", "The king of the hill and of the sea")
    for text in ("sin AND king", '"king sin"~3', "sin king"):
        assert listed(index.search(text, syntax=True)) == list(index.run({"q": text}, syntax=True)["q"].items())


def test_mass_ties_overflow_the_collector_and_keep_their_order(make_index, small_segments):
    ids = [f"a long shared prefix/{n % 3}/and a long middle/{n}" for n in range(2000)]
    index = make_index(*({"id": each, "text": "igual"} for each in random.Random(0).sample(ids, len(ids))), lang="es")
    for k in (1, 10, 50, 2000):
        assert index.search("igual", k).ids == sorted(ids, reverse=True)[:k]


def test_a_full_segment_and_the_next(make_index):
    index = make_index(*({"id": f"{n:06}", "text": f"común w{n % 50}"} for n in range(70_000)), lang="es")
    assert index.info()["segments"] == 2
    assert index.count("común") == 70_000
    assert index.search("común w7", 3).ids == ["069957", "069907", "069857"]
    assert index.search('"común w34"', 200, rank="boolean").ids[89:91] == ["065534", "065484"]


def test_documents_with_too_many_kinds_of_frequency_are_split(make_index):
    text = " ".join(f"w{n} " * n for n in range(1, 61))
    index = make_index(*({"id": f"{n:04}", "text": text + " x" * n} for n in range(1200)), lang="es")
    assert index.info()["segments"] > 1
    assert index.search("w7", 2).ids == ["0000", "0001"]
    assert not index.check()
