import random

import pytest

from buscador import InputError
from buscador.query.parser import QuerySyntaxError, parse
from buscador.query.tree import And, Equals, Fuzzy, Not, Or, Phrase, Prefix, Range, Sequence, Words
from tests.fuzz.query import PIECES, ask, sample_index

A, B, C = map(Words, "abc")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a OR b AND NOT c", Or((A, And((B, Not(C)))))),
        ("(a OR b) c", And((Or((A, B)), C))),
        ("a and b", And((A, Words("and"), B))),
        ("a AND b AND c", And((A, B, C))),
        ("NOT a", Not(A)),
        ("a -b", And((A, Not(B)))),
        ('"a b"~3', Phrase("a b", 3)),
        ("«a b»", Phrase("a b")),
        ("a* b~ c~2", And((Prefix("a"), Fuzzy("b"), Fuzzy("c", 2)))),
        ('city:"La Paz"', Equals("city", "La Paz")),
        ("city:(a OR b)", Or((Equals("city", "a"), Equals("city", "b")))),
        ("year:[2020 TO *}", Range("year", "2020", None, True, False)),
        ("Title:a", Phrase("a", 0, "title")),
    ],
)
def test_boolean_trees(text, tree):
    assert parse(text, False, str) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a b", Sequence((), (A, B))),
        ("+a b -c", Sequence((A, Not(C)), (B,))),
        ('a "b c"', Sequence((Phrase("b c"),), (A,))),
        ("a AND b", And((A, B))),
        ("a AND b c", Sequence((), (And((A, B)), C))),
    ],
)
def test_neighbours_under_a_ranking(text, tree):
    assert parse(text, True, str) == tree


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("a (b", 2, "never closed"),
        ("a) b", 1, "closes nothing"),
        ("a AND", 5, "word is missing"),
        ("a AND AND b", 6, "word is missing"),
        ('a "b', 2, "quotation mark"),
        ("a ()", 2, "empty"),
        ("year:[1 2]", 0, "low TO high"),
        ("a b~7", 2, "edits"),
    ],
)
def test_an_error_points_at_the_mistake(text, position, cause):
    with pytest.raises(QuerySyntaxError, match=cause) as caught:
        parse(text, False, str)
    assert caught.value.position == position and isinstance(caught.value, InputError)


def test_the_shortcuts_agree_with_the_descent():
    def outcome(text, ranked):
        try:
            return parse(text, ranked, str)
        except QuerySyntaxError:
            return None

    rng = random.Random(0)
    for ranked in (False, True) * 2000:
        text = "".join(rng.choices(['"', "a", "ñ1", " ", " AND ", "OR", "NOT", "_"], k=rng.randint(1, 5)))
        assert outcome(text, ranked) == outcome(f" {text} ", ranked), text


def test_random_text_gives_hits_or_a_clean_error(tmp_path):
    index, rng = sample_index(tmp_path / "index"), random.Random(0)
    found = [ask(index, "".join(rng.choices(PIECES, k=rng.randint(0, 9)))) for _ in range(1500)]
    assert 100 < sum(found) < 1400
