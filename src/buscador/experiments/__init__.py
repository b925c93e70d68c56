"""From a collection to a result: comparing rankings, tuning them, and judging what they find."""

from buscador.experiments.collection import Collection, find_collection
from buscador.experiments.experiment import Experiment, run_experiment
from buscador.experiments.judging import Judgments, pool
from buscador.experiments.tuning import Tuning, tune

__all__ = ["Collection", "Experiment", "Judgments", "Tuning", "find_collection", "pool", "run_experiment", "tune"]
