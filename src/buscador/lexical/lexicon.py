"""The words of a whole collection: the keys that a typed word stands for, and how frequent they are."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from buscador import limits
from buscador.errors import LimitError
from buscador.lexical.block import Block
from buscador.lexical.layout import BLOCK
from buscador.lexical.lookup import look_up
from buscador.lexical.vocabulary import forms_with_prefix, forms_within_edits
from buscador.lexical.workspace import LINE, LIST
from buscador.text.analysis import STEM_MARK, language, stop_term
from buscador.text.tokenizer import PADDING

# Plain integers are quicker to make and to read than records.
_LINE_WORDS, _LIST_WORDS = LINE.itemsize // 8, LIST.itemsize // 8
_DF, _FORM_DF = map((LINE.names or ()).index, ("df", "form_df"))
_LAST_LINE_END = b"\n" + PADDING


def packed_lines(lines: Sequence[str]) -> bytes:
    return "\n".join(lines).encode() + _LAST_LINE_END


class Lexicon:
    def __init__(self, blocks: Sequence[Block], codes: Sequence[str]) -> None:
        self.blocks = blocks
        self.table = np.array([block.record for block in blocks], BLOCK)
        self.documents = sum(block.documents for block in blocks)
        self.length = sum(block.length for block in blocks)
        self._candidates = [language(code) for code in codes]
        present = set().union(*(block.languages for block in blocks))
        self.languages = [each for at, each in enumerate(self._candidates) if at in present] or self._candidates[:1]
        self.stop_words = self._stop_words()
        self._only = self.languages[0] if len(self.languages) == 1 else None
        self._has_enye = any(len(block.arrays["enye"]) for block in blocks)

    def look_up(self, lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each line's record, and its list in each block."""
        records, lists = np.empty(len(lines), LINE), np.empty(len(lines) * len(self.blocks), LIST)
        look_up.brief(self.table, packed_lines(lines), len(lines), records, lists)
        return records, lists.reshape(len(self.blocks), len(lines))

    def frequencies(self, lines: Sequence[str]) -> tuple[list[int], list[int]]:
        """How many live documents have each line's term, and how many have its form."""
        records = np.empty(_LINE_WORDS * len(lines), np.int64)
        lists = np.empty(_LIST_WORDS * len(lines) * len(self.blocks), np.int64)
        look_up.brief(self.table, packed_lines(lines), len(lines), records, lists)
        words = records.tolist()
        return words[_DF::_LINE_WORDS], words[_FORM_DF::_LINE_WORDS]

    def _stop_words(self) -> frozenset[str]:
        """Where languages disagree ("son", "the"), a word is a stop word unless most of its documents say otherwise."""
        words = list(frozenset().union(*(each.stop_words for each in self._candidates)))
        if len(self._candidates) == 1:
            return frozenset(words)
        keys = [each.key(word) for word in words for each in self.languages]
        votes = self.look_up(keys)[0]["form_df"] * np.array([1 if stop_term(key) else -1 for key in keys], np.int64)
        totals = votes.reshape(len(words), len(self.languages)).sum(1).tolist()
        return frozenset(word for word, total in zip(words, totals, strict=True) if total >= 0)

    def lines(self, form: str, in_phrase: bool = False) -> list[str]:
        """A typed word's lines for a plan: its key in each language, then those with an ñ where it has an n."""
        if self._only:
            key = self._only.key(form)
            if not (self._has_enye and "n" in form) or key[3 : key.index("\0")] not in self._enye_stems:
                return [key]
        lines: list[str] = []
        keys = [each.key(form) for each in self.languages]
        every = in_phrase or form in self.stop_words or all(map(stop_term, keys))
        for key in keys:
            if every or not stop_term(key):
                lines.append(f"+{key}" if lines else key)
        if self._has_enye and "n" in form and "ñ" not in form:
            for each, key in zip(self.languages, keys, strict=True):
                stem = each.stem_term(form) if stop_term(key) else key.partition("\0")[0]
                for term in self._enye_terms.get(stem, ()):
                    spelled = "".join("ñ" if term[3 + at : 4 + at] == "ñ" else letter for at, letter in enumerate(form))
                    lines.append(f"~{term}\0{spelled}")
        return lines

    @cached_property
    def _enye_terms(self) -> dict[str, list[str]]:
        terms: dict[str, list[str]] = {}
        for term in sorted({term for block in self.blocks for term in block.terms(block.arrays["enye"])}):
            if "ñ" in term:
                terms.setdefault(term.replace("ñ", "n"), []).append(term)
        return terms

    @cached_property
    def _enye_stems(self) -> frozenset[str]:
        """With one language, the stems and stop words that may also stand for a word with an ñ."""
        return frozenset([*(term[3:] for term in self._enye_terms), *self.stop_words])

    def one_line_each(self, forms: list[str]) -> bytes | None:
        """The packed `lines` of some forms, stemmed in one call, if each is sure to have a single line."""
        only = self._only
        if not only or not self.stop_words.isdisjoint(forms) or "ñ" in "".join(forms):
            return None
        stems, start = only.stems(forms), f"\n{only.code}{STEM_MARK}"
        if self._has_enye and not self._enye_stems.isdisjoint(stems):
            return None
        return (start[1:] + start.join(map("\0".join, zip(stems, forms)))).encode() + _LAST_LINE_END  # noqa: B905

    def keys_of_pattern(self, pattern: str) -> list[str]:
        """The live keys of `prefix*`, `fuzzy~` or `fuzzy~1~`, or of the pairs that start with a lone character."""
        if pattern[-1] == "~":
            form, _, edits = pattern[:-1].partition("~")
            return self._live_keys(sorted(self.forms_near(form, int(edits) if edits else None)), f"{form}~")
        return self._keys_with_prefix(pattern.removesuffix("*"), pattern if pattern[-1] == "*" else None)

    def _keys_with_prefix(self, prefix: str, pattern: str | None) -> list[str]:
        spellings = [prefix]
        if self._has_enye:
            spellings += [f"{prefix[:at]}ñ{prefix[at + 1 :]}" for at, letter in enumerate(prefix) if letter == "n"]
        forms: set[str] = set()
        for block in self.blocks:
            forms.update(*(forms_with_prefix(block.arrays, block.heads, spelling) for spelling in spellings))
            # Deleted documents' words are still among these.
            _check_expansion(len(forms) // 8, pattern)
        return self._live_keys(sorted(forms), pattern)

    def forms_near(self, form: str, edits: int | None = None) -> dict[str, int]:
        """Forms and their distances. By default, 1 edit from three letters on and 2 from six."""
        limit = min(len(form) // 3, 2) if edits is None else edits
        found: dict[str, int] = {}
        for block in self.blocks:
            found |= forms_within_edits(block.arrays, form, limit)
        return found

    def _live_keys(self, forms: Sequence[str], pattern: str | None) -> list[str]:
        keys = [each.key(form) for form in forms for each in self.languages]
        keys = [key for key, df in zip(keys, self.frequencies(keys)[1], strict=True) if df]
        _check_expansion(len({key.partition("\0")[2] for key in keys}), pattern)
        return keys


def _check_expansion(words: int, pattern: str | None) -> None:
    if pattern and words > limits.EXPANDED_WORDS:
        raise LimitError(f"{pattern} stands for more than {limits.EXPANDED_WORDS:,} words: type more of the word")
