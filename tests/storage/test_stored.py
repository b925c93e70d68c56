import random

from buscador.storage.stored import Stored, build_stored
from buscador.storage.strings import Strings


def test_a_span_is_a_slice_wherever_the_blocks_cut_the_characters(monkeypatch):
    monkeypatch.setattr("buscador.storage.stored.BLOCK_BYTES", 16)
    rng = random.Random(0)
    texts = ["".join(rng.choices("añ東😀", k=rng.randint(1, 45))) for _ in range(30)]
    stored = Stored(build_stored(Strings.from_list(texts)), len(texts))
    for number, text in enumerate(texts):
        assert stored[number] == text
        for start in range(len(text) + 1):
            for end in (*range(start, len(text) + 1), 1 << 32):
                assert stored.span(number, start, end) == text[start:end]


def test_a_passage_of_a_long_text_is_read_alone(make_index):
    text = "Más relleno sin valor. " * 20_000 + "El cigüeñal se rompió. " + "Fin del año. " * 5000
    hit = make_index(text).search("cigüeñal", unit="passage")[0]
    assert "cigüeñal" in hit.snippet and hit.text == text[hit.passage.start : hit.passage.end]
    assert "text" not in vars(hit.document)
