"""Text classifiers: train one, find out whether it has learned anything, and label files or an index with it."""

from buscador.classify.classifier import Classifier, Predictions, load
from buscador.classify.evaluation import evaluate
from buscador.classify.examples import Examples
from buscador.classify.labelling import label_file, label_index, sentence_spans
from buscador.classify.reading import read_examples
from buscador.classify.recipe import Recipe
from buscador.classify.report import write_report
from buscador.classify.results import Assessment, Result
from buscador.classify.training import train

__all__ = [
    "Assessment",
    "Classifier",
    "Examples",
    "Predictions",
    "Recipe",
    "Result",
    "evaluate",
    "label_file",
    "label_index",
    "load",
    "read_examples",
    "sentence_spans",
    "train",
    "write_report",
]
