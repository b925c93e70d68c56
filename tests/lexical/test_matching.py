"""Boolean search against set algebra."""

import random

import pytest

from tests.oracle import WORDS, Oracle, random_documents


def edits(a, b):
    rows = [[i + j if not i * j else 0 for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            rows[i][j] = min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + (a[i - 1] != b[j - 1]))
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                rows[i][j] = min(rows[i][j], rows[i - 2][j - 2] + 1)
    return rows[-1][-1]


def leaf(rng, oracle):
    word, kind = rng.choice(WORDS[: rng.choice([8, 40, None])]), rng.randrange(10)
    phrase = " ".join(rng.choices(WORDS[:8], k=rng.randint(2, 3)))
    if kind == 0:
        return f'"{phrase}"', oracle.having_phrase(phrase)
    if kind == 1:
        slop = rng.randint(1, 4)
        return f'"{phrase}"~{slop}', oracle.having_phrase(phrase, slop)
    if kind == 2:
        zone, text = rng.randrange(2), rng.choice([word, phrase])
        return f'{["title", "text"][zone]}:"{text}"', oracle.having_phrase(text, zones=[zone])
    if kind == 3:
        prefix = rng.choice(["vend", "vendi", "p1", "maquinas", "luz", "luce", "l", "zz"])
        return f"{prefix}*", {i for i, own in oracle.forms.items() if any(form.startswith(prefix) for form in own)}
    if kind == 4:
        typed, limit = rng.choice(["vneta", "compar", "p11x", "lus", "vendio"]), rng.randint(0, 2)
        near = {form for form in oracle.form_df if edits(typed, form) <= limit}
        return f"{typed}~{limit}", {i for i, own in oracle.forms.items() if own & near}
    if kind == 5:
        year = rng.randint(2000, 2009)
        return f"year:[{year} TO *]", {i for i, each in oracle.documents.items() if each["year"] >= year}
    return word, oracle.having(word)


def expression(rng, oracle, depth):
    kind = rng.choice(["leaf", "NOT", "AND", "", "OR", "OR"]) if depth else "leaf"
    if kind == "leaf":
        return leaf(rng, oracle)
    if kind == "NOT":
        text, found = expression(rng, oracle, depth - 1)
        return f"NOT {text}", oracle.documents.keys() - found
    texts, sets = zip(*(expression(rng, oracle, depth - 1) for _ in range(rng.randint(2, 3))), strict=True)
    return "(" + f" {kind} ".join(texts) + ")", set.union(*sets) if kind == "OR" else set.intersection(*sets)


@pytest.mark.parametrize("segmented", [False, True])
def test_boolean_search_equals_set_algebra(make_index, request, segmented):
    if segmented:
        request.getfixturevalue("small_segments")
    documents, rng = random_documents(7, 500 if segmented else 1500), random.Random(8)
    for each in documents[50:]:
        each["text"] = " ".join(each["text"].split()[:12])
    index = make_index(*documents, lang="es")
    index.delete([each["id"] for each in documents[::9]])
    oracle = Oracle([each for at, each in enumerate(documents) if at % 9])
    for _ in range(120):
        text, expected = expression(rng, oracle, rng.randint(0, 3))
        hits, ordered = index.search(text, 5000, rank="boolean"), sorted(expected, reverse=True)
        assert hits.ids == ordered, text
        assert set(hits.scores) <= {1.0}
        assert index.search(text, 4, rank="boolean").ids == ordered[:4]
        assert index.count(text, rank="boolean") == len(expected)
        assert index.search("*", 5000, rank="boolean", filter=text).ids == ordered


def test_precedence_is_not_then_and_then_or(make_index):
    index = make_index("sol", "mar", "mar río", "sol río", lang="es")
    assert index.search("sol OR mar AND NOT río", rank="boolean").ids == ["4", "2", "1"]
    assert index.search("sol OR mar río", rank="boolean").ids == ["4", "3", "1"]
    assert index.search("NOT sol", rank="boolean").ids == ["3", "2"]


def test_a_phrase_is_found_far_into_a_text_and_never_across_the_title(make_index):
    index = make_index({"id": "a", "title": "golpe", "text": "estado " + "x " * 20_000 + "fin del texto"}, lang="es")
    assert index.search('"fin del texto"', rank="boolean").ids == ["a"]
    assert not index.search('"golpe estado"~9', rank="boolean")
