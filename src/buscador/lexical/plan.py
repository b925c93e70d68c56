"""Turns a query into a plan for the kernels: the lines to look up, their boosts, and a boolean program."""

import struct
from collections.abc import Callable, Iterable, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np

from buscador import limits
from buscador.errors import LimitError
from buscador.lexical.driver import HEADER_BYTES
from buscador.lexical.lexicon import Lexicon, packed_lines
from buscador.lexical.matching import AND, BITMAP, FORMS, MINUS, OR, PHRASE, WORDS
from buscador.lexical.phrases import IN_BODY, IN_TITLE
from buscador.query import tree
from buscador.text.analysis import FORM_CHARACTERS, is_lone_character, placed_forms, query_forms

FieldBitmap = Callable[[tree.Equals | tree.Range], np.ndarray]
_ZONES = {None: IN_TITLE | IN_BODY, "title": IN_TITLE, "text": IN_BODY}


class Plan:
    """`words` has each scoring word as typed, with its first line, its number of lines and its boost.

    `steps` are integers, but for a field's bitmap, which becomes its address when the plan is packed.
    """

    __slots__ = ("boosts", "ceiling", "has_bitmaps", "last_phrase", "lines", "steps", "words")

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.boosts: list[float] = []
        self.words: list[tuple[str, int, int, float]] = []
        self.steps: list[Any] = []
        self.ceiling, self.last_phrase, self.has_bitmaps = 0.0, 0, False

    def add(self, word: str, lines: list[str], boost: float) -> tuple[int, int]:
        first, count = len(self.lines), len(lines)
        self.lines += lines
        self.boosts += [boost] * count
        if boost:
            self.words.append((word, first, count, boost))
        return first, count

    def rerouted(self, steps: list[int], boosts: list[float] | None = None) -> "Plan":
        """The same lines with another program."""
        plan = Plan()
        plan.lines, plan.words, plan.ceiling = self.lines, self.words, self.ceiling
        plan.steps, plan.boosts = steps, self.boosts if boosts is None else boosts
        return plan

    def cut(self, rows: slice) -> "Plan":
        """The plan for some of the blocks."""
        if not self.has_bitmaps:
            return self
        plan = self.rerouted([step if type(step) is int else step[rows] for step in self.steps])
        plan.last_phrase, plan.has_bitmaps = self.last_phrase, True
        return plan

    def any_word(self) -> list[int]:
        """The program that matches any scoring word."""
        steps = [value for _, first, count, _ in self.words for value in (WORDS, first, count)]
        return [*steps, OR, len(self.words)] if self.words else [WORDS, 0, 0]

    def pack(self) -> bytes:
        steps = (
            [step if type(step) is int else step.ctypes.data for step in self.steps] if self.has_bitmaps else self.steps
        )
        keys, lines, count = packed_lines(self.lines), len(self.lines), len(steps)
        room = len(keys) + 7 & ~7
        size, layout = HEADER_BYTES + 8 * (lines + count) + room, f"4q{lines + 1}d{count}q{room}s"
        return struct.pack(layout, size, lines, count, self.last_phrase, self.ceiling, *self.boosts, *steps, keys)


def weighted_plan(lexicon: Lexicon, weights: Mapping[str, float]) -> Plan:
    """Any of some forms, or of the patterns that a plan's `words` hold."""
    plan = Plan()
    for form, weight in weights.items():
        if form[-1] in "*~" or (form >= "\u0e00" and is_lone_character(form)):
            plan.add(form, _as_one_word(lexicon.keys_of_pattern(form)), weight)
        else:
            plan.add(form, lexicon.lines(form), weight)
    return plan


def searched_forms(lexicon: Lexicon, text: str) -> list[str]:
    """Stop words count only if there is nothing else."""
    forms = query_forms(text)
    return [*filterfalse(lexicon.stop_words.__contains__, forms)] or forms


def plain_plan(lexicon: Lexicon, text: str) -> Plan:
    """Any of a text's words."""
    weights: dict[str, float] = {}
    for form in searched_forms(lexicon, text):
        weights[form] = weights[form] + 1.0 if form in weights else 1.0
    return weighted_plan(lexicon, weights)


def tree_plan(lexicon: Lexicon, node: tree.Node, field_bitmap: FieldBitmap) -> Plan:
    planner = _Planner(lexicon, field_bitmap, keep_stop_words=False)
    planner.emit(node, True)
    if planner.left_out and not planner.found_words:
        planner = _Planner(lexicon, field_bitmap, keep_stop_words=True)
        planner.emit(node, True)
    if planner.phrase_at and type(node) is tree.Phrase:
        planner.plan.last_phrase = planner.phrase_at
    return planner.plan


def _as_one_word(keys: Iterable[str]) -> list[str]:
    """One line for each term, so that they share their statistics and no exact form is favoured."""
    terms = dict.fromkeys(key.partition("\0")[0] for key in keys)
    return [f"{'+' * bool(at)}{term}\0" for at, term in enumerate(terms)]


class _Planner:
    """Each `emit` leaves one list on the machine's stack."""

    def __init__(self, lexicon: Lexicon, field_bitmap: FieldBitmap, keep_stop_words: bool) -> None:
        self.plan, self.lexicon, self.field_bitmap = Plan(), lexicon, field_bitmap
        self.keep_stop_words = keep_stop_words
        self.left_out = self.found_words = False
        self.phrase_at = self.patterns = 0

    def emit(self, node: tree.Node, positive: bool) -> None:
        if isinstance(node, tree.Words):
            if node.text.isalnum() and node.text.isascii():
                return self.word(node.text.lower()[:FORM_CHARACTERS], positive)
            self.phrase(node.text, 0, None, positive)
        elif isinstance(node, tree.And):
            self.all_of(node.children, positive)
        elif isinstance(node, tree.Phrase):
            self.phrase(node.text, node.slop, node.zone, positive)
        elif isinstance(node, tree.Or):
            for child in node.children:
                self.emit(child, positive)
            self.join(OR, len(node.children))
        elif isinstance(node, tree.Not):
            self.all_of((node,), positive)
        elif isinstance(node, tree.Sequence):
            self.sequence(node, positive)
        elif isinstance(node, tree.Prefix | tree.Fuzzy):
            self.pattern(node, positive)
        else:
            self.plan.steps += (BITMAP, self.field_bitmap(node))
            self.plan.has_bitmaps = True

    def join(self, operation: int, count: int) -> None:
        if count != 1:
            self.plan.steps += (operation, count) if count else (BITMAP, 0) if operation == AND else (WORDS, 0, 0)

    def all_of(self, nodes: tuple[tree.Node, ...], positive: bool, count: int = 0) -> None:
        """`count` lists are on the stack already."""
        excluded = []
        for node in nodes:
            if type(node) is tree.Not:
                excluded.append(node.child)
            else:
                self.emit(node, positive)
                count += 1
        self.join(AND, count)
        for node in excluded:
            self.emit(node, not positive)
            self.plan.steps += (MINUS, 0)

    def sequence(self, node: tree.Sequence, positive: bool) -> None:
        start, count = len(self.plan.steps), 0
        for child in node.should:
            if not isinstance(child, tree.Words):
                self.emit(child, positive)
                count += 1
                continue
            for form in query_forms(child.text):
                if positive and form in self.lexicon.stop_words and not self.keep_stop_words:
                    self.left_out = True
                else:
                    self.word(form, positive)
                    count += 1
        required = tree.needs_should(node) and (count > 0 or not node.must)
        if required:
            self.join(OR, count)
        else:
            del self.plan.steps[start:]
        self.all_of(node.must, positive, int(required))

    def boost(self, form: str, positive: bool) -> float:
        """Stop words are searched as operands, but score only in a query that has nothing else."""
        if positive and form in self.lexicon.stop_words and not self.keep_stop_words:
            self.left_out = True
            return 0.0
        self.found_words |= positive
        return float(positive)

    def word(self, form: str, positive: bool) -> None:
        if form >= "\u0e00" and is_lone_character(form):
            self.expansion(form, positive)
        else:
            first, count = self.plan.add(form, self.lexicon.lines(form), self.boost(form, positive))
            self.plan.steps += (WORDS, first, count)

    def phrase(self, text: str, slop: int, zone: str | None, positive: bool) -> None:
        placed, plan = placed_forms(text), self.plan
        if len(placed) == 1 and not zone:
            return self.word(placed[0][1], positive)
        slots: list[int] = []
        seen: dict[str, int] = {}
        for slot, (position, form) in enumerate(placed):
            lines = self.lexicon.lines(form, in_phrase=True)
            (first, count), term = plan.add(form, lines, self.boost(form, positive)), lines[0].partition("\0")[0]
            plan.steps += (WORDS, first, count)
            slots += (first, count, 0 if slop else position, seen.get(term, -1))
            seen[term] = slot
        self.join(AND if placed else OR, len(placed))
        if placed:
            self.phrase_at = len(self.plan.steps)
            self.plan.steps += (PHRASE, _ZONES[zone], slop and placed[-1][0] + slop, len(placed), *slots)

    def pattern(self, node: tree.Prefix | tree.Fuzzy, positive: bool) -> None:
        self.patterns += 1
        if self.patterns > limits.QUERY_PATTERNS:
            raise LimitError(f"a query has at most {limits.QUERY_PATTERNS} words with * or ~")
        forms = query_forms(node.text)
        if not forms:
            return self.join(OR, 0)
        for form in forms[:-1]:
            self.word(form, positive)
        edits = "" if isinstance(node, tree.Prefix) or node.edits is None else f"~{node.edits}"
        self.expansion(forms[-1] + ("*" if isinstance(node, tree.Prefix) else f"{edits}~"), positive)
        self.join(AND, len(forms))

    def expansion(self, word: str, positive: bool) -> None:
        keys = self.lexicon.keys_of_pattern(word)
        self.plan.steps += (FORMS, *self.plan.add(word, keys, 0.0))
        if self.boost(word, positive):
            self.plan.add(word, _as_one_word(keys), 1.0)
