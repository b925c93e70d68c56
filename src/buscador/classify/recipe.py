"""How a classifier is made, and on what it runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from buscador.errors import InputError

FEATURES = ("tfidf", "embeddings", "both")
# The values that a search tries. The first is the default, and wins a tie.
PARAMETERS: dict[str, dict[str, tuple[float, ...]]] = {
    "svm": {"C": (0.5, 0.1, 2.5)},
    "logistic": {"C": (30.0, 3.0, 300.0)},
    "rbf": {"C": (3.0, 30.0), "gamma": (0.5, 0.125, 1.0)},
    "bayes": {"alpha": (0.03, 0.003, 0.3)},
    "forest": {"trees": (200,), "leaf": (1, 3, 9)},
    "boosting": {"rounds": (100,), "depth": (3, 5), "learning_rate": (0.1, 0.3)},
    "transformer": {"learning_rate": (5e-5, 2e-5), "batch_size": (16, 32), "epochs": (4, 2)},
}
CLASSIFIERS = tuple(name for name in PARAMETERS if name != "transformer")
Parameters = dict[str, Any]
Advance = Callable[[float], object]


@dataclass(frozen=True)
class Means:
    """`progress(label, total)` is a context that gives a function to call with each amount done."""

    device: str | None = None
    threads: int | None = None
    progress: Callable[[str, float], AbstractContextManager[Advance]] | None = None

    def stage(self, label: str, total: float) -> AbstractContextManager[Advance]:
        return self.progress(label, total) if self.progress else nullcontext(float)


@dataclass(frozen=True)
class Recipe:
    features: str = "both"
    classifier: str = "svm"
    encoder: str | None = None
    """A hub name or a folder. By default, the model that an index of the same `lang` gets."""
    layer: str | int = "last"
    pooling: str | None = None
    lang: str | None = None
    fine_tune: str | None = None
    """A transformer to train whole, in place of `features` and `classifier`."""
    search: bool = False
    grid: Mapping[str, float | Sequence[float]] = field(default_factory=dict)
    """A parameter's value, or several to choose among."""
    balanced: bool = False
    other: str | None = None
    """The label of texts below the threshold. Without one, every text gets a class."""
    threshold: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, known in (("features", FEATURES), ("classifier", CLASSIFIERS)):
            if getattr(self, name) not in known:
                raise InputError(f"unknown {name} {getattr(self, name)!r}: choose one of {', '.join(known)}")
        if self.layer not in ("input", "last") and not str(self.layer).removeprefix("-").isdecimal():
            raise InputError(f"unknown layer {self.layer!r}: choose input, last or a layer's number")
        if self.fine_tune and (self.features, self.classifier, self.encoder) != ("both", "svm", None):
            raise InputError("a fine-tuned model is its own features, encoder and classifier: leave those options out")
        if self.features == "tfidf" and (self.encoder or self.layer != "last" or self.pooling):
            raise InputError("tfidf uses no encoder: choose the features embeddings or both, or leave its options out")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"a seed is from 0 to {2**32 - 1}, not {self.seed}")
        check_other(self.other, self.threshold)
        object.__setattr__(self, "grid", {name: self._values(name) for name in self.grid})
        object.__setattr__(self, "encoder", self.encoder and str(self.encoder))
        object.__setattr__(self, "fine_tune", self.fine_tune and str(self.fine_tune))

    def _values(self, name: str) -> list[float]:
        known, given = PARAMETERS[self.kind], self.grid[name]
        if name not in known:
            raise InputError(f"{self.kind} has no parameter {name!r}: choose among {', '.join(known)}")
        values, kind = list(given) if isinstance(given, Sequence) else [given], type(known[name][0])
        if not values or not all(isinstance(v, int | float) and 0 < v < math.inf and kind(v) == v for v in values):
            raise InputError(f"{name} takes {'whole ' * (kind is int)}numbers above 0, not {given!r}")
        return list(map(kind, values))

    @property
    def kind(self) -> str:
        return "transformer" if self.fine_tune else self.classifier

    @property
    def layer_number(self) -> int | None:
        return None if self.layer == "last" else 0 if self.layer == "input" else int(self.layer)

    @property
    def name(self) -> str:
        if self.fine_tune:
            return f"fine-tuned {Path(self.fine_tune).name}"
        details = [Path(self.encoder).name] if self.encoder else []
        details += [f"layer {self.layer}"] * (self.layer != "last")
        return self.features + f" ({', '.join(details)})" * bool(details) + f" + {self.classifier}"

    def candidates(self) -> list[Parameters]:
        usual = {name: values if self.search else values[:1] for name, values in PARAMETERS[self.kind].items()}
        chosen: dict[str, Any] = {**usual, **self.grid}
        return [dict(zip(chosen, values, strict=True)) for values in product(*chosen.values())]


def check_other(label: str | None, threshold: float | None) -> None:
    if label is not None and not (isinstance(label, str) and label.strip()):
        raise InputError(f'the label for doubtful texts is a word such as "other", not {label!r}')
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"a threshold is a confidence from 0 to 1, not {threshold}")
