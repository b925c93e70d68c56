"""The settings that an index is built with. They are fixed in its manifest, and inherited by every later write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import Stemmer

from buscador.errors import InputError
from buscador.sources.field_types import parse_type
from buscador.text.analysis import language_codes
from buscador.text.passages import Chunking


@dataclass(frozen=True)
class Choices:
    """What a caller asked for; None is left to the index. `vectors` has further options for `dense_settings`."""

    lang: str | Sequence[str] | None = None
    fields: Mapping[str, str] | None = None
    chunking: str | None = None
    passage_size: int | None = None
    passage_overlap: int | None = None
    dense: bool | None = None
    model: str | None = None
    vectors: Mapping[str, Any] = field(default_factory=dict)


def settle(choices: Choices, stored: Mapping[str, Any], rebuild: bool) -> dict[str, Any]:
    """The manifest's settings, from those `stored` (none for a new index) and the caller's choices."""
    asked = {"strategy": choices.chunking, "size": choices.passage_size, "overlap": choices.passage_overlap}
    cut = {name: value for name, value in asked.items() if value is not None}
    settings = {
        "languages": list(language_codes(choices.lang or stored.get("languages"))),
        "stemmer": stored["stemmer"] if stored and not rebuild else Stemmer.version(),
        "chunking": Chunking(**{**stored.get("chunking", {}), **cut}).to_json(),
        "declared": {
            **stored.get("declared", {}),
            **{n: str(parse_type(t)) for n, t in (choices.fields or {}).items()},
        },
        "dense": stored.get("dense") if choices.dense is not False else None,
    }
    if choices.model or choices.vectors or (choices.dense and not settings["dense"]):
        from buscador.indexing.vectors import dense_settings

        settings["dense"] = dense_settings(settings["languages"], choices.model, **choices.vectors)
    for name in ("languages", "chunking", "dense"):
        if stored.get(name) and settings[name] != stored[name] and not rebuild:
            raise conflict(name, stored[name], settings[name])
    return settings


def conflict(name: str, stored: object, asked: object) -> InputError:
    return InputError(f"the index was built with {name} {stored}, not {asked}: leave that option out, or add --rebuild")
