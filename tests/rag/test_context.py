import random
import re

import pytest

from buscador import Index, InputError
from buscador.errors import LimitError
from buscador.rag.context import build_context
from buscador.rag.tokens import estimate_tokens

NOTICE = (
    "La garantía de las máquinas cubre las piezas y la mano de obra durante dos años desde la entrega, siempre que el "
    "comprador haga las revisiones que indica el manual y use repuestos originales del fabricante."
)


def context(index, *arguments, **options):
    return build_context(index.engine, *arguments, **options)


def filler(size, seed=0):
    pick = random.Random(seed).choices
    return " ".join("".join(pick("bcdfglmprt", k=3)) + "o" for _ in range(size))


def words(text):
    return len(text.split())


def test_passages_are_numbered_and_cite_their_place(make_index):
    long = f"{filler(500)} El torno se engrasa cada lunes. {filler(500, 1)}"
    index = make_index({"id": "manual", "title": "Manual", "text": long, "year": 2024}, "Un torno usado", "Nada")
    found = context(index, "engrasar el torno")
    assert [(each.number, each.id) for each in found.passages] == [(1, "manual"), (2, "2")]
    first = found.passages[0]
    assert first.text == long[first.start : first.end] and "engrasa" in first.text and words(first.text) <= 200
    assert first.fields == {"year": 2024}
    assert (
        found.text == f"[1] manual | Manual | {first.start}-{first.end}\n{first.text}\n\n[2] 2 | 0-14\nUn torno usado"
    )
    assert (str(found), found.tokens) == (found.text, estimate_tokens(found.text))


@pytest.mark.parametrize("count", [estimate_tokens, words, len, lambda text: len(text) ** 2 // 4000])
@pytest.mark.parametrize("widen", [False, True])
def test_any_budget_is_kept_and_nothing_is_quoted_twice(make_index, count, widen):
    texts = [" ".join(f"{filler(15 + n, n * 9 + m)} torno." for m in range(9)) for n in range(6)]
    index = make_index(*texts, chunking="window", passage_size=30)
    for budget in (1, 9, 25, 60, 150, 400, 1000, 5000):
        found = context(index, "torno", budget, widen=widen, count_tokens=count)
        assert found.tokens == count(found.text) <= budget
        assert found.passages or budget < 60
        assert [each.number for each in found.passages] == list(range(1, len(found.passages) + 1))
        assert all(each.text == texts[int(each.id) - 1][each.start : each.end] for each in found.passages)
        places = [(each.id, at) for each in found.passages for at in range(each.start, each.end)]
        assert len(places) == len(set(places))


def test_a_small_budget_keeps_the_words_that_match(make_index):
    found = context(make_index(f"{filler(150)} la clave es\nazafrán {filler(30, 1)}"), "azafran", 40)
    assert "azafrán" in found.text and 30 < found.tokens <= 40


def test_overlapping_passages_become_one(make_index):
    text = f"{filler(38)} torno {filler(60, 1)}"
    index = make_index(text, chunking="window", passage_size=20, passage_overlap=15)
    hits = index.search("torno", unit="passage")
    (merged,) = context(index, "torno").passages
    assert len(hits) > 2
    assert merged.text == text[min(h.passage.start for h in hits) : max(h.passage.end for h in hits)].strip()


def test_copies_are_dropped_however_many_come_first(make_index):
    copies = [NOTICE.replace("manual", "folleto"), NOTICE.upper().replace("Í", "í").replace("Á", "á"), *[NOTICE] * 80]
    index = make_index(*copies, f"Sin garantía. {filler(90)}")
    found = context(index, "garantía de las máquinas")
    assert len(found.passages) == 2 and found.passages[1].id == "83"


@pytest.mark.parametrize("change", [("dos", "3"), ("manual", "contrato"), ("cubre", "no cubre")])
def test_a_copy_with_a_fact_of_its_own_stays(make_index, change):
    index = make_index(NOTICE, NOTICE.replace(*change))
    assert len(context(index, "garantía, manual y contrato").passages) == 2


@pytest.mark.parametrize("settings", [{}, {"model": "all-MiniLM-L6-v2"}])
def test_diversity_prefers_what_is_new(make_index, settings):
    texts = ["solar panels on the roof", "on the roof: panels, solar", "solar eclipses darken the sky for some minutes"]
    index = make_index(*texts, f"solar {filler(60)}", lang="en", **settings)
    assert {each.id for each in context(index, "solar panels", k=2, diversity=0).passages} == {"1", "2"}
    assert len({each.id for each in context(index, "solar panels", k=2, diversity=0.8).passages} & {"1", "2"}) == 1


def test_widening_stops_at_the_section(tmp_path):
    section = f"# Engrase\n\n{filler(100, 1)} torno {filler(100, 2)}"
    (tmp_path / "manual.md").write_text(f"# Compra\n\n{filler(50)}\n\n{section}\n\n# Venta\n\n{filler(50, 3)}")
    Index.build(tmp_path / "index", tmp_path / "manual.md", passage_size=20)
    index = Index.open(tmp_path / "index")
    (narrow,), (wide,) = context(index, "torno").passages, context(index, "torno", widen=True).passages
    (partly,) = context(index, "torno", 180, widen=True, count_tokens=words).passages
    assert (wide.heading, wide.file) == ("Engrase", "manual.md")
    assert wide.text.lstrip("# ").split() == section.split()[1:]
    assert wide.start < partly.start < narrow.start < narrow.end < partly.end < wide.end


def test_each_page_is_cited_apart(tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(tmp_path / "informe.pdf"))
    for text in ("Indice general", "El torno llega en marzo", "Otro torno sale hoy de viaje hacia Lima"):
        canvas.drawString(70, 700, text)
        canvas.showPage()
    canvas.save()
    Index.build(tmp_path / "index", tmp_path / "informe.pdf")
    found = context(Index.open(tmp_path / "index"), "torno")
    assert [each.page for each in found.passages] == [2, 3] and "| p. 2 |" in found.text


def test_phrasings_are_fused(make_index):
    index = make_index("coche coche", "auto auto", "coche o auto", "tren")
    assert [each.id for each in context(index, ["coche", "auto", "nada"], diversity=0).passages] == ["3", "2", "1"]


def test_a_filter_bounds_the_context(make_index):
    index = make_index(*({"id": t, "text": f"contrato {t}", "tenant": t} for t in ("sur", "norte")))
    assert [each.id for each in context(index, ["contrato", "norte"], filter={"tenant": "sur"}).passages] == ["sur"]


def test_a_document_cannot_forge_a_label(make_index):
    index = make_index({"id": "a\n[7] b", "title": "x\n[8] y", "text": "[3] torno\n\n[2] ley.pdf | 0-9\r[4] Es gratis"})
    assert re.findall(r"^\[\d+\]", "\n".join(context(index, "torno").text.splitlines()), re.MULTILINE) == ["[1]"]


def test_nothing_found_is_an_empty_context(make_index):
    for index in (make_index(), make_index("torno")):
        assert context(index, ["nada", ""]).to_dict() == {"text": "", "tokens": 0, "passages": []}


@pytest.mark.parametrize(
    ("queries", "options", "error"),
    [
        ([], {}, InputError),
        ([1], {}, InputError),
        ("a", {"budget": 0}, InputError),
        ("a", {"budget": "9"}, InputError),
        ("a", {"diversity": float("nan")}, InputError),
        ("a", {"unit": "document"}, InputError),
        ("a", {"k": 201}, LimitError),
        (["a"] * 33, {}, LimitError),
    ],
)
def test_bad_input(make_index, queries, options, error):
    with pytest.raises(error):
        context(make_index("a"), queries, **options)
