"""The settings that an index is built with. They are fixed in its manifest, and inherited by every later write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import Stemmer

from buscador.errors import InputError
from buscador.sources.field_types import parse_type
from buscador.text.analysis import language_codes
from buscador.text.passages import Chunking

VECTOR_OPTIONS = ("revision", "layer", "pooling", "precision", "query_prefix", "passage_prefix", "metric", "dimension")
PASSAGE_TOKENS = 256
# An abstract is best read whole, but in a long text one sentence is lost among many others.
LONG_TEXT_TOKENS = 96
# Of what a model reads, this much is left for a prefix, the title and its own marks.
SPARE_TOKENS = 32


@dataclass(frozen=True)
class Choices:
    """What a caller asked for; None is left to the index. `vectors` has any of `VECTOR_OPTIONS`."""

    lang: str | Sequence[str] | None = None
    fields: Mapping[str, str] | None = None
    chunking: str | None = None
    passage_size: int | None = None
    passage_overlap: int | None = None
    dense: bool | None = None
    model: str | None = None
    reranker: str | None = None
    vectors: Mapping[str, Any] = field(default_factory=dict)


def settle(choices: Choices, stored: Mapping[str, Any], rebuild: bool, encoder: Any = None) -> dict[str, Any]:
    """The manifest's settings, from those `stored` (none for a new index) and the caller's choices."""
    languages = list(language_codes(choices.lang or stored.get("languages")))
    _keep("languages", stored.get("languages"), languages, rebuild)
    dense = _dense(choices, languages, stored.get("dense"), rebuild, encoder)
    chunking = _chunking(choices, stored, dense, rebuild)
    settings = {
        "languages": languages,
        "stemmer": stored["stemmer"] if stored and not rebuild else Stemmer.version(),
        "chunking": chunking,
        "declared": {
            **stored.get("declared", {}),
            **{n: str(parse_type(t)) for n, t in (choices.fields or {}).items()},
        },
        "dense": dense and {**dense, "chunking": chunking},
    }
    if choices.reranker:
        from buscador.dense.reranker import load_reranker

        settings["reranker"] = load_reranker(choices.reranker, "cpu").model.name
    elif "reranker" in stored:
        settings["reranker"] = stored["reranker"]
    return settings


def _dense(
    choices: Choices, languages: list[str], stored: dict[str, Any] | None, rebuild: bool, encoder: Any
) -> dict[str, Any] | None:
    for name in choices.vectors.keys() - VECTOR_OPTIONS:
        known = [each.name for each in fields(Choices)][:-1]
        raise InputError(f"unknown option {name!r}. An index's options are: {', '.join([*known, *VECTOR_OPTIONS])}")
    asked = {**choices.vectors, **({"model": choices.model} if choices.model else {})}
    if choices.dense is False:
        if asked:
            raise InputError(f"{next(iter(asked))} needs vectors, which are turned off: leave one of the two out")
        _keep("vectors", stored and f"from {stored['model'] or 'its user'}", "none", rebuild)
        return None
    if not asked and encoder is None and (stored or not choices.dense):
        return stored
    from buscador.indexing.vector_settings import dense_settings

    dense = dense_settings(languages, asked, stored, encoder)
    for name in ("model", *VECTOR_OPTIONS):
        # A folder may move: its revision is the checksum of what it holds.
        moved = name == "model" and stored and dense["revision"] and dense["revision"] == stored["revision"]
        if stored and not moved:
            _keep(name.replace("_", " "), repr(stored[name]), repr(dense[name]), rebuild)
    return dense


def _chunking(choices: Choices, stored: Mapping[str, Any], dense: dict | None, rebuild: bool) -> dict[str, Any]:
    """A size that was left to the index follows the model. So does a window's overlap."""
    before = stored.get("chunking")
    cut: dict[str, Any] = {}
    if before:
        cut["strategy"] = before["strategy"]
        if before != _with_size(cut, stored["dense"]):
            cut["size"] = before["size"]
        usual = Chunking(before["strategy"], before["size"]).overlap
        if before["overlap"] != usual and choices.chunking in (None, before["strategy"]):
            cut["overlap"] = before["overlap"]
    asked = {"strategy": choices.chunking, "size": choices.passage_size, "overlap": choices.passage_overlap}
    chunking = _with_size(cut | {name: value for name, value in asked.items() if value is not None}, dense)
    if dense and chunking["size"] > (dense["max_tokens"] or chunking["size"]):
        raise InputError(
            f"{dense['model']} reads {dense['max_tokens']} tokens, so it can't take passages of {chunking['size']}: "
            "give a smaller --passage-size"
        )
    # Adding vectors cuts every text again anyway.
    _keep("chunking", before, chunking, rebuild or bool(dense and not stored.get("dense")))
    return chunking


def _with_size(cut: Mapping[str, Any], dense: Mapping[str, Any] | None) -> dict[str, Any]:
    return sized_chunking(cut, dense["max_tokens"] if dense else None).to_json()


def sized_chunking(cut: Mapping[str, Any], max_tokens: int | None) -> Chunking:
    """A chunking with these fields, and the sizes that suit a model where `cut` gives none."""
    if not max_tokens or "size" in cut:
        return Chunking(**cut)
    size = min(PASSAGE_TOKENS, max(max_tokens - SPARE_TOKENS, max_tokens // 2))
    finer = cut.get("strategy") not in ("fixed", "window") and not cut.get("overlap") and size > LONG_TEXT_TOKENS
    return Chunking(**cut, size=size, long_size=LONG_TEXT_TOKENS * finer)


def _keep(name: str, stored: object, asked: object, may_change: bool) -> None:
    if stored and asked != stored and not may_change:
        raise conflict(name, stored, asked)


def conflict(name: str, stored: object, asked: object) -> InputError:
    return InputError(f"the index was built with {name} {stored}, not {asked}: leave that option out, or add --rebuild")
