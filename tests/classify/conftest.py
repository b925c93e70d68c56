from pathlib import Path

import numpy as np
import pytest

from buscador import classify

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def sample():
    """24 Spanish sentences written for these tests, in the columns id, text and domain (FIN, LEG or MED)."""
    return HERE / "sample.csv"


@pytest.fixture(scope="session")
def examples(sample):
    return classify.read_examples(sample, "domain")


@pytest.fixture(scope="session")
def saved():
    """A TF-IDF classifier of the sample, as format 1 stores it. It is never made again: it has to open as it is."""
    return HERE / "format1.classifier"


@pytest.fixture(scope="session")
def invented():
    """Texts of random words, a share `signal` of which belong to the text's class."""

    def make(size, classes=3, signal=0.4, seed=0):
        rng = np.random.default_rng(seed)
        labels = [f"c{number % classes}" for number in range(size)]
        texts = [
            " ".join(f"{label if rng.random() < signal else 'w'}x{rng.integers(30)}" for _ in range(12))
            for label in labels
        ]
        return classify.Examples(texts, labels)

    return make
