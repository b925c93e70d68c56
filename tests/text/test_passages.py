import json
import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError
from buscador.text.boundaries import SENTENCE_END, word_starts
from buscador.text.passages import STRATEGIES, Chunking, Passages, cut_passages


def cut(text, chunking=Chunking(), layout=None, **options):  # noqa: B008
    """The (text, page, heading) of each passage of a document that sits between two others."""
    layouts = pa.array([None, layout and json.dumps(layout), None], pa.string())
    passages = Passages(cut_passages(pa.table({"text": ["a", text, ""], "layout": layouts}), chunking, **options))
    assert np.diff(passages.first)[[0, 2]].tolist() == [1, 1]
    rows = range(passages.first[1], passages.first[2])
    return [(text[passages.start[r] : passages.end[r]], passages.page(r), passages.heading(r)) for r in rows]


def pieces(texts):
    """A tokenizer whose tokens are up to three letters and, as in SentencePiece, include the space before."""
    return [np.array([m.start() for m in re.finditer(r" ?\S{1,3}", text)], np.int64) for text in texts]


@pytest.mark.parametrize(("chunking", "count"), [(Chunking("fixed", 600), 4), (Chunking("window", 600, 150), 5)])
def test_textbook_chunk_counts(chunking, count):
    found = cut(" ".join(f"w{n}" for n in range(2400)), chunking)
    assert [len(text.split()) for text, _, _ in found] == [600] * count


words = st.sampled_from(["a", "Máquina.", "Sr.", "venta", "fin!", "\n\n", " ", "東京。", "x" * 30, "¿Qué?", "😀"])


@given(
    st.lists(st.lists(words, max_size=80).map(" ".join), max_size=4),
    st.sampled_from(STRATEGIES),
    st.integers(1, 20),
    st.integers(0, 9),
    st.sampled_from([None, pieces]),
    st.sampled_from([pa.string(), pa.large_string()]),
)
def test_passages_cover_the_text_within_their_size(texts, strategy, size, tenths, tokenize, kind):
    chunking = Chunking(strategy, size, 0 if strategy == "fixed" else size * tenths // 10)
    column = pa.chunked_array([pa.array(["left out", *texts[:2]], kind)[1:], pa.array(texts[2:], kind)])
    passages = Passages(cut_passages(pa.table({"text": column}), chunking, tokenize))
    assert len(passages.first) == len(texts) + 1
    for text, (low, high) in zip(texts, pairwise(passages.first), strict=True):
        starts, ends = passages.start[low:high], np.minimum(passages.end[low:high], len(text))
        assert (starts[0], ends[-1]) == (0, len(text))
        assert all(starts[1:] > starts[:-1])
        assert all(starts[1:] <= ends[:-1] if chunking.overlap else starts[1:] == ends[:-1])
        tokens = (tokenize or word_starts)([text])[0]
        assert max(tokens.searchsorted(ends) - tokens.searchsorted(starts)) <= size + (tokenize is not None)


def test_sentences_stay_whole():
    sentence = "El Sr. Pérez firmó el art. 5 del contrato. "
    found = cut(sentence * 20, Chunking(size=40))
    assert len(found) > 4
    assert all(text == sentence * text.count("Pérez") for text, _, _ in found)


def test_ends_of_sentences():
    text = "Dijo «basta.» ¿Y J. Ruiz? No vino\n\nnadie . otra cosa. 東京。大阪"
    assert [text[found.end() :][:3] for found in SENTENCE_END.finditer(text)] == [
        "¿Y ",
        "No ",
        "nad",
        "otr",
        "東京。",
        "大阪",
    ]


def test_pages_and_headings():
    pages = ["\n", "Informe\nVentas\nSubieron.\n", "\n", "Mucho.\nCompras\nBajaron."]
    text = "".join(pages)
    layout = {
        "pages": np.cumsum([0, *map(len, pages[:-1])]).tolist(),
        "headings": [[text.index(name), name] for name in ("Informe", "Ventas", "Compras")],
    }
    assert [(text.split(), page, heading) for text, page, heading in cut(text, layout=layout)] == [
        (["Informe", "Ventas", "Subieron."], 2, "Ventas"),
        (["Mucho."], 4, "Ventas"),
        (["Compras", "Bajaron."], 4, "Compras"),
    ]


def test_a_change_of_topic_is_a_cut():
    ships = "".join(f"El puerto recibe barcos con contenedores {n}. " for n in ["uno", "dos", "tres", "seis", "diez"])
    wine = "".join(f"La bodega fermenta uvas para vino {n}. " for n in ["tinto", "blanco", "seco", "dulce", "joven"])
    assert [text for text, _, _ in cut(ships + wine, Chunking("topic"))] == [ships, wine]


def test_text_without_spaces_is_cut():
    assert [len(text) for text, _, _ in cut("東" * 500, Chunking("fixed"))] == [200, 200, 100]


def test_short_and_empty_documents_store_nothing():
    part = cut_passages(pa.table({"text": ["uno dos", "", None], "layout": pa.nulls(3)}), Chunking())
    assert list(part) == ["documents"]
    assert Passages(part).first.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("settings", [("lines",), ("fixed", 0), ("window", 10, 10), ("fixed", 10, 2)])
def test_bad_settings(settings):
    with pytest.raises(InputError):
        Chunking(*settings)


def test_reading_needs_no_pyarrow():
    code = "import sys, buscador.text.passages; sys.exit('pyarrow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
