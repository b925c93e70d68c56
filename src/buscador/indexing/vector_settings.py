"""The `dense` settings of an index, from what the caller asked for and what the index already has."""

from collections.abc import Mapping, Sequence
from typing import Any

from buscador import limits
from buscador.dense.encoder import Encoder, load_encoder
from buscador.dense.models import canonical_name, default_model
from buscador.dense.space import Space, encoder_name
from buscador.dense.vectors import METRICS
from buscador.errors import InputError, LimitError

_IDENTITY = ("revision", "layer", "pooling")
_SIMILARITIES = {"dot": "ip", "euclidean": "l2"}
_NO_MODEL = {
    **dict.fromkeys(("model", "revision", "layer", "pooling", "precision", "dimension", "max_tokens")),
    **{"query_prefix": "", "passage_prefix": "", "metric": "cosine", "default": False},
}


def dense_settings(
    languages: Sequence[str], asked: Mapping[str, Any], stored: Mapping[str, Any] | None, encoder: Any = None
) -> dict[str, Any]:
    """What `asked` leaves out is inherited, unless it names another model."""
    if asked.get("metric", "cosine") not in METRICS:
        raise InputError(f"unknown metric {asked['metric']!r}: choose one of {', '.join(METRICS)}")
    asked = dict(asked)
    if isinstance(encoder, Encoder):
        asked |= {"model": encoder.model.name, **{n: getattr(encoder.model, n) for n in _IDENTITY}}
    elif isinstance(encoder, str):
        asked.setdefault("model", encoder)
    elif encoder is not None:
        if "model" in asked:
            raise InputError("give a model or an encoder, not both")
        return _checked(_of_function(encoder, asked, stored))
    if "model" in asked:
        asked["model"] = canonical_name(asked["model"])
    inherited = stored if stored and asked.get("model", stored["model"]) == stored["model"] else {}
    settings = {**inherited, **asked}
    if (not settings.get("model") and "dimension" in settings) or (inherited and not inherited["revision"]):
        return _checked(_NO_MODEL | settings)
    return _checked(_of_model(languages, settings, pinned="model" not in asked or "revision" in asked))


def _of_function(encoder: Any, asked: Mapping[str, Any], stored: Mapping[str, Any] | None) -> dict[str, Any]:
    name = encoder_name(encoder)
    settings = {**_NO_MODEL, **(stored if stored and stored["model"] == name else {}), **asked, "model": name}
    if settings["dimension"] is None:
        settings["dimension"] = Space(settings, encoder).passages(["a"]).shape[1]
    return settings


def _of_model(languages: Sequence[str], settings: dict[str, Any], pinned: bool) -> dict[str, Any]:
    name, precision = settings.get("model") or default_model(list(languages)), settings.get("precision") or "auto"
    # A hub model stays at its commit. A folder that is named again is taken as it is now.
    revision = settings.get("revision") if pinned or len(settings.get("revision") or "") == 40 else None
    layer, pooling = settings.get("layer"), settings.get("pooling")
    loaded = load_encoder(name, revision=revision, layer=layer, pooling=pooling, device="cpu", precision=precision)
    if "max_tokens" not in settings and settings.get("dimension", loaded.dimension) != loaded.dimension:
        raise InputError(
            f"{name} has {loaded.dimension} dimensions, not {settings['dimension']}: leave that option out"
        )
    return {
        **_NO_MODEL,
        **dict(zip(("query_prefix", "passage_prefix"), loaded.prefixes, strict=True)),
        "metric": _SIMILARITIES.get(loaded.card["similarity"], "cosine"),
        "default": not settings.get("model"),
        **settings,
        "model": loaded.model.name,
        "revision": loaded.model.revision,
        "pooling": loaded.model.pooling,
        "precision": precision,
        "dimension": loaded.dimension,
        "max_tokens": loaded.max_tokens,
    }


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    dimension = settings["dimension"]
    if type(dimension) is not int or dimension < 1:
        raise InputError(f"dimension is a whole number above 0, not {dimension!r}")
    if dimension > limits.DIMENSIONS:
        raise LimitError(f"a vector has at most {limits.DIMENSIONS:,} dimensions, not {dimension:,}: use fewer")
    if settings["max_tokens"] is None and (
        extra := [name for name in (*_IDENTITY, "precision") if settings[name] is not None]
    ):
        raise InputError(f"{extra[0]} applies to a model, and this index has none: leave it out")
    return settings
