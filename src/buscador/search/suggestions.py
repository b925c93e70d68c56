"""Did you mean: a query with its unknown words changed for near ones from the documents that it may return."""

from typing import TYPE_CHECKING

import numpy as np

from buscador.lexical.matching import FORMS
from buscador.lexical.plan import Plan, weighted_plan
from buscador.lexical.searcher import Scorer
from buscador.storage.addresses import count
from buscador.text.analysis import fold, is_unspaced
from buscador.text.tokenizer import locate_words

if TYPE_CHECKING:
    from buscador.search.engine import Engine

MOST_WORDS = 8


def suggest(engine: "Engine", text: str, allowed: np.ndarray) -> str | None:
    searcher, (words, spans) = engine.documents, locate_words(text)
    pieces, at, tried = [], 0, 0
    for form, (start, end) in zip(map(fold, words), spans.tolist(), strict=True):
        syntax = (
            text[start:end] in ("AND", "NOT")
            or text[end : end + 1] in ("*", "~", ":")
            or text[start - 1 : start] == ":"
        )
        if syntax or len(form) < 3 or not form.isalpha() or is_unspaced(form) or form in searcher.lexicon.stop_words:
            continue
        if tried == MOST_WORDS or len(
            searcher.top(weighted_plan(searcher.lexicon, {form: 1.0}), Scorer(), allowed, 1)[0]
        ):
            continue
        tried += 1
        if better := _nearest(engine, form, allowed):
            pieces += [text[at:start], better]
            at = end
    return "".join([*pieces, text[at:]]) if pieces else None


def _nearest(engine: "Engine", form: str, allowed: np.ndarray) -> str | None:
    """Of the closest forms, the one in most documents, spelled as one of them has it."""
    searcher = engine.documents
    near = searcher.lexicon.forms_near(form)
    for distance in (1, 2):
        found = []
        for other in (other for other, edits in near.items() if edits == distance):
            plan = Plan()
            plan.steps = [FORMS, *plan.add(other, [each.key(other) for each in searcher.lexicon.languages], 0.0)]
            if documents := count(searcher.matches(plan, allowed)):
                found.append((documents, other, plan))
        if found:
            _, other, plan = max(found, key=lambda each: each[:2])
            address = int(searcher.top(plan, Scorer("boolean"), allowed, 1)[0][0])
            segment = engine.snapshot.segments[address >> 16]
            words = locate_words(f"{segment.titles[address & 0xFFFF]} {segment.texts[address & 0xFFFF]}")[0]
            return next((word.lower() for word in words if fold(word) == other and word.isalpha()), other)
    return None
