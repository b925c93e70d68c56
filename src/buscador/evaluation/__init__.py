"""Runs to numbers. Nothing here knows of the engine, so it can score anyone's runs."""

from buscador.evaluation.comparison import Comparison, compare
from buscador.evaluation.measures import Measure, parse_measure
from buscador.evaluation.qrels import Qrels, read_qrels
from buscador.evaluation.run import Run
from buscador.evaluation.run_reader import read_run
from buscador.evaluation.scoring import Evaluation, evaluate
from buscador.evaluation.topics import read_topics

__all__ = [
    "Comparison",
    "Evaluation",
    "Measure",
    "Qrels",
    "Run",
    "compare",
    "evaluate",
    "parse_measure",
    "read_qrels",
    "read_run",
    "read_topics",
]
