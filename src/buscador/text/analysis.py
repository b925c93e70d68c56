"""What a word becomes: its form (case, accents and ligatures folded, ñ kept) and, in a language, its term.

A term is `es:maquin` for a stem, or `es!de` for a stop word. A key joins a term to one of its forms, as
`term NUL form`; the index's lexicon and a query's plan both hold keys.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import Stemmer

from buscador.errors import InputError
from buscador.text.stop_words import STOP_WORDS
from buscador.text.tokenizer import UNSPACED, character_class, split_words

DEFAULT_LANGUAGES = ("es", "en")
# Searched by their forms alone. "xx" stands for any other language.
UNSTEMMED = ("zh", "ja", "ko", "th", "xx")
# So that a term fits in 255 bytes.
FORM_CHARACTERS = 62
STEM_MARK, STOP_MARK = ":", "!"

# Accents, but for the tilde of ñ and the breve of й; Hebrew and Arabic vowel points; variation selectors.
_ACCENTS = re.compile(
    "(?<!n)\u0303|(?<!и)\u0306|[\u0300-\u0302\u0304\u0305\u0307-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f\\s]"
)
# Finds a word that is too long, at a tenth of the cost of measuring each.
_ANY, _LONG_WORD = b" " * 0x30 + b"x" * 0xD0, b"x" * (FORM_CHARACTERS + 1)
_SPANISH_ENDING = re.compile("[aeiou][lrndsjyx]e$|[aeiou]s$")


def _unaccented(word: str) -> str:
    if not word.isprintable():
        word = "".join(filter(str.isprintable, word))
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold()))
    return unicodedata.normalize("NFC", plain) or word


def _latin_table() -> bytes:
    """What each character of Latin-1 folds to, or ? where that is not one such character."""
    folded = (_unaccented(chr(code)) for code in range(256))
    return bytes(ord(each) if len(each) == 1 and each < "\u0100" and each.isalnum() else ord("?") for each in folded)


_LATIN = _latin_table()


def fold(word: str) -> str:
    """The form of a word from the tokenizer."""
    if not word.isascii():
        latin = word.encode("latin-1", "replace").translate(_LATIN).decode("latin-1")
        word = _unaccented(word) if "?" in latin else latin
    return word[:FORM_CHARACTERS]


def is_unspaced(form: str) -> bool:
    """Whether a form is a character, or a pair, of a script written without spaces."""
    return form >= "\u0e00" and character_class(ord(form[0])) == UNSPACED


def is_lone_character(form: str) -> bool:
    return is_unspaced(form) and sum(character_class(ord(each)) == UNSPACED for each in form) == 1


def placed_forms(text: str) -> list[tuple[int, str]]:
    """The forms that a query searches, each with its position.

    The character that ends a run of pairs is left out: in a document the run may go on.
    """
    if text.isascii():
        return list(enumerate(query_forms(text)))
    forms = [fold(word) for word in split_words(text)]
    return [
        (at, form)
        for at, form in enumerate(forms)
        if not (at and is_lone_character(form) and forms[at - 1] != form and forms[at - 1].endswith(form))
    ]


def query_forms(text: str) -> list[str]:
    if text.isascii():
        words = split_words(text)
        return (
            [*map(fold, words)]
            if len(text) > FORM_CHARACTERS and _LONG_WORD in text.encode().translate(_ANY)
            else words
        )
    forms = [*map(fold, split_words(text))]
    return forms if not forms or max(forms) < "\u0e00" else [form for _, form in placed_forms(text)]


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self.stop_words = STOP_WORDS.get(code, frozenset())
        self._stem: Callable[[str], str] = str
        self.stems: Callable[[list[str]], list[str]] = list
        if code == "es":
            self._stem = _spanish_stemmer(Stemmer.Stemmer(code, 0).stemWord)
            self.stems = lambda forms: [*map(self._stem, forms)]
        elif code not in UNSTEMMED:
            snowball = Stemmer.Stemmer(code, 0)
            self._stem, self.stems = snowball.stemWord, snowball.stemWords

    def key(self, form: str) -> str:
        if form in self.stop_words:
            return f"{self.code}!{form}\0{form}"
        if "ñ" not in form:
            return f"{self.code}:{self._stem(form)}\0{form}"
        # Stemming the n spelling makes both spellings end alike, which lets a typed n find ñ.
        plain = self._stem(form.replace("ñ", "n"))
        stem = "".join("ñ" if form[at : at + 1] == "ñ" else letter for at, letter in enumerate(plain))
        return f"{self.code}:{stem}\0{form}"

    def stem_term(self, form: str) -> str:
        """The term of a form without ñ, even if it is a stop word."""
        return f"{self.code}:{self._stem(form)}"

    def term(self, form: str) -> str:
        return self.key(form).partition("\0")[0]


def _spanish_stemmer(snowball: Callable[[str], str]) -> Callable[[str], str]:
    """Snowball parts many a singular from its plural (mujer, luz, interés), so both get one spelling first."""

    def stem(form: str) -> str:
        while len(form) > 3 and form[-1] in "es" and _SPANISH_ENDING.search(form, len(form) - 3):
            form = form[:-1]
        if form[-1:] == "z":
            form = form[:-1] + "ce"
        elif len(form) > 6 and form.endswith(("amo", "emo")):
            form += "s"
        form = snowball(form)
        # Without their accents, Snowball leaves the i of -ía and -ió.
        return form[:-1] if len(form) > 4 and form[-1] == "i" else form

    return stem


@cache
def language(code: str) -> Language:
    return Language(code)


def language_codes(lang: str | Sequence[str] | None) -> tuple[str, ...]:
    """Check a choice of languages, such as "es" or "es,en,fr". The first is the one for texts too short to tell."""
    if not lang:
        return DEFAULT_LANGUAGES
    names = lang.split(",") if isinstance(lang, str) else lang
    codes = tuple(dict.fromkeys(re.split("[-_]", name.strip().lower())[0] for name in names))
    for code in codes:
        try:
            language(code if len(code) == 2 else "")
        except (KeyError, UnicodeError):
            raise InputError(
                f"unknown language {code!r}: use the two-letter code of a Snowball language "
                f"(es, en, pt, fr, de…), or one of {', '.join(UNSTEMMED)} for no stemming"
            ) from None
    return codes


def stop_term(term: str) -> bool:
    return term[2] == STOP_MARK
