"""Measures as values: parsed from ir-measures' spelling or trec_eval's, and printed in the first."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from buscador.errors import InputError
from buscador.evaluation import formulas
from buscador.evaluation.hits import Hits

FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "P": formulas.precision,
    "R": formulas.recall,
    "F1": formulas.f1,
    "AP": formulas.average_precision,
    "GMAP": formulas.average_precision,
    "RR": formulas.reciprocal_rank,
    "CG": formulas.cumulative_gain,
    "DCG": formulas.discounted_gain,
    "IDCG": formulas.ideal_gain,
    "nDCG": formulas.normalized_gain,
    "Rprec": formulas.r_precision,
    "Bpref": formulas.bpref,
    "GMBpref": formulas.bpref,
    "infAP": formulas.inferred_ap,
    "Success": formulas.success,
    "Judged": formulas.judged,
    "Unjudged": formulas.unjudged,
    "IPrec": formulas.interpolated_precision,
    "IPrecAvg": formulas.eleven_point_average,
    "RelP": formulas.relative_precision,
    "ContextP": formulas.context_precision,
    "RBP": formulas.rank_biased_precision,
    "RBPResidual": formulas.rbp_residual,
    "SetP": formulas.set_precision,
    "SetR": formulas.recall,
    "SetF": formulas.set_f,
    "SetAP": formulas.set_ap,
    "Utility": formulas.utility,
    "NumQ": formulas.topic_count,
    "NumRet": formulas.retrieved,
    "NumRel": formulas.relevant,
    "NumNonrelRet": formulas.irrelevant_retrieved,
}
_RENAMED = {
    "AP": "map map_cut",
    "RR": "mrr recip_rank",
    "P": "precision",
    "R": "recall",
    "nDCG": "ndcg_cut",
    "GMAP": "gm_map",
    "GMBpref": "gm_bpref",
    "Rprec": "rprec_mult r-prec",
    "IPrec": "iprec_at_recall",
    "IPrecAvg": "11pt_avg",
    "RelP": "relative_p",
    "ContextP": "context_precision",
    "Unjudged": "unj",
    "SetP": "set_p",
    "SetR": "set_recall",
    "SetF": "set_f",
    "SetAP": "set_map",
    "NumQ": "num_q",
    "NumRet": "num_ret",
    "NumRel": "num_rel",
    "NumNonrelRet": "num_nonrel_judged_ret",
}
# Each accepted name, in lower case, with the measure and the parameters that it stands for.
_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    **{name.lower(): (name, {}) for name in FORMULAS},
    **{other: (name, {}) for name, others in _RENAMED.items() for other in others.split()},
    **dict.fromkeys(["numrelret", "num_rel_ret"], ("NumRet", {"rel": 1})),
    **dict.fromkeys(["setrelp", "set_relative_p"], ("SetP", {"relative": True})),
    "rbp_resid": ("RBPResidual", {"p": 0.9}),
}
_AFTER_AT = {"IPrec": "recall", "Rprec": "multiple"}
_NUMBER = r"\d+\.?\d*|\.\d+"
_SPELLING = rf"([\w-]+?)(?:\((.*)\))?(?:[@_.]({_NUMBER}))?(?:\((.*)\))?"
GEOMETRIC_FLOOR = 1e-5


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15


_ANY_NUMBER = ("a number", _is_number)
_SWITCH = ("True or False", lambda value: isinstance(value, bool))
_NOT_NEGATIVE = ("a number from 0 up", lambda value: _is_number(value) and value >= 0)
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "cutoff": ("a whole number from 1 up", lambda value: _is_number(value) and isinstance(value, int) and value > 0),
    "recall": ("between 0 and 1", lambda value: _is_number(value) and 0 <= value <= 1),
    "p": ("at least 0 and below 1", lambda value: _is_number(value) and 0 <= value < 1),
    "dcg": ("'log2' or 'exp-log2'", lambda value: value in ("log2", "exp-log2")),
    "gains": (
        "like {1:1,2:5}",
        lambda value: isinstance(value, dict) and all(map(_is_number, [*value, *value.values()])),
    ),
    **dict.fromkeys(["rel", "beta", "multiple"], _NOT_NEGATIVE),
    **dict.fromkeys(["judged_only", "relative"], _SWITCH),
}


class Measure(NamedTuple):
    """A measure prints as it parses. A family without a formula here is computed by ir-measures."""

    family: str
    parameters: dict[str, Any]

    def __str__(self) -> str:
        at = _AFTER_AT.get(self.family, "cutoff")
        listed = ",".join(f"{key}={value!r}".replace(" ", "") for key, value in self.parameters.items() if key != at)
        return (
            self.family
            + (f"({listed})" if listed else "")
            + (f"@{self.parameters[at]}" if at in self.parameters else "")
        )

    @property
    def is_ours(self) -> bool:
        return self.family in FORMULAS

    @property
    def is_count(self) -> bool:
        return self.family.startswith("Num")

    @property
    def is_geometric(self) -> bool:
        return self.family.startswith("GM")

    def at_level(self, rel: float) -> Measure:
        """The same measure, with documents relevant from grade `rel` up, if it is one that tells the two apart."""
        if "rel" in self.parameters or _defaults(self.family).get("rel") == 1:
            return Measure(self.family, {**self.parameters, "rel": rel})
        return self

    def per_topic(self, hits: Hits, ideal: Hits) -> np.ndarray:
        parameters = dict(self.parameters)
        if parameters.pop("judged_only", False):
            hits = hits.condensed()
        return FORMULAS[self.family](hits.top(parameters.get("cutoff")), ideal, **parameters).astype(np.float64)

    def summary(self, values: np.ndarray) -> float:
        """The total of a count, the geometric mean of a GM measure, and the mean of any other."""
        if self.is_count:
            return int(values.sum())
        if self.is_geometric:
            return float(np.exp(np.log(np.maximum(values, GEOMETRIC_FLOOR)).mean()))
        # Adding in topic order, as trec_eval does, rounds a mean such as 0.12345 the same way.
        return float(np.cumsum(values)[-1] / len(values))


@cache
def _defaults(family: str) -> dict[str, Any]:
    _, _, *own = inspect.signature(FORMULAS[family]).parameters.values()
    return {**{parameter.name: parameter.default for parameter in own}, "judged_only": False}


def parse_measure(measure: object) -> Measure:
    """Read `nDCG@10`, `AP(rel=2)`, `ndcg_cut.10`, `MAP`, or one of ir-measures' objects."""
    if isinstance(measure, Measure):
        return measure
    text = str(measure).strip()
    spelling = re.fullmatch(_SPELLING, text)
    if not spelling:
        raise InputError(f"can't read the measure {text!r}: write it like P@10, AP or nDCG(dcg='exp-log2')@10")
    name, before, at, after = spelling.groups()
    # trec_eval's `rbp` and ir-measures' `RBP` have different defaults.
    family, implied = ("RBP", {"p": 0.9}) if name == "rbp" else _NAMES.get(name.lower(), (name, {}))
    parameters = {**implied, **parse_keywords(before or after or "", text)}
    if at:
        key = _AFTER_AT.get(family, "cutoff")
        parameters[key] = int(at) if key == "cutoff" and at.isdigit() else float(at)
    return _checked(family, parameters, text) if family in FORMULAS else _borrowed(family, parameters, text)


def parse_keywords(listed: str, text: str) -> dict[str, Any]:
    """The literal values in `a=1,b='c'`, which is part of `text`. Nothing is run."""
    try:
        call = ast.parse(f"f({listed})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(f"can't read the parameters of {text!r}: write them like (name=2,other='text')")


def _checked(family: str, parameters: dict[str, Any], text: str) -> Measure:
    defaults = _defaults(family)
    for key, value in parameters.items():
        if key not in defaults:
            raise InputError(f"{text}: {family} has no {key}; it takes {', '.join(defaults)}")
        wanted, holds = _RULES.get(key, _ANY_NUMBER)
        if not holds(value):
            raise InputError(f"{text}: {key} must be {wanted}")
    for key, default in defaults.items():
        if default is inspect.Parameter.empty and key not in parameters:
            raise InputError(f"{text} needs a {key}: write it like {family}@{10 if key == 'cutoff' else 0.5}")
    return Measure(family, {key: value for key, value in parameters.items() if value != defaults[key]})


def _borrowed(name: str, parameters: dict[str, Any], text: str) -> Measure:
    from ir_measures.measures import registry

    family = next((known for known in registry if known.lower() == name.lower()), None)
    if family is None:
        raise InputError(f"unknown measure {text!r}: choose from {', '.join(FORMULAS)}, or one of ir-measures'")
    return Measure(family, parameters)
