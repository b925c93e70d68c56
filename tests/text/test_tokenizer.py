from hypothesis import given
from hypothesis import strategies as st

from buscador.storage.strings import Strings
from buscador.text.interning import WordTable, tokenize
from buscador.text.tokenizer import CLASSIFIED, LETTER, MARK, UNSPACED, character_class, locate_words, split_words

TEXTS = st.text("aZ09 _-@[`{/:ñÉ\u0301\u00ad\u200b東京か𠀀😀\n\0", max_size=40) | st.text(max_size=30)


def slow_spans(text):
    kinds = [character_class(ord(each)) if ord(each) < CLASSIFIED else 0 for each in text] + [0]

    def past(at, wanted):
        while kinds[at] in wanted:
            at += 1
        return at

    spans, at = [], 0
    while at < len(text):
        if kinds[at] == LETTER:
            spans.append([at, at := past(at, (LETTER, MARK))])
        elif kinds[at] == UNSPACED:
            following = past(at + 1, (MARK,))
            spans.append([at, past(following + 1, (MARK,)) if kinds[following] == UNSPACED else following])
            at = following
        else:
            at += 1
    return spans


@given(TEXTS)
def test_words_and_offsets_equal_a_walk_over_the_characters(text):
    words, spans = locate_words(text)
    assert spans.tolist() == slow_spans(text)
    assert words == [text[start:end].encode().lower().decode() for start, end in slow_spans(text)]


@given(st.lists(TEXTS | st.sampled_from(["abcdefgh", "ABCDEFGHI", "abcdefghij", "x" * 256, "x" * 512]), max_size=8))
def test_numbered_words_are_each_strings_words(texts):
    tokens = tokenize(*Strings.from_list(texts))
    numbers, words = WordTable(400, 10_000).take_in(tokens.words)
    assert numbers.tolist() == list(range(len(set(words))))
    for at, text in enumerate(texts):
        assert [words[n] for n in tokens.numbers[tokens.firsts[at] : tokens.firsts[at + 1]]] == split_words(text)


def test_the_table_grows_for_a_text_of_distinct_short_words():
    text = "".join(map(chr, range(0x4E00, 0x9000)))
    assert len(tokenize(*Strings.from_list([text])).words) == len(text)
