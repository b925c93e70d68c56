"""The plans of the commonest queries, packed without building a `Plan`: a header for their shape, then their keys.

Each function gives None for a query that needs more. What it packs must be run alone.
"""

import struct
from functools import cache

from buscador.lexical.driver import HEADER_BYTES
from buscador.lexical.lexicon import Lexicon, packed_lines
from buscador.lexical.plan import Plan, searched_forms, tree_plan
from buscador.lexical.workspace import LEAST_LINES, LEAST_STEPS
from buscador.query import tree
from buscador.text.analysis import query_forms

# A word of a phrase takes seven steps, and the phrase six more.
MOST_OPERANDS = (LEAST_STEPS - 6) // 7
_ENDLESS = struct.pack("q", 1 << 40)


def packed_words(lexicon: Lexicon, text: str) -> bytes | None:
    """Plain words."""
    typed = searched_forms(lexicon, text)
    if not 0 < len(typed) <= LEAST_LINES or not (text.isascii() or max(typed) < "\u0e00"):
        return None
    forms = typed if len({*typed}) == len(typed) else [*dict.fromkeys(typed)]
    if keys := lexicon.one_line_each(forms):
        return (_even_header(len(forms)) if forms is typed else _header(_weighted([*map(typed.count, forms)]))) + keys
    lines = [line for form in forms for line in lexicon.lines(form)] if forms is typed else []
    return _even_header(len(lines)) + packed_lines(lines) if 0 < len(lines) <= LEAST_LINES else None


def packed_operands(lexicon: Lexicon, node: tree.Node) -> bytes | None:
    """A phrase, or some words joined by AND."""
    if isinstance(node, tree.Phrase) and not (node.slop or node.zone):
        forms = query_forms(text := node.text)
    elif isinstance(node, tree.And):
        words = [each.text for each in node.children if isinstance(each, tree.Words) and each.text.isalnum()]
        forms = query_forms(text := " ".join(words)) if len(words) == len(node.children) else []
    else:
        return None
    if not 1 < len(forms) <= MOST_OPERANDS or not (text.isascii() or max(text) < "\u0e00"):
        return None
    keys = lexicon.one_line_each(forms)
    return keys and _operands_header(isinstance(node, tree.Phrase), len(forms)) + keys


def _weighted(boosts: list[float]) -> Plan:
    plan = Plan()
    plan.lines, plan.boosts = [""] * len(boosts), boosts
    return plan


def _header(plan: Plan) -> bytes:
    packed = plan.pack()
    return _ENDLESS + packed[8 : HEADER_BYTES + 8 * (len(plan.lines) + len(plan.steps))]


@cache
def _even_header(lines: int) -> bytes:
    return _header(_weighted([1.0] * lines))


@cache
def _operands_header(is_phrase: bool, count: int) -> bytes:
    words = [f"w{number}" for number in range(count)]
    node = tree.Phrase(" ".join(words)) if is_phrase else tree.And(tuple(map(tree.Words, words)))
    return _header(tree_plan(Lexicon([], ["xx"]), node, repr))  # type: ignore[arg-type]
